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
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

type startWorkflowInput struct {
	Keyed
	Body api.StartWorkflow
}

func (o *Ops) startWorkflow(ctx context.Context, in startWorkflowInput) (api.Workflow, error) {
	asked := in.Body
	asked.Place = keyed(asked.Place)
	key, err := in.key(ctx, "workflow_start", asked)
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
	if err := o.takeTurn(ctx); err != nil {
		return api.Workflow{}, err
	}
	draft, err := o.draftRun(ctx, in.Body)
	if err != nil {
		return api.Workflow{}, err
	}
	if in.Body.DryRun {
		view := draft.Summary()
		view.ID, view.Inputs = "", draft.inputs
		return view, nil
	}
	id, err = store.Change(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (string, error) {
		return key.Once(ctx, tx, func() (string, error) { return draft.ID, o.admitRun(ctx, tx, draft) })
	})
	if err != nil {
		return api.Workflow{}, err
	}
	return o.getWorkflow(ctx, Ref{ID: id})
}

// draftedRun is a run that has been checked, and has yet to start.
type draftedRun struct {
	workflow.Run
	request api.StartWorkflow
	from    api.Template
	inputs  map[string]string
}

func (o *Ops) admitRun(ctx context.Context, tx *store.Tx, draft draftedRun) error {
	if err := o.checkPlace(ctx, tx, draft.Node, draft.Place); err != nil {
		return err
	}
	_, err := o.deps.Workflows.Start(ctx, tx, draft.Run, draft.from, draft.inputs)
	return err
}

// draftRun holds every step to the rules of a job before the first one starts,
// since the later ones are admitted with no caller at hand. It changes nothing.
func (o *Ops) draftRun(ctx context.Context, request api.StartWorkflow) (draft draftedRun, err error) {
	caller := auth.Caller(ctx)
	draft.request, draft.request.Profile = request, strings.TrimSpace(request.Profile)
	if request.Source == "" {
		draft.from, err = o.template(ctx, request.Template)
	} else if err = caller.Require(api.ScopeOwner); err == nil { // as to save it
		draft.from, err = template.ParseFile(request.Template, request.Source, o.templateRules())
	}
	if err != nil {
		return draft, err
	}
	if draft.inputs, err = template.Inputs(draft.from, request.Inputs); err != nil {
		return draft, err
	}
	// Even inference can be shown a named workspace's files, through the diff.
	if request.Workspace != "" || request.From != "" {
		if err := caller.Require(api.ScopeJobsSubmit); err != nil {
			return draft, err
		}
	}
	var placedBy *profiles.Profile
	if i := slices.IndexFunc(draft.from.Steps, func(step api.TemplateStep) bool { return jobs.KindOf(step.Execution).RunsOnNode }); i >= 0 {
		placedBy, _ = o.deps.Profiles.Get(cmp.Or(draft.from.Steps[i].Profile, draft.request.Profile)) // drafting the step reports the error
	}
	return onSomeNode(ctx, o, request.Node, placedBy, func(node *nodes.Node, passedOver []string) (draftedRun, error) {
		draft.Run = workflow.Draft(draft.from, strings.TrimSpace(request.Name), caller.ID)
		draft.Budget = request.Budget
		d := runDrafter{Ops: o, node: node, draftedRun: draft, resolved: map[string]nodeproto.Resolved{}}
		err := d.complete(ctx)
		d.Warnings = slices.Concat(passedOver, d.Warnings)
		return d.draftedRun, err
	})
}

// runDrafter completes a run for one node.
type runDrafter struct {
	*Ops
	draftedRun
	node *nodes.Node
	// resolved is the run's place under each set of workspace roots that has allowed it.
	resolved map[string]nodeproto.Resolved
}

