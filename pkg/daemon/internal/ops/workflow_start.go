package ops

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/nodes"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/workflow"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/workflow/template"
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
			if err := o.deps.Fleet.Admit(ctx, tx, draft.Node); err != nil {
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
	if i := slices.IndexFunc(from.Steps, func(step api.TemplateStep) bool { return step.Execution == api.ExecutionAgent }); i >= 0 {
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
	for _, roots := range restrictions {
		resolved, err := node.Helper.ResolveWorkspace(ctx, nodeproto.ResolveRequest{ID: run.ID, Name: run.Name, Place: request.Place, Roots: node.Paths(roots)})
		if err != nil {
			return run, err
		}
		run.Place, run.Warnings = resolved.Workspace, resolved.Warnings
	}
	if !workflow.HasDiff(run.Place) && slices.ContainsFunc(from.Steps, func(step api.TemplateStep) bool { return template.UsesDiff(step.Prompt) }) {
		run.Warnings = append(run.Warnings, run.Place.Dir+" is not in a git checkout, so no step will be shown a diff")
	}
	return run, nil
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
