package ops

import (
	"context"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/agents"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/bus"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

type launchCLIInput struct {
	Keyed
	Body api.LaunchCLI
}

func (o *Ops) launchCLI(ctx context.Context, in launchCLIInput) (api.Agent, error) {
	request := in.Body
	key, err := in.key(ctx, "agent_launch_cli", request)
	if err != nil {
		return api.Agent{}, err
	}
	return o.launchUnlessRepeated(ctx, key, request.Land, func() (agents.Launch, error) {
		profile, err := o.cliProfile(ctx, request.CLIPlace)
		if err != nil {
			return agents.Launch{}, err
		}
		return o.deps.Agents.Plan(ctx, profile, bus.Run{}, api.LaunchAgent{
			Name: request.Name, Prompt: request.Prompt, Worktree: request.Worktree, Version: request.Version,
		})
	})
}

func (o *Ops) previewCLI(ctx context.Context, place api.CLIPlace) (api.AgentPreview, error) {
	profile, err := o.cliProfile(ctx, place)
	if err != nil {
		return api.AgentPreview{}, err
	}
	return o.deps.Agents.Preview(ctx, profile)
}

// cliProfile returns an unregistered agent profile of the program that a job on the node would run.
func (o *Ops) cliProfile(ctx context.Context, place api.CLIPlace) (none api.AgentProfile, _ error) {
	provider := config.Provider(place.CLI)
	if !config.IsProvider(place.CLI) {
		return none, api.Errorf(api.CodeInvalidRequest, "%q is none of the CLIs %v; register any other command with: firefly agent profile add", place.CLI, config.Providers()).WithParam("cli")
	}
	if place.Workspace == "" {
		return none, api.Errorf(api.CodeInvalidRequest, "an agent needs a workspace; give a directory on its node").WithParam("workspace")
	}
	node, err := o.deps.Fleet.Reach(strings.TrimSpace(place.Node))
	if err != nil {
		return none, err
	}
	// The config may say where the program is. A CLI that only the node has is in no profile.
	configured, err := o.deps.Profiles.Get(place.CLI)
	if err != nil || configured.Config.Provider != provider {
		configured = &profiles.Profile{Name: place.CLI, Config: config.DefaultProfile(provider)}
	}
	installation, err := node.Helper.PrepareCLI(ctx, configured.SpecOn(node))
	if err != nil {
		return none, err
	}
	profile := api.AddAgentProfile{Name: place.CLI, Node: node.Name, Adapter: api.Adapter(provider), Workspace: place.Workspace, Argv: installation.Argv}
	if provider.Describe().NeedsModel {
		model, err := configured.AgentModel("", installation)
		if err != nil {
			return none, err
		}
		profile.Argv = append(profile.Argv, "--model="+model)
	}
	return api.AgentProfile{AddAgentProfile: profile}, nil
}