func (d *runDrafter) complete(ctx context.Context) error {
	d.Node = d.node.Name
	for i, written := range d.from.Steps {
		if err := d.draftStep(ctx, &d.Steps[i], written); err != nil {
			return err
		}
	}
	resolved, err := d.resolve(ctx, nil)
	if err != nil {
		return err
	}
	if step := d.Forks(); step != "" && resolved.Workspace.Kind != nodeproto.Worktree {
		return api.Errorf(api.CodeInvalidRequest, "the step %s of %s works in forks of a worktree; start the run with --worktree", step, d.from.Name).WithParam("worktree")
	}
	d.Place, d.Warnings = resolved.Workspace, resolved.Warnings
	if !workflow.HasDiff(d.Place) && slices.ContainsFunc(d.from.Steps, func(step api.TemplateStep) bool { return template.UsesDiff(step.Prompt + step.Stdin) }) {
		d.Warnings = append(d.Warnings, d.Place.Dir+" is not in a git checkout, so no step will be shown a diff")
	}
	d.planSpread(ctx)
	return d.shareRecipes(ctx, resolved)
}

// resolve refuses a place outside the roots. With none, any earlier answer will do.
func (d *runDrafter) resolve(ctx context.Context, roots []string) (resolved nodeproto.Resolved, err error) {
	key := strings.Join(roots, "\x00")
	resolved, known := d.resolved[key]
	if !known {
		resolved, err = d.Ops.resolve(ctx, d.node, nodeproto.ResolveRequest{ID: d.ID, Name: d.Name, Place: d.request.Place, Roots: roots})
	}
	if err == nil {
		d.resolved[key], d.resolved[""] = resolved, resolved
	}
	return resolved, err
}

func (d *runDrafter) draftStep(ctx context.Context, step *workflow.Step, written api.TemplateStep) error {
	items, known := d.knownItems(written)
	if limit := d.Limits().WorkflowItems; len(items) > limit {
		return api.Errorf(api.CodeLimitExceeded, "the step %s has %d items, and the limit is %d; remove some, or raise limits.workflow_items", step.ID, len(items), limit)
	}
	if written.Profile != template.ItemProfile {
		job, err := d.draftStepJob(ctx, written, cmp.Or(written.Profile, d.request.Profile))
		step.Profile, step.Settings = job.Profile, job.Detail
		return err
	}
	// A list that a step is yet to write may name any profile that would pass now.
	if !known {
		for _, profile := range d.deps.Profiles.All() {
			items = append(items, profile.Name)
		}
	}
	step.Profile, step.Profiles = written.Profile, map[string]workflow.Account{}
	refusal := error(api.Errorf(api.CodeInvalidRequest, "the step %s runs on each profile in a list, and that is empty; name at least one", step.ID).WithParam("inputs"))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(items))) {
		job, err := d.draftStepJob(ctx, written, name)
		switch {
		case err == nil:
			step.Settings, step.Profiles[name] = job.Detail, workflow.Account{Provider: job.Provider, Model: job.Model, Fallback: job.Fallback}
		case known:
			return err
		default:
			refusal = err
		}
	}
	if len(step.Profiles) == 0 {
		return refusal
	}
	return nil
}

// knownItems returns a step's list, unless that is another step's answer.
func (d *runDrafter) knownItems(step api.TemplateStep) (_ []string, known bool) {
	flow := cmp.Or(step.Flow, &api.StepFlow{})
	if key, isInput := strings.CutPrefix(flow.EachOf, "input."); isInput {
		return template.Items(d.inputs[key], step.Profile), true
	}
	return flow.Each, flow.EachOf == ""
}

func (d *runDrafter) draftStepJob(ctx context.Context, step api.TemplateStep, profileName string) (jobs.Job, error) {
	request := api.SubmitJob{Profile: profileName, Execution: step.Execution, TimeoutSeconds: step.TimeoutSeconds, Place: api.Place{Node: d.node.Name, WaitForNode: d.request.WaitForNode}}
	profile, err := d.profileFor(request)
	if err != nil {
		return jobs.Job{}, err
	}
	job, err := d.draftJob(ctx, profile, request)
	if err == nil && profile != nil {
		_, err = d.resolve(ctx, profile.Config.WorkspaceRoots)
	}
	job.Place, job.Warnings = nodeproto.Workspace{}, nil
	job.Model, job.Effort, job.Errand.Command = cmp.Or(step.Model, job.Model), step.Effort, step.Run
	if !step.Run.IsZero() {
		job.Title = "Run the step " + step.ID
	}
	return job, err
}
