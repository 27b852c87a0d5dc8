package ops

import (
	"context"
	"net/http"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/idempotency"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/agents"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/bus"
)

func (o *Ops) agentOperations() []Operation {
	read, execute, stop := scopes(api.ScopeAgentsRead), scopes(api.ScopeAgentsExecute), scopes(api.ScopeAgentsStop)
	owner := scopes(api.ScopeOwner)
	return []Operation{
		define(Operation{
			Name: "agent_launch", Route: "POST /agents", Status: http.StatusCreated, Scopes: execute, Effect: Starts,
			Tool: true, NotInTool: []string{"auth_sock"},
			Summary: "Start a registered command in a terminal of its own, as a member of a bus run; also needs bus:send",
		}, o.launchAgent),
		define(Operation{
			Name: "agent_launch_cli", Route: "POST /cli-agents", Status: http.StatusCreated, Scopes: owner, Effect: Starts, ControlOnly: true,
			Summary: "Start Codex or Claude Code as it was found, with no agent profile, as a member of the default run",
		}, o.launchCLI),
		define(Operation{
			Name: "agent_preview_cli", Route: "GET /cli-agents/preview", Scopes: owner, Effect: Reads, ControlOnly: true,
			Summary: "Show what launching a CLI with no agent profile would start",
		}, o.previewCLI),
		define(Operation{
			Name: "agent_list", Route: "GET /agents", Scopes: read, Effect: Reads, Tool: true,
			Summary: "List the agents that are neither removed nor in an archived run, newest first",
		}, o.listAgents),
		define(Operation{
			Name: "agent_get", Route: "GET /agents/{id}", Scopes: read, Effect: Reads, Tool: true,
			Summary: "Show an agent, with its mailbox and how it ended",
		}, o.getAgent),
		define(Operation{
			Name: "agent_stop", Route: "POST /agents/{id}/stop", Scopes: stop, Effect: Destroys, Tool: true,
			Summary: "End an agent, and every process that it started",
		}, o.askAbout((*agents.Manager).Stop)),
		define(Operation{
			Name: "agent_remove", Route: "DELETE /agents/{id}", Scopes: stop, Effect: Destroys,
			Summary: "Take an ended agent off the lists, so that it no longer counts against the limits; its run stays open, and its worktree stays",
		}, o.askAbout((*agents.Manager).Remove)),
		define(Operation{
			Name: "agent_reconcile", Route: "POST /agents/{id}/reconcile", Scopes: execute, Effect: Sets, Tool: true,
			Summary: "Ask an agent's node what became of it; starts nothing",
		}, o.askAbout((*agents.Manager).Reconcile)),
		define(Operation{
			Name: "agent_rebind", Route: "POST /agents/{id}/rebind", Scopes: execute, Effect: Sets, Tool: true,
			Summary: "Resume an agent's direct delivery, into the session that its CLI has switched to",
		}, o.rebindAgent),
		define(Operation{
			Name: "agent_revoke", Route: "POST /agents/{id}/revoke", Scopes: owner, Effect: Destroys,
			Summary: "Stop an agent from sending messages, permanently",
		}, o.revokeAgentGrant),
		define(Operation{
			Name: "agent_diff", Route: "GET /agents/{id}/diff", Scopes: read, Effect: Reads, Tool: true,
			Summary: "Show what an agent has changed in its workspace, as a patch",
		}, o.diffWorkspace(findAgentPlace)),
		define(Operation{
			Name: "agent_merge", Route: "POST /agents/{id}/merge", Scopes: execute, Effect: Sets, Tool: true,
			Summary: "Merge an ended agent's worktree into the checkout it came from; a conflict changes nothing",
		}, o.mergeWorkspace(o.findEndedAgentPlace)),
		define(Operation{
			Name: "agent_clean", Route: "POST /agents/{id}/clean", Scopes: stop, Effect: Destroys, Tool: true,
			Summary: "Remove an ended agent's worktree and branch; refuses unmerged work",
		}, o.cleanWorkspace(o.findEndedAgentPlace)),
	}
}

