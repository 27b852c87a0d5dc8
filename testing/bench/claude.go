package main

import (
	"context"
	"encoding/json"

	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// claudeProcess is Claude Code with no tools, settings or system prompt.
type claudeProcess struct {
	*child
	inTurn bool
}

func (r *rig) startClaude(ctx context.Context) (*claudeProcess, error) {
	cmd := r.suite.Home.Command(ctx, scripted.Claude, r.workerArgs...)
	cmd.Args, cmd.Env = append(cmd.Args, "--system-prompt", ""), r.workerEnv
	process, err := startChild(cmd)
	return &claudeProcess{child: process}, err
}

func (c *claudeProcess) prepare(context.Context) error {
	for c.inTurn {
		if _, err := c.next(); err != nil {
			return err
		}
	}
	return c.say("/clear", startStopwatch())
}

func (c *claudeProcess) ask(context.Context) (timing, error) {
	watch := startStopwatch()
	if err := c.say(question, watch); err != nil {
		return timing{}, err
	}
	return watch.stop()
}

// say returns when the model's message ends. Firefly does not wait for the
// result line that follows, so neither does any other contender.
func (c *claudeProcess) say(text string, watch *stopwatch) error {
	err := c.send(suite.Object{"type": "user", "message": suite.Message("user", text), "client_composed": text[0] != '/'})
	var event claudeEvent
	for c.inTurn = true; err == nil && c.inTurn && event.Type != "message_stop"; {
		event, err = c.next()
		watch.add(event.Delta.Text)
	}
	return err
}

type claudeEvent struct {
	Type  string
	Delta struct{ Text string }
}

func (c *claudeProcess) next() (claudeEvent, error) {
	var line struct {
		Type  string
		Event json.RawMessage
	}
	var event claudeEvent
	err := c.output.Decode(&line)
	if line.Type == "stream_event" {
		err = json.Unmarshal(line.Event, &event)
	}
	c.inTurn = line.Type != "result"
	return event, err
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
