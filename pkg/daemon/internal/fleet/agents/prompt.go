package agents

import (
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
)

const (
	// leastLookPause is the pause before the first looks at a screen. Later ones grow with the wait.
	leastLookPause = 250 * time.Millisecond
	// startPatience is how long a runtime may take to show a prompt, and answerPatience to take it away after a key.
	startPatience  = 2 * time.Minute
	answerPatience = 15 * time.Second
)

// startupPrompt matches what the CLIs ask before they open a session. They send no event for these.
var startupPrompt = regexp.MustCompile(`(?i)` + strings.Join([]string{
	`trust this \w+\?`, `yes, i trust`, `do you trust the`,
	`hooks need review`, `new mcp servers? found`, `yes, i accept`,
	`sign in with chatgpt`, `select login method`, `choose the text style`,
}, "|"))

// NoteKeys says that a viewer has typed into an agent's terminal, which may have answered a prompt.
func (m *Manager) NoteKeys(id string) { m.typed.Notify(id) }

// watchPrompts reads an agent's screen until its runtime reports for itself. It looks only
// after the start and after a key, so an agent that waits at a prompt costs nothing.
func (m *Manager) watchPrompts(ctx context.Context, node *nodes.Node, id string) {
	typed, unwatch := m.typed.Watch(id)
	defer unwatch()
	var lastKey time.Time
	for since := time.Now(); ; {
		select {
		case <-time.After(max(leastLookPause, time.Since(since)/4)):
		case <-ctx.Done():
			return
		}
		var agent Agent
		m.persist(ctx, node, func() (err error) {
			agent, err = m.lookForPrompt(ctx, node, id)
			return err
		})
		if !agent.isSilent() || !agent.AtPrompt && time.Since(since) > startPatience {
			return
		}
		if !agent.AtPrompt || len(typed) == 0 && time.Since(lastKey) < answerPatience {
			continue
		}
		select {
		case <-typed:
			since, lastKey = time.Now(), time.Now()
		case <-ctx.Done():
			return
		}
	}
}

// isSilent reports whether the agent runs, and its runtime has said nothing of what it does.
func (a Agent) isSilent() bool {
	return a.State == api.AgentRunning && (a.AtPrompt || a.Activity == api.ActivityUnknown)
}

// lookForPrompt stores whether a silent agent shows a prompt, and returns the agent as it then stands.
func (m *Manager) lookForPrompt(ctx context.Context, node *nodes.Node, id string) (Agent, error) {
	agent, err := store.Get(ctx, m.Store, func(ctx context.Context, tx *store.Tx) (Agent, error) { return Get(ctx, tx, id) })
	if err != nil || !agent.isSilent() {
		return agent, err
	}
	terminal, err := node.Spawner.Terminal(ctx, id)
	if err != nil || terminal.Exit != nil {
		return agent, err
	}
	// A narrow terminal breaks a question anywhere.
	shown := startupPrompt.MatchString(strings.Join(strings.Fields(terminal.Screen), " "))
	if shown == agent.AtPrompt {
		return agent, nil
	}
	return store.Change(ctx, m.Store, func(ctx context.Context, tx *store.Tx) (Agent, error) {
		agent, err := Get(ctx, tx, id)
		if err != nil || !agent.isSilent() {
			return agent, err
		}
		if agent.AtPrompt, agent.Activity = shown, api.ActivityUnknown; shown {
			agent.Activity = api.ActivityNeedsInput
		}
		return agent, m.save(ctx, tx, agent)
	})
}
