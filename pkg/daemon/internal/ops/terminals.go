package ops

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/agents"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

// terminalTimeout bounds a question to a terminal's node.
const terminalTimeout = 15 * time.Second

func (o *Ops) terminalOperations() []Operation {
	execute := scopes(api.ScopeTerminalsExecute)
	return []Operation{
		define(Operation{
			Name: "terminal_list", Route: "GET /terminals", Scopes: scopes(api.ScopeAgentsRead, api.ScopeTerminalsExecute), Effect: Reads,
			Summary: "List the agents' terminals, newest first",
		}, o.listTerminals),
		define(Operation{
			Name: "terminal_get", Route: "GET /terminals/{id}", Scopes: execute, Effect: Reads, Tool: true,
			Summary: "Show what an agent's terminal shows now, or showed last, as text",
		}, o.getTerminal),
		define(Operation{
			Name: "terminal_ticket", Route: "POST /terminals/{id}/tickets", Status: http.StatusCreated, Scopes: execute, Effect: Starts,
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

// console is an agent's terminal, or that of a job which has been taken over.
type console struct {
	api.Terminal
	// key is its spawner's name for it.
	key   string
	agent *agents.Agent
}

func (o *Ops) findConsole(ctx context.Context, tx *store.Tx, caller auth.Principal, ref string) (console, error) {
	job, found, err := jobs.WithTerminal(ctx, tx, ref)
	if err != nil {
		return console{}, err
	}
	if found && caller.Sees(job.Principal) {
		terminal := api.Terminal{ID: ref, Name: cmp.Or(job.Name, job.ID), State: api.AgentRunning, Node: job.Node, Viewers: o.deps.Terminals.Viewers(ref)}
		return console{Terminal: terminal, key: ref}, mayEnter(caller, job)
	}
	agent, err := agents.Find(ctx, tx, caller, ref)
	return console{Terminal: o.terminalOf(agent), key: agent.ID, agent: &agent}, err
}

func (o *Ops) getTerminal(ctx context.Context, in Ref) (api.Terminal, error) {
	caller := auth.Caller(ctx)
	found, err := store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (console, error) {
		found, err := o.findConsole(ctx, tx, caller, in.ID)
		if err == nil && found.State.Ended() {
			found.Screen, err = agents.LastScreen(ctx, tx, *found.agent)
		}
		return found, err
	})
	if err != nil || found.State != api.AgentRunning {
		return found.Terminal, err
	}
	shown, err := askTerminal(ctx, o, found.Node, func(ctx context.Context, spawner *spawnerproto.Client) (spawnerproto.Terminal, error) {
		return spawner.Terminal(ctx, found.key)
	})
	if found.Screen = shown.Screen; shown.Exit != nil && found.agent == nil {
		found.State = api.AgentExited
	}
	return found.Terminal, err
}

func askTerminal[T any](ctx context.Context, o *Ops, name string, ask func(context.Context, *spawnerproto.Client) (T, error)) (answer T, err error) {
	node, err := o.deps.Fleet.Reach(name)
	if err != nil {
		return answer, err
	}
	silence := api.Errorf(api.CodeUnavailable, "the node %s does not answer; see `firefly node list`", name)
	ctx, cancel := context.WithTimeoutCause(ctx, terminalTimeout, silence)
	defer cancel()
	if answer, err = ask(ctx, node.Spawner); err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return answer, err
}

func (o *Ops) issueTicket(ctx context.Context, in Ref) (api.TerminalTicket, error) {
	caller := auth.Caller(ctx)
	found, err := store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (console, error) { return o.findConsole(ctx, tx, caller, in.ID) })
	if err != nil {
		return api.TerminalTicket{}, err
	}
	if found.State.Ended() {
		return api.TerminalTicket{}, api.Errorf(api.CodeInvalidState,
			"the agent %s has ended; see its last screen with: firefly agent show %s", found.Name, found.AgentID)
	}
	return o.deps.Terminals.Issue(found.key, caller, time.Now())
}

// TerminalViewer is attached to a terminal with a ticket's authority.
type TerminalViewer struct {
	*spawnerproto.Viewer
	ops  *Ops
	pass agents.Admission
}

// AttachTerminal spends a ticket. That a viewer attached is audited; what it sees and types never is.
func (o *Ops) AttachTerminal(ctx context.Context, hello api.TerminalControl) (*TerminalViewer, error) {
	pass, err := o.deps.Terminals.Redeem(hello.Ticket, time.Now())
	if err != nil {
		return nil, err
	}
	found, err := store.Change(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (console, error) {
		if err := auth.Recheck(ctx, tx, pass.Holder); err != nil {
			return console{}, err
		}
		found, err := o.findConsole(ctx, tx, pass.Holder, pass.Terminal)
		if err != nil {
			return found, err
		}
		detail := map[string]string{"agent_id": found.AgentID}
		if found.agent == nil {
			detail = map[string]string{"terminal_id": found.ID}
		}
		_, err = audit.Append(ctx, tx, audit.Entry{Kind: "terminal.attach", Actor: pass.Holder.ID, Detail: detail})
		return found, err
	})
	var viewer *spawnerproto.Viewer
	if err == nil {
		viewer, err = askTerminal(ctx, o, found.Node, func(ctx context.Context, spawner *spawnerproto.Client) (*spawnerproto.Viewer, error) {
			return spawner.View(ctx, found.key, spawnerproto.Size{Columns: hello.Columns, Rows: hello.Rows}, hello.Term)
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
	return v.ops.guard(ctx, v.pass.Holder, "the service is stopping")
}

// Write types into the terminal.
func (v *TerminalViewer) Write(keys []byte) (int, error) {
	defer v.ops.deps.Agents.NoteKeys(v.pass.Terminal)
	return v.Viewer.Write(keys)
}

// Detach closes the viewer and gives up its place. Call it once.
func (v *TerminalViewer) Detach() {
	_ = v.Close()
	v.ops.deps.Terminals.Leave(v.pass)
}
