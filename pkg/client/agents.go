package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// AddAgentProfile registers a command. Like every change of a profile, it needs the control socket.
func (c *Client) AddAgentProfile(ctx context.Context, profile api.AddAgentProfile, options ...Option) (api.AgentProfile, error) {
	return post[api.AgentProfile](ctx, c, route("agent-profiles"), profile, options...)
}

// AgentProfile returns a registered command.
func (c *Client) AgentProfile(ctx context.Context, id string) (api.AgentProfile, error) {
	return get[api.AgentProfile](ctx, c, route("agent-profiles", id), nil)
}

// AgentProfiles yields the registered commands, oldest first.
func (c *Client) AgentProfiles(ctx context.Context) iter.Seq2[api.AgentProfile, error] {
	return all[api.AgentProfile](ctx, c, route("agent-profiles"), nil)
}

// RefreshAgentProfile returns a profile of the command's present version, registering one if need be.
func (c *Client) RefreshAgentProfile(ctx context.Context, id string) (api.AgentProfile, error) {
	return post[api.AgentProfile](ctx, c, route("agent-profiles", id, "refresh"), nil)
}

// RemoveAgentProfile removes a profile, once its agents are removed or their runs archived.
func (c *Client) RemoveAgentProfile(ctx context.Context, id string) (api.AgentProfile, error) {
	return call[api.AgentProfile](ctx, c, request{method: http.MethodDelete, path: route("agent-profiles", id)})
}

// PreviewAgent says what launching a profile would start.
func (c *Client) PreviewAgent(ctx context.Context, profile string) (api.AgentPreview, error) {
	return get[api.AgentPreview](ctx, c, route("agent-profiles", profile, "preview"), nil)
}

// LaunchAgent starts an agent. After [api.CodeLaunchUnknown] it may be running: reconcile it.
func (c *Client) LaunchAgent(ctx context.Context, launch api.LaunchAgent, options ...Option) (api.Agent, error) {
	return post[api.Agent](ctx, c, route("agents"), launch, options...)
}

// PreviewCLI says what [Client.LaunchCLI] would start. The profile in the answer is not registered, and has no ID.
func (c *Client) PreviewCLI(ctx context.Context, place api.CLIPlace) (api.AgentPreview, error) {
	query := url.Values{"cli": {place.CLI}, "workspace": {place.Workspace}, "node": {place.Node}}
	return get[api.AgentPreview](ctx, c, route("cli-agents", "preview"), query)
}

// LaunchCLI is [Client.LaunchAgent] with no agent profile and no run. It needs the control socket.
func (c *Client) LaunchCLI(ctx context.Context, launch api.LaunchCLI, options ...Option) (api.Agent, error) {
	return post[api.Agent](ctx, c, route("cli-agents"), launch, options...)
}

// Agent returns an agent as it stands.
func (c *Client) Agent(ctx context.Context, id string) (api.Agent, error) {
	return get[api.Agent](ctx, c, route("agents", id), nil)
}

// Agents yields the agents that match, newest first.
func (c *Client) Agents(ctx context.Context, filter api.AgentFilter) iter.Seq2[api.Agent, error] {
	query := pageQuery(filter.Page)
	if filter.Run != "" {
		query.Set("run", filter.Run)
	}
	if filter.State != "" {
		query.Set("state", string(filter.State))
	}
	return all[api.Agent](ctx, c, route("agents"), query)
}

// StopAgent returns once an agent and all that it started have ended.
func (c *Client) StopAgent(ctx context.Context, id string) (api.Agent, error) {
	return post[api.Agent](ctx, c, route("agents", id, "stop"), nil)
}

// RemoveAgent takes an ended agent off the lists. Its run, its messages and its worktree stay.
func (c *Client) RemoveAgent(ctx context.Context, id string) (api.Agent, error) {
	return call[api.Agent](ctx, c, request{method: http.MethodDelete, path: route("agents", id)})
}

// ReconcileAgent asks an agent's node what became of it. It starts nothing.
func (c *Client) ReconcileAgent(ctx context.Context, id string) (api.Agent, error) {
	return post[api.Agent](ctx, c, route("agents", id, "reconcile"), nil)
}

// RebindAgent resumes an agent's direct delivery, into the session that its runtime now shows.
func (c *Client) RebindAgent(ctx context.Context, id string, rebind api.RebindAgent) (api.Agent, error) {
	return post[api.Agent](ctx, c, route("agents", id, "rebind"), rebind)
}

// RevokeAgentGrant keeps an agent's further messages on its node, for good.
func (c *Client) RevokeAgentGrant(ctx context.Context, id string) (api.Agent, error) {
	return post[api.Agent](ctx, c, route("agents", id, "revoke"), nil)
}

// AgentDiff is [Client.JobDiff] for an agent.
func (c *Client) AgentDiff(ctx context.Context, id string) (api.Diff, error) {
	return get[api.Diff](ctx, c, route("agents", id, "diff"), nil)
}

// MergeAgent is [Client.MergeJob] for an agent.
func (c *Client) MergeAgent(ctx context.Context, id string, options api.MergeOptions) (api.MergeReport, error) {
	return post[api.MergeReport](ctx, c, route("agents", id, "merge"), options)
}

// CleanAgent is [Client.CleanJob] for an agent.
func (c *Client) CleanAgent(ctx context.Context, id string, request api.CleanOptions) (api.CleanReport, error) {
	return post[api.CleanReport](ctx, c, route("agents", id, "clean"), request)
}
