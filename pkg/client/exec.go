package client

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// inputBytes is the most of a command's input that one request carries.
const inputBytes = 32 << 10

// Streams are a command's. With a nil Stdin it has no input, and output for a nil writer is dropped.
type Streams struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// ExecJob runs a command in a job's workspace, on whichever node has that. A command that
// fails is no error: check the Status. When ctx ends or the connection is lost, the command is ended.
//
// A read of Stdin cannot be interrupted, so one may still be under way when ExecJob returns.
func (c *Client) ExecJob(ctx context.Context, id string, command api.Command, streams Streams) (api.ExecExit, error) {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	response, err := c.send(ctx, request{method: http.MethodPost, path: route("jobs", id, "exec"), body: api.Exec{Command: command, Stdin: streams.Stdin != nil}})
	if err != nil {
		return api.ExecExit{}, err
	}
	defer response.Body.Close()
	for lines := json.NewDecoder(response.Body); ; {
		var event api.ExecEvent
		switch err := lines.Decode(&event); {
		case ctx.Err() != nil:
			return api.ExecExit{}, context.Cause(ctx)
		case err != nil:
			return api.ExecExit{}, c.unreachable(ctx, err)
		case event.Error != nil:
			return api.ExecExit{}, event.Error
		case event.Exit != nil:
			return *event.Exit, nil
		case event.ID != "" && streams.Stdin != nil:
			go c.feed(ctx, end, event.ID, streams.Stdin)
		}
		if err := cmp.Or(pass(streams.Stdout, event.Stdout), pass(streams.Stderr, event.Stderr)); err != nil {
			return api.ExecExit{}, err
		}
	}
}

func pass(to io.Writer, output []byte) (err error) {
	if to != nil && len(output) > 0 {
		_, err = to.Write(output)
	}
	return err
}

// feed ends the command if its input is cut short, since it would take a part for the whole.
func (c *Client) feed(ctx context.Context, end context.CancelCauseFunc, id string, stdin io.Reader) {
	for chunk := make([]byte, inputBytes); ; {
		n, readErr := stdin.Read(chunk)
		if readErr != nil && readErr != io.EOF {
			end(fmt.Errorf("read the command's input: %w", readErr))
			return
		}
		_, err := post[struct{}](ctx, c, route("execs", id, "input"), api.ExecInput{Data: chunk[:n], Close: readErr != nil})
		// Those two mean that the command has ended, and its answer says how.
		if err != nil && !api.HasCode(err, api.CodeNotFound) && !api.HasCode(err, api.CodeInvalidState) {
			end(err)
		}
		if err != nil || readErr != nil {
			return
		}
	}
}