type launchAgentInput struct {
	Keyed
	Body api.LaunchAgent
}

func (o *Ops) launchAgent(ctx context.Context, in launchAgentInput) (api.Agent, error) {
	if err := auth.Caller(ctx).Require(api.ScopeBusSend); err != nil {
		return api.Agent{}, err
	}
	if in.Body.AuthSock != "" && !auth.Caller(ctx).OnControlSocket() {
		return api.Agent{}, api.Errorf(api.CodeForbidden, "no token may choose an ssh-agent; leave auth_sock out, and the node's own is used").WithParam("auth_sock")
	}
	key, err := in.key(ctx, "agent_launch", in.Body)
	if err != nil {
		return api.Agent{}, err
	}
	return o.launchUnlessRepeated(ctx, key, in.Body.Land, func() (agents.Launch, error) {
		profile, err := o.getAgentProfile(ctx, Ref{ID: in.Body.Profile})
		if err != nil {
			return agents.Launch{}, err
		}
		run, err := store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (bus.Run, error) { return bus.FindRun(ctx, tx, in.Body.Run) })
		if err != nil {
			return agents.Launch{}, err
		}
		return o.deps.Agents.Plan(ctx, profile, run, in.Body)
	})
}

// launchUnlessRepeated plans only a new request, since a repeat must be answered even if it could not be made now.
func (o *Ops) launchUnlessRepeated(ctx context.Context, key idempotency.Key, land *api.LandOptions, plan func() (agents.Launch, error)) (api.Agent, error) {
	id, err := store.Get(ctx, o.deps.Store, key.Find)
	if err == nil && id == "" {
		var launch agents.Launch
		if launch, err = plan(); err == nil {
			id, err = o.launchOnce(ctx, key, launch, land)
		}
	}
	if err != nil {
		return api.Agent{}, err
	}
	return o.getAgent(ctx, Ref{ID: id})
}

// launchOnce starts nothing if the key has been used meanwhile.
func (o *Ops) launchOnce(ctx context.Context, key idempotency.Key, launch agents.Launch, land *api.LandOptions) (id string, err error) {
	caller := auth.Caller(ctx)
	var proof proving
	if land != nil {
		node, resolved := launch.Place()
		if proof, err = o.draftProving(ctx, node, resolved, api.Checking{}, land); err != nil {
			return "", err
		}
	}
	var admitted agents.Agent
	id, err = store.Change(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (string, error) {
		return key.Once(ctx, tx, func() (_ string, err error) {
			if admitted, err = o.deps.Agents.Admit(ctx, tx, launch, caller); err != nil {
				return "", err
			}
			if err := o.checkPlace(ctx, tx, admitted.Node, admitted.Place); err != nil || proof.land == nil {
				return admitted.ID, err
			}
			admitted.Warnings = append(admitted.Warnings, proof.warnings...)
			return admitted.ID, o.deps.Landings.AwaitAgent(ctx, tx, admitted, proof.recipe, proof.land)
		})
	})
	if err == nil && id == admitted.ID {
		_, err = o.deps.Agents.Start(ctx, launch, admitted)
	}
	return id, err
}

func (o *Ops) getAgent(ctx context.Context, in Ref) (api.Agent, error) {
	caller := auth.Caller(ctx)
	return store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.Agent, error) {
		agent, err := agents.Find(ctx, tx, caller, in.ID)
		if err != nil {
			return api.Agent{}, err
		}
		view, err := o.deps.Agents.View(ctx, tx, agent)
		if err == nil && view.Exit != nil && caller.Has(api.ScopeTerminalsExecute) {
			view.Exit.Screen, err = agents.LastScreen(ctx, tx, agent)
		}
		return view, err
	})
}

