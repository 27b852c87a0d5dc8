package checks

import (
	"fmt"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/projects"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

// Plan is a recipe with its profiles' present settings filled in. Work with the same plan can be checked together.
type Plan struct {
	Setups []Step
	Check  Step
	// Confine lacks only the workspace.
	Confine nodeproto.ConfineRequest
	Limits  spawnerproto.Limits
}

// Step is one command of a plan.
type Step struct {
	Command api.Command
	// AtTop runs it at the top of the worktree, and not where the agent works.
	AtTop bool
	// Source says where the command is set.
	Source string `json:"-"`
}

// Plan reads the profile of the work. Without one, as for an interactive agent, the defaults apply.
func (r *Runner) Plan(node *nodes.Node, recipe *projects.Recipe, profile string) (Plan, error) {
	if recipe == nil {
		recipe = &projects.Recipe{}
	}
	settings, names := config.DefaultProfile(""), recipe.SetupProfiles
	if profile != "" {
		found, err := r.Profiles.Get(profile)
		if err != nil {
			return Plan{}, err
		}
		if settings = found.Config; len(names) == 0 {
			names = []string{profile}
		}
	}
	plan := Plan{
		Check:  Step{Command: recipe.Check, AtTop: recipe.IsProjectsCheck()},
		Limits: profiles.WorkerLimits(settings),
		Confine: nodeproto.ConfineRequest{
			Env: settings.Env, Network: settings.Network, Writable: node.Paths(settings.Writable), Unconfined: !settings.ConfineChecks,
		},
	}
	for _, name := range names {
		// A profile that is gone fails its own step.
		if found, err := r.Profiles.Get(name); err == nil {
			plan.addSetup(Step{Command: api.Program(found.Config.Setup...), Source: fmt.Sprintf("profiles.%s.setup", name)})
		}
	}
	plan.addSetup(Step{Command: recipe.Setup, AtTop: true, Source: "the setup in " + api.ProjectFile})
	return plan, nil
}

func (p *Plan) addSetup(step Step) {
	for _, known := range p.Setups {
		if known.Command == step.Command && known.AtTop == step.AtTop {
			return
		}
	}
	if !step.Command.IsZero() {
		p.Setups = append(p.Setups, step)
	}
}
