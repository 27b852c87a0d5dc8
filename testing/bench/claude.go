package main

import (
	"context"
	"encoding/json"

	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// claudeProcess is Claude Code with no tools, settings or system prompt.
type claudeProcess struct{ *child }

func (r *rig) startClaude(ctx context.Context) (*claudeProcess, error) {
	cmd := r.suite.Home.Command(ctx, scripted.Claude, r.workerArgs...)
	cmd.Args, cmd.Env = append(cmd.Args, "--system-prompt", ""), r.workerEnv
	process, err := startChild(cmd)
	return &claudeProcess{child: process}, err
}

func (c *claudeProcess) prepare(context.Context) error { return c.say("/clear", startStopwatch()) }

func (c *claudeProcess) ask(context.Context) (timing, error) {
	watch := startStopwatch()
	if err := c.say(question, watch); err != nil {
		return timing{}, err
	}
	return watch.stop()
}

// say returns at the result line, before which the quota is not yet reported.
func (c *claudeProcess) say(text string, watch *stopwatch) error {
	err := c.send(suite.Object{"type": "user", "message": suite.Message("user", text), "client_composed": text[0] != '/'})
	for err == nil {
		var line struct {
			Type  string
			Event json.RawMessage
		}
		if err = c.output.Decode(&line); line.Type == "result" {
			break
		}
		if line.Type == "stream_event" {
			var event struct{ Delta struct{ Text string } }
			err = json.Unmarshal(line.Event, &event)
			watch.add(event.Delta.Text)
		}
	}
	return err
}

// openClaudeFloor gives each caller a process, which is cleared between requests.
func (r *rig) openClaudeFloor(ctx context.Context, callers int) (*entry, error) {
	var started []*claudeProcess
	e := &entry{processes: r.outside, close: func() {
		for _, process := range started {
			process.stop()
		}
	}}
	for range callers {
		process, err := r.startClaude(ctx)
		if err != nil {
			e.close()
			return nil, err
		}
		started, e.callers = append(started, process), append(e.callers, process)
	}
	return e, nil
}

func (r *rig) coldClaude(ctx context.Context, watch *stopwatch) (*child, error) {
	process, err := r.startClaude(ctx)
	if err != nil {
		return nil, err
	}
	return process.child, process.say(question, watch)
}