func (o *Ops) listAgents(ctx context.Context, in api.AgentFilter) (api.List[api.Agent], error) {
	caller := auth.Caller(ctx)
	return store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.List[api.Agent], error) {
		return currentPage(ctx, tx, in.Page, func(before int64, limit int) ([]api.Agent, int64, error) {
			page, next, err := selectAgents(ctx, tx, caller, in, before, limit)
			views := make([]api.Agent, len(page))
			for i, agent := range page {
				if views[i], err = o.deps.Agents.View(ctx, tx, agent); err != nil {
					break
				}
			}
			return views, next, err
		})
	})
}

// selectAgents filters in memory, since the retained agents are bounded.
func selectAgents(ctx context.Context, tx *store.Tx, caller auth.Principal, filter api.AgentFilter, before int64, limit int) (page []agents.Agent, next int64, _ error) {
	if filter.Run != "" {
		run, err := bus.FindRun(ctx, tx, filter.Run)
		if err != nil {
			return nil, 0, err
		}
		filter.Run = run.ID
	}
	all, err := agents.All(ctx, tx)
	page = slices.DeleteFunc(all, func(agent agents.Agent) bool {
		return caller.RequireNode(agent.Node) != nil || before != 0 && agent.Seq >= before ||
			filter.Run != "" && agent.Run != filter.Run || filter.State != "" && agent.State != filter.State
	})
	if len(page) > limit {
		page, next = page[:limit], page[limit-1].Seq
	}
	return page, next, err
}

func (o *Ops) findAgent(ctx context.Context, ref string) (agents.Agent, error) {
	caller := auth.Caller(ctx)
	return store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (agents.Agent, error) {
		return agents.Find(ctx, tx, caller, ref)
	})
}

type agentQuestion func(m *agents.Manager, ctx context.Context, agent agents.Agent, actor string) (agents.Agent, error)

// askAbout makes an operation that calls an agent's node, outside any transaction.
func (o *Ops) askAbout(ask agentQuestion) func(context.Context, Ref) (api.Agent, error) {
	return func(ctx context.Context, in Ref) (api.Agent, error) {
		agent, err := o.findAgent(ctx, in.ID)
		if err == nil {
			agent, err = ask(o.deps.Agents, ctx, agent, auth.Caller(ctx).ID)
		}
		if err != nil {
			return api.Agent{}, err
		}
		return o.getAgent(ctx, Ref{ID: agent.ID})
	}
}

func (o *Ops) revokeAgentGrant(ctx context.Context, in Ref) (api.Agent, error) {
	caller := auth.Caller(ctx)
	return store.Change(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.Agent, error) {
		agent, err := agents.Find(ctx, tx, caller, in.ID)
		if err == nil {
			agent, err = o.deps.Agents.Revoke(ctx, tx, agent, caller.ID)
		}
		if err != nil {
			return api.Agent{}, err
		}
		return o.deps.Agents.View(ctx, tx, agent)
	})
}

func findAgentPlace(ctx context.Context, tx *store.Tx, caller auth.Principal, ref string) (place, error) {
	agent, err := agents.Find(ctx, tx, caller, ref)
	return place{node: agent.Node, workspace: agent.Place}, err
}

func (o *Ops) findEndedAgentPlace(ctx context.Context, tx *store.Tx, caller auth.Principal, ref string) (place, error) {
	agent, err := agents.Find(ctx, tx, caller, ref)
	if err == nil && !agent.State.Ended() {
		err = api.Errorf(api.CodeInvalidState, "%s is %s, so it still needs its workspace; stop it first", agent.Name, agent.State)
	}
	return place{node: agent.Node, workspace: agent.Place, fate: agent.Fate, setFate: func(ctx context.Context, fate api.Fate) error {
		return o.deps.Agents.SetFate(ctx, tx, agent, fate)
	}}, err
}

type rebindAgentInput struct {
	Ref
	Body api.RebindAgent
}

func (o *Ops) rebindAgent(ctx context.Context, in rebindAgentInput) (api.Agent, error) {
	return o.askAbout(func(m *agents.Manager, ctx context.Context, agent agents.Agent, actor string) (agents.Agent, error) {
		return m.Rebind(ctx, agent, actor, in.Body.SessionID)
	})(ctx, in.Ref)
}
