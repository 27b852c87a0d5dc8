package main

import (
	"context"

	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// claudeProcess is Claude Code with no tools, settings or system prompt.
type claudeProcess struct{ *child }

func (r *rig) startClaude(ctx context.Context) (claudeProcess, error) {
	process, err := startChild(r.suite.Home.Command(ctx, scripted.Claude,
		"-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose", "--include-partial-messages",
		"--safe-mode", "--setting-sources", "", "--strict-mcp-config", "--tools", "", "--no-session-persistence", "--system-prompt", ""))
	return claudeProcess{process}, err
}

func (c claudeProcess) prepare(context.Context) error { return c.say("/clear", startStopwatch()) }

func (c claudeProcess) ask(context.Context) (timing, error) {
	watch := startStopwatch()
	if err := c.say(question, watch); err != nil {
		return timing{}, err
	}
	return watch.stop()
}

func (c claudeProcess) say(text string, watch *stopwatch) error {
	if err := c.send(suite.Object{"type": "user", "message": suite.Message("user", text), "client_composed": text[0] != '/'}); err != nil {
		return err
	}
	for {
		var line struct {
			Type  string
			Event struct{ Delta struct{ Text string } }
		}
		if err := c.output.Decode(&line); err != nil || line.Type == "result" {
			return err
		}
		watch.add(line.Event.Delta.Text)
	}
}

// openClaudeFloor gives each caller a process, which is cleared between requests.
func (r *rig) openClaudeFloor(ctx context.Context, callers int) (*entry, error) {
	var started []claudeProcess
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
