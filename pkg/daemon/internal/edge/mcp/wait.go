package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/ops"
)

const (
	// maxWaitSeconds ends a wait before the minute after which many clients give up on a request.
	maxWaitSeconds = 50
	// messageWidth is how many characters of an event make a progress message.
	messageWidth = 200
)

// wait runs a waiting twin for a bounded time, and reports progress if the caller asked for it.
func (s *Server) wait(ctx context.Context, t *tool, args arguments, request *mcp.CallToolRequest) (json.RawMessage, error) {
	// A value that the twin refuses is left for it to refuse.
	seconds, err := strconv.ParseFloat(args.text(timeoutArgument), 64)
	if most := t.parameters[timeoutArgument].Schema.Maximum; err == nil && seconds > maxWaitSeconds && (most == nil || seconds <= *most) {
		args[timeoutArgument] = encode(maxWaitSeconds)
	}
	if token := request.Params.GetProgressToken(); token != nil && t.getter != nil {
		var reporter sync.WaitGroup
		defer reporter.Wait()
		watching, stop := context.WithCancel(ctx)
		defer stop()
		var sent float64
		report := func(message string) error {
			sent++
			return request.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: sent, Message: message})
		}
		// Progress is a courtesy: whatever ends it early also shows in the wait's own answer.
		reporter.Go(func() { _ = s.narrate(watching, t.getter, args[idArgument], report) })
	}
	return s.invoke(ctx, t, args)
}

// narrate reports the state of the thing that id names, and then each event about it.
func (s *Server) narrate(ctx context.Context, getter *tool, id json.RawMessage, report func(string) error) error {
	stream, err := s.ops.FollowEvents(ctx, ops.EventQuery{})
	if err != nil {
		return err
	}
	answer, err := s.invoke(ctx, getter, arguments{idArgument: id})
	if err != nil {
		return err
	}
	var subject struct{ ID, State string }
	if err := json.Unmarshal(answer, &subject); err != nil {
		return err
	}
	if err := report(subject.State); err != nil {
		return err
	}
	return reportProgress(ctx, stream, subject.ID, report)
}

func reportProgress(ctx context.Context, stream *ops.EventStream, subject string, report func(string) error) error {
	for {
		changed := stream.Changed()
		events, more, err := stream.Read(ctx)
		for _, event := range events {
			if event.Subject == subject && err == nil {
				err = report(describe(event))
			}
		}
		if err != nil {
			return err
		}
		if more {
			continue
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil
		}
	}
}

// describe is an event in one line, from whichever of the usual fields it has.
func describe(event api.Event) string {
	var data struct {
		Step, State, Text, Message, Tool, Summary, Action, Outcome string
		Files                                                      []string
	}
	_ = json.Unmarshal(event.Data, &data) // a field of another type is left out
	target := cmp.Or(data.Summary, strings.Join(data.Files, ", "), data.Action, data.Tool)
	if event.Type == api.EventJobDenial {
		data.Outcome = string(api.ToolDenied)
	}
	words := strings.Fields(strings.Join([]string{data.Step, data.State, data.Text, data.Message, data.Outcome, target}, " "))
	return fmt.Sprintf("%.*s", messageWidth, cmp.Or(strings.Join(words, " "), string(event.Type)))
}
