package ops

import (
	"context"
	"net/http"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/agents"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/terminals"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

const (
	// terminalTimeout bounds a question to a terminal's node.
	terminalTimeout = 15 * time.Second
	// expiryInterval is how often a viewer's token is checked for having expired,
	// which no commit announces.
	expiryInterval = time.Second
)

func (o *Ops) terminalOperations() []Operation {
	execute := scopes(api.ScopeTerminalsExecute)
	return []Operation{
		define(Operation{
			Name: "terminal_list", Route: "GET /terminals", Scopes: scopes(api.ScopeAgentsRead, api.ScopeTerminalsExecute), Effect: Reads, NoTool: true,
			Summary: "List the agents' terminals, newest first",
		}, o.listTerminals),
		define(Operation{
			Name: "terminal_get", Route: "GET /terminals/{id}", Scopes: execute, Effect: Reads,
			Summary: "Show what an agent's terminal shows now, or showed last, as text",
		}, o.getTerminal),
		define(Operation{
			Name: "terminal_ticket", Route: "POST /terminals/{id}/tickets", Status: http.StatusCreated, Scopes: execute, Effect: Starts, NoTool: true,
			Summary: "Get a single-use ticket for the WebSocket at " + api.TerminalSocketPath,
		}, o.issueTicket),
	}
}

func (o *Ops) terminalOf(agent agents.Agent) api.Terminal {
	return api.Terminal{
		ID: agent.TerminalID, AgentID: agent.ID, Name: agent.Name, State: agent.State, Node: agent.Node,
		Viewers: o.deps.Terminals.Viewers(agent.ID),
	}
}

func (o *Ops) listTerminals(ctx context.Context, page api.Page) (api.List[api.Terminal], error) {
	caller := auth.Caller(ctx)
	before, limit, err := readPage(page)
	if err != nil {
		return api.List[api.Terminal]{}, err
	}
	return store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.List[api.Terminal], error) {
		selected, next, err := selectAgents(ctx, tx, caller, api.AgentFilter{}, before, limit)
		list := listOf(make([]api.Terminal, len(selected)), next)
		for i, agent := range selected {
			list.Data[i] = o.terminalOf(agent)
		}
		return list, err
	})
}

func (o *Ops) getTerminal(ctx context.Context, in Ref) (api.Terminal, error) {
	var (
		agent  agents.Agent
		screen string
	)
	caller := auth.Caller(ctx)
	err := o.deps.Store.Read(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		if agent, err = agents.Find(ctx, tx, caller, in.ID); err == nil && agent.State.Ended() {
			screen, err = agents.LastScreen(ctx, tx, agent)
		}
		return err
	})
	if err == nil && agent.State == api.AgentRunning {
		var shown spawnerproto.Terminal
		shown, err = askTerminal(ctx, o, agent, func(ctx context.Context, spawner *spawnerproto.Client) (spawnerproto.Terminal, error) {
			return spawner.Terminal(ctx, agent.ID)
		})
		screen = shown.Screen
	}
	terminal := o.terminalOf(agent)
	terminal.Screen = screen
	return terminal, err
}

func askTerminal[T any](ctx context.Context, o *Ops, agent agents.Agent, ask func(context.Context, *spawnerproto.Client) (T, error)) (answer T, err error) {
	node, err := o.deps.Fleet.Get(agent.Node)
	if err != nil {
		return answer, err
	}
	silence := api.Errorf(api.CodeUnavailable, "the node %s does not answer; see `firefly node list`", agent.Node)
	ctx, cancel := context.WithTimeoutCause(ctx, terminalTimeout, silence)
	defer cancel()
	if answer, err = ask(ctx, node.Spawner); err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return answer, err
}

func (o *Ops) issueTicket(ctx context.Context, in Ref) (api.TerminalTicket, error) {
	agent, err := o.findAgent(ctx, in.ID)
	if err != nil {
		return api.TerminalTicket{}, err
	}
	if agent.State.Ended() {
		return api.TerminalTicket{}, api.Errorf(api.CodeInvalidState,
			"the agent %s has ended; see its last screen with: firefly agent show %s", agent.Name, agent.ID)
	}
	return o.deps.Terminals.Issue(agent.ID, auth.Caller(ctx), time.Now())
}

// TerminalViewer is attached to a terminal with a ticket's authority.
type TerminalViewer struct {
	*spawnerproto.Viewer
	ops  *Ops
	pass terminals.Pass
}

// AttachTerminal spends a ticket. That a viewer attached is audited; what it sees and types never is.
func (o *Ops) AttachTerminal(ctx context.Context, hello api.TerminalControl) (*TerminalViewer, error) {
	pass, err := o.deps.Terminals.Enter(hello.Ticket, time.Now())
	if err != nil {
		return nil, err
	}
	agent, err := store.Change(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (agents.Agent, error) {
		if err := auth.Recheck(ctx, tx, pass.Holder); err != nil {
			return agents.Agent{}, err
		}
		if _, err := audit.Append(ctx, tx, audit.Entry{Kind: "terminal.attach", Actor: pass.Holder.ID, Detail: map[string]string{"agent_id": pass.AgentID}}); err != nil {
			return agents.Agent{}, err
		}
		return agents.Get(ctx, tx, pass.AgentID)
	})
	var viewer *spawnerproto.Viewer
	if err == nil {
		viewer, err = askTerminal(ctx, o, agent, func(ctx context.Context, spawner *spawnerproto.Client) (*spawnerproto.Viewer, error) {
			return spawner.View(ctx, agent.ID, spawnerproto.Size{Columns: hello.Columns, Rows: hello.Rows}, hello.Term)
		})
	}
	if err != nil {
		o.deps.Terminals.Leave(pass)
		return nil, err
	}
	return &TerminalViewer{Viewer: viewer, ops: o, pass: pass}, nil
}

// Guard returns why the viewer may stay no longer: its token has lapsed, the daemon
// is stopping, or ctx has ended.
func (v *TerminalViewer) Guard(ctx context.Context) error {
	expiry := time.NewTicker(expiryInterval)
	defer expiry.Stop()
	for {
		committed := v.ops.deps.Store.Committed()
		err := v.ops.deps.Store.Read(ctx, func(ctx context.Context, tx *store.Tx) error { return auth.Recheck(ctx, tx, v.pass.Holder) })
		if err != nil {
			return err
		}
		select {
		case <-committed:
		case <-expiry.C:
		case <-v.ops.deps.Stopping:
			return api.Errorf(api.CodeUnavailable, "the service is stopping")
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Detach closes the viewer and gives up its place. Call it once.
func (v *TerminalViewer) Detach() {
	_ = v.Close()
	v.ops.deps.Terminals.Leave(v.pass)
}
