package ops

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow/template"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

type startWorkflowInput struct {
	Keyed
	Body api.StartWorkflow
}

func (o *Ops) startWorkflow(ctx context.Context, in startWorkflowInput) (api.Workflow, error) {
	key, err := in.key(ctx, "workflow_start", in.Body)
	if err != nil {
		return api.Workflow{}, err
	}
	// A repeat is found first, since the template may have changed or gone since.
	id, err := store.Get(ctx, o.deps.Store, key.Find)
	if err != nil {
		return api.Workflow{}, err
	}
	if id != "" {
		return o.getWorkflow(ctx, Ref{ID: id})
	}
	from, err := o.template(ctx, in.Body.Template)
	if err != nil {
		return api.Workflow{}, err
	}
	inputs, err := template.Inputs(from, in.Body.Inputs)
	if err != nil {
		return api.Workflow{}, err
	}
	draft, err := o.draftRun(ctx, from, in.Body)
	if err != nil {
		return api.Workflow{}, err
	}
	id, err = store.Change(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (string, error) {
		return key.Once(ctx, tx, func() (string, error) {
			if err := o.checkPlace(ctx, tx, draft.Node, draft.Place); err != nil {
				return "", err
			}
			_, err := o.deps.Workflows.Start(ctx, tx, draft, from, inputs)
			return draft.ID, err
		})
	})
	if err != nil {
		return api.Workflow{}, err
	}
	return o.getWorkflow(ctx, Ref{ID: id})
}

// draftRun holds every step to the rules of a job before the first one starts,
// since the later ones are admitted with no caller at hand. It changes nothing.
func (o *Ops) draftRun(ctx context.Context, from api.Template, request api.StartWorkflow) (workflow.Run, error) {
	caller := auth.Caller(ctx)
	run := workflow.Run{ID: workflow.NewID(), Name: strings.TrimSpace(request.Name), Principal: caller.ID}
	// Even inference can be shown a named workspace's files, through the diff.
	if request.Workspace != "" {
		if err := caller.Require(api.ScopeJobsSubmit); err != nil {
			return run, err
		}
	}
	var placedBy *profiles.Profile
	if i := slices.IndexFunc(from.Steps, func(step api.TemplateStep) bool { return jobs.KindOf(step.Execution).RunsOnNode }); i >= 0 {
		placedBy, _ = o.deps.Profiles.Get(cmp.Or(from.Steps[i].Profile, strings.TrimSpace(request.Profile))) // drafting the step reports the error
	}
	return onSomeNode(ctx, o, request.Node, placedBy, func(node *nodes.Node) (workflow.Run, error) {
		return o.draftRunOn(ctx, node, run, from, request)
	})
}

func (o *Ops) draftRunOn(ctx context.Context, node *nodes.Node, run workflow.Run, from api.Template, request api.StartWorkflow) (workflow.Run, error) {
	run.Node = node.Name
	var restrictions [][]string
	for _, step := range from.Steps {
		step.Profile = cmp.Or(step.Profile, strings.TrimSpace(request.Profile))
		drafted, roots, err := o.draftStep(ctx, step, node.Name)
		if err != nil {
			return run, err
		}
		run.Steps = append(run.Steps, drafted)
		if !slices.ContainsFunc(restrictions, func(known []string) bool { return slices.Equal(known, roots) }) {
			restrictions = append(restrictions, roots)
		}
	}
	var resolved nodeproto.Resolved
	for _, roots := range restrictions {
		var err error
		resolved, err = node.Helper.ResolveWorkspace(ctx, nodeproto.ResolveRequest{ID: run.ID, Name: run.Name, Place: request.Place, Roots: node.Paths(roots)})
		if err != nil {
			return run, err
		}
	}
	proving, err := o.draftProving(ctx, node, resolved, request.Checking, request.Land)
	if err != nil {
		return run, err
	}
	run.Place, run.Warnings = resolved.Workspace, slices.Concat(resolved.Warnings, proving.warnings)
	if run.LastAgentStep() != nil {
		o.shareRecipe(&run, proving)
	} else if request.Land != nil || !request.Check.IsZero() {
		return run, api.Errorf(api.CodeInvalidRequest, "no agent does a step of %s, so there is nothing to check or to land; leave that out", from.Name)
	}
	if !workflow.HasDiff(run.Place) && slices.ContainsFunc(from.Steps, func(step api.TemplateStep) bool { return template.UsesDiff(step.Prompt) }) {
		run.Warnings = append(run.Warnings, run.Place.Dir+" is not in a git checkout, so no step will be shown a diff")
	}
	return run, nil
}

// shareRecipe has the first agent's worktree set up for all of them, and the last agent answer for the whole.
func (o *Ops) shareRecipe(run *workflow.Run, proving proving) {
	if proving.recipe == nil {
		return
	}
	run.Recipe, run.Check, run.Land = proving.recipe, proving.recipe.PendingCheck(), proving.land
	run.Landing = jobs.Progress{}.Landing(nil, run.Land, run.Place.Target)
	last := run.LastAgentStep()
	if profile, err := o.deps.Profiles.Get(last.Profile); err == nil && profile.Config.IsSandboxed() && profile.Config.Sandbox == config.SandboxReadOnly {
		run.Recipe.Repairs = 0 // it could mend nothing
	}
	for _, step := range run.Steps {
		if step.Profile != "" && !slices.Contains(run.Recipe.SetupProfiles, step.Profile) {
			run.Recipe.SetupProfiles = append(run.Recipe.SetupProfiles, step.Profile)
		}
	}
	unchecked := *run.Recipe
	unchecked.Check = api.Command{}
	for i, step := range run.Steps {
		if jobs.KindOf(step.Execution).RunsOnNode {
			run.Steps[i].Settings.Recipe = &unchecked
		}
	}
	last.Settings.Recipe, last.Settings.Check = run.Recipe, run.Check
}

// draftStep also returns the trees that the step's profile keeps work to.
func (o *Ops) draftStep(ctx context.Context, step api.TemplateStep, node string) (_ workflow.Step, roots []string, _ error) {
	request := api.SubmitJob{Profile: step.Profile, Execution: step.Execution, TimeoutSeconds: step.TimeoutSeconds, Place: api.Place{Node: node}}
	profile, err := o.profileFor(request)
	if err != nil {
		return workflow.Step{}, nil, err
	}
	if profile != nil {
		roots = profile.Config.WorkspaceRoots
	}
	job, err := o.draftJob(ctx, profile, request)
	job.Place, job.Warnings = nodeproto.Workspace{}, nil
	return workflow.Step{Profile: job.Profile, Execution: job.Execution, Settings: job.Detail}, roots, err
}
