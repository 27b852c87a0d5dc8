package ops

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/projects"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// shareRecipes has the run's worktree set up once for all steps, gives each step its own check, and has
// the run's check run where the files are as they will be left.
func (d *runDrafter) shareRecipes(ctx context.Context, resolved nodeproto.Resolved) error {
	proving, err := d.draftProving(ctx, d.node, resolved, d.request.Checking, d.request.Land)
	if err != nil {
		return err
	}
	if !d.Writes() && (d.request.Land != nil || !d.request.Check.IsZero()) {
		return api.Errorf(api.CodeInvalidRequest, "no agent does a step of %s, so there is nothing to check or to land; leave that out", d.from.Name)
	}
	d.Warnings, d.Errands = slices.Concat(d.Warnings, proving.warnings), jobs.Detail{Timeout: time.Duration(d.Limits().AgentTimeout)}
	if proving.recipe != nil {
		proving.recipe.SetupProfiles = d.setupProfiles()
		d.Errands.Recipe = new(*proving.recipe)
		d.Errands.Recipe.Check, d.Errands.Recipe.Protect = api.Command{}, nil
	}
	if proving.recipe != nil && d.Writes() {
		d.Recipe, d.Check, d.Land = proving.recipe, proving.recipe.PendingCheck(), proving.land
		d.Landing = jobs.Progress{}.Landing(nil, d.Land, d.Place.Target)
	}
	closer, isChecked, profile := d.Closer(), false, ""
	for i, written := range d.from.Steps {
		step := &d.Steps[i]
		if !jobs.KindOf(step.Execution).RunsOnNode {
			continue
		}
		recipe, err := d.stepRecipe(ctx, resolved, written, i == closer)
		if err != nil {
			return err
		}
		if recipe.HasCheck() && !d.canRepair(*step) {
			recipe.Repairs = 0
		}
		step.Settings.Recipe, step.Settings.Check, profile = recipe, recipe.PendingCheck(), cmp.Or(step.Job().Profile, profile)
		if recipe.HasCheck() && !recipe.OfStep {
			d.Recipe.Repairs, isChecked = recipe.Repairs, d.IsLastWriter(i)
		}
	}
	if d.Recipe.HasCheck() && !isChecked {
		d.AddFinalCheck(profile)
	}
	return nil
}

func (d *runDrafter) setupProfiles() (names []string) {
	for _, step := range d.Steps {
		if name := step.Job().Profile; name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (d *runDrafter) canRepair(step workflow.Step) bool {
	profile, err := d.deps.Profiles.Get(step.Profile)
	return jobs.KindOf(step.Execution).IsAgent() && (err != nil || !profile.Config.IsSandboxed() || profile.Config.Sandbox != config.SandboxReadOnly)
}

// stepRecipe lays a step's keys over the run's request, and that over the project's file.
func (d *runDrafter) stepRecipe(ctx context.Context, resolved nodeproto.Resolved, step api.TemplateStep, isCloser bool) (*projects.Recipe, error) {
	isOwn := !step.Check.IsZero() || step.Protect != nil
	asks := isOwn || step.RunCheck || step.Repairs != nil
	isAttempt := step.Flow != nil && step.Flow.Fork == api.ForkPick
	answersForRun := isCloser && !isOwn && d.Recipe != nil
	if !asks && !isAttempt && !answersForRun {
		return d.Errands.Recipe, nil
	}
	asked := d.request.Checking
	asked.Repairs, asked.Protect = cmp.Or(step.Repairs, asked.Repairs), cmp.Or(step.Protect, asked.Protect)
	if !step.Check.IsZero() {
		asked.Check, asked.NoCheck = step.Check, false
	}
	var project projects.Project
	// Outside a worktree, the project's file counts only for a step that asks for its check.
	if place := resolved.Workspace; place.Kind == nodeproto.Worktree || step.RunCheck && place.Checkout != "" && asked.Check.IsZero() {
		var err error
		if project, err = d.projectOf(ctx, d.node, resolved); err != nil {
			return nil, err
		}
	}
	recipe, err := project.Recipe(asked)
	if err != nil {
		located := *api.AsError(err)
		located.Message = "the step " + step.ID + ": " + located.Message
		return nil, &located
	}
	if recipe.Distrust != "" && !slices.Contains(d.Warnings, recipe.Distrust) {
		d.Warnings = append(d.Warnings, recipe.Distrust)
	}
	recipe.SetupProfiles, recipe.Always, recipe.OfStep = d.setupProfiles(), asks, !answersForRun
	return recipe, nil
}
