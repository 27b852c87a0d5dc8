package ops

import (
	"context"
	"net/http"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/agents"
)

func (o *Ops) agentProfileOperations() []Operation {
	owner, readers := scopes(api.ScopeOwner), scopes(api.ScopeAgentsRead, api.ScopeAgentsExecute)
	return []Operation{
		define(Operation{
			Name: "agent_profile_add", Route: "POST /agent-profiles", Status: http.StatusCreated, Scopes: owner, Effect: Starts, ControlOnly: true,
			Summary: "Register a command that is installed on a node",
		}, o.addAgentProfile),
		define(Operation{
			Name: "agent_profile_list", Route: "GET /agent-profiles", Scopes: readers, Effect: Reads, Tool: true,
			Summary: "List the registered commands that agents are launched from",
		}, o.listAgentProfiles),
		define(Operation{
			Name: "agent_profile_get", Route: "GET /agent-profiles/{id}", Scopes: readers, Effect: Reads,
			Summary: "Show an agent profile",
		}, o.getAgentProfile),
		define(Operation{
			Name: "agent_preview", Route: "GET /agent-profiles/{id}/preview", Scopes: readers, Effect: Reads, Tool: true,
			Summary: "Show what launching an agent profile would start, as its node has it now",
		}, o.previewAgent),
		define(Operation{
			Name: "agent_profile_refresh", Route: "POST /agent-profiles/{id}/refresh", Scopes: owner, Effect: Sets, ControlOnly: true,
			Summary: "Register a profile's command again, if its version has changed",
		}, o.refreshAgentProfile),
		define(Operation{
			Name: "agent_profile_remove", Route: "DELETE /agent-profiles/{id}", Scopes: owner, Effect: Destroys, ControlOnly: true,
			Summary: "Remove an agent profile whose agents have been removed, or their runs archived",
		}, o.removeAgentProfile),
	}
}

type addAgentProfileInput struct {
	Keyed
	Body api.AddAgentProfile
}

func (o *Ops) addAgentProfile(ctx context.Context, in addAgentProfileInput) (api.AgentProfile, error) {
	caller := auth.Caller(ctx)
	key, err := in.key(ctx, "agent_profile_add", in.Body)
	if err != nil {
		return api.AgentProfile{}, err
	}
	draft, err := o.deps.Agents.DraftProfile(ctx, in.Body)
	if err != nil {
		return api.AgentProfile{}, err
	}
	return store.Change(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.AgentProfile, error) {
		id, err := key.Once(ctx, tx, func() (string, error) {
			added, err := o.deps.Agents.AddProfile(ctx, tx, draft, caller.ID)
			return added.ID, err
		})
		if err != nil {
			return api.AgentProfile{}, err
		}
		return agents.FindProfile(ctx, tx, caller, id)
	})
}

func (o *Ops) listAgentProfiles(ctx context.Context, page api.Page) (api.List[api.AgentProfile], error) {
	caller := auth.Caller(ctx)
	after, limit, err := readPage(page)
	if err != nil {
		return api.List[api.AgentProfile]{}, err
	}
	all, err := store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) ([]agents.Profile, error) {
		return agents.Profiles(ctx, tx, caller)
	})
	var listed []api.AgentProfile
	for _, profile := range all {
		if profile.Seq <= after {
			continue
		}
		if len(listed) == limit {
			return listOf(listed, after), nil
		}
		listed, after = append(listed, profile.AgentProfile), profile.Seq
	}
	return listOf(listed, 0), err
}

func (o *Ops) getAgentProfile(ctx context.Context, in Ref) (api.AgentProfile, error) {
	caller := auth.Caller(ctx)
	return store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.AgentProfile, error) {
		return agents.FindProfile(ctx, tx, caller, in.ID)
	})
}

func (o *Ops) previewAgent(ctx context.Context, in Ref) (api.AgentPreview, error) {
	profile, err := o.getAgentProfile(ctx, in)
	if err != nil {
		return api.AgentPreview{}, err
	}
	return o.deps.Agents.Preview(ctx, profile)
}

func (o *Ops) refreshAgentProfile(ctx context.Context, in Ref) (api.AgentProfile, error) {
	actor := auth.Caller(ctx).ID
	old, err := o.getAgentProfile(ctx, in)
	if err != nil {
		return old, err
	}
	draft, err := o.deps.Agents.DraftProfile(ctx, old.AddAgentProfile)
	if err != nil {
		return draft, err
	}
	return store.Change(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.AgentProfile, error) {
		return o.deps.Agents.Renew(ctx, tx, old, draft, actor)
	})
}

func (o *Ops) removeAgentProfile(ctx context.Context, in Ref) (api.AgentProfile, error) {
	caller := auth.Caller(ctx)
	return store.Change(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.AgentProfile, error) {
		profile, err := agents.FindProfile(ctx, tx, caller, in.ID)
		if err != nil {
			return profile, err
		}
		return profile, o.deps.Agents.RemoveProfile(ctx, tx, profile, caller.ID)
	})
}
