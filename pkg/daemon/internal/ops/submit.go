package ops

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/idempotency"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

type submitJobInput struct {
	Keyed
	Body api.SubmitJob
}

func (o *Ops) submitJob(ctx context.Context, in submitJobInput) (api.Job, error) {
	request, err := checkSubmission(ctx, in.Body)
	if err != nil {
		return api.Job{}, err
	}
	in.Body.Place = keyed(in.Body.Place)
	key, err := in.key(ctx, "job_submit", in.Body)
	if err != nil {
		return api.Job{}, err
	}
	job, repeated, err := o.earlierJob(ctx, key)
	if err == nil && !repeated {
		job, err = o.submitAnew(ctx, key, request)
	}
	if err != nil {
		return api.Job{}, err
	}
	return store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.Job, error) { return o.viewFresh(ctx, tx, job) })
}

func (o *Ops) submitAnew(ctx context.Context, key idempotency.Key, request api.SubmitJob) (jobs.Job, error) {
	if err := o.takeTurn(ctx); err != nil {
		return jobs.Job{}, err
	}
	draft, err := o.draftSubmission(ctx, request)
	if err != nil {
		return jobs.Job{}, err
	}
	return o.admit(ctx, key, draft.Job, request.Prompt, draft.record)
}

// checkSubmission returns a request with its execution filled in.
func checkSubmission(ctx context.Context, request api.SubmitJob) (api.SubmitJob, error) {
	request.Execution = cmp.Or(request.Execution, api.ExecutionAgent)
	return request, cmp.Or(requireFor(auth.Caller(ctx), request.Execution, api.ScopeJobsSubmit), checkPrompt(request.Prompt))
}

func checkPrompt(prompt string) error {
	if strings.TrimSpace(prompt) == "" {
		return api.Errorf(api.CodeInvalidRequest, "the prompt is empty; say what the job should do").WithParam("prompt")
	}
	return nil
}

// draftedJob is a job that has been checked. Record is what to store with its admission, and may be nil.
type draftedJob struct {
	jobs.Job
	record func(context.Context, *store.Tx, jobs.Job) error
}

func (o *Ops) draftSubmission(ctx context.Context, request api.SubmitJob) (draft draftedJob, _ error) {
	if node := strings.TrimSpace(request.Node); !jobs.KindOf(request.Execution).RunsOnNode && node != "" && node != api.LocalNode {
		return draft, api.Errorf(api.CodeInvalidRequest,
			`only agent jobs run on other nodes; leave the node out, or set the execution to "agent"`).WithParam("node")
	}
	profile, err := o.profileFor(request)
	if err != nil {
		return draft, err
	}
	if draft.Job, err = o.draftJob(ctx, profile, request); err != nil {
		return draft, err
	}
	draft.record, err = o.applyOptions(&draft.Job, request)
	return draft, err
}

// profileFor may return nil for work that runs on no CLI, and needs a
// profile only to be kept to a token's.
func (o *Ops) profileFor(request api.SubmitJob) (*profiles.Profile, error) {
	if !jobs.KindOf(request.Execution).UsesCLI && request.Profile == "" && o.deps.Profiles.Default() == "" {
		return nil, nil
	}
	return o.deps.Profiles.Get(strings.TrimSpace(request.Profile))
}

// earlierJob finds what a repeated request created, before anything is checked
// that may have changed since.
func (o *Ops) earlierJob(ctx context.Context, key idempotency.Key) (job jobs.Job, found bool, err error) {
	if key == (idempotency.Key{}) {
		return job, false, nil
	}
	err = o.deps.Store.Read(ctx, func(ctx context.Context, tx *store.Tx) error {
		id, err := key.Find(ctx, tx)
		if found = id != ""; found {
			job, err = jobs.Get(ctx, tx, id)
		}
		return err
	})
	return job, found, err
}

// draftJob is [Ops.draftAwaitedJob] for a job that no caller waits for, and that must therefore be stored.
func (o *Ops) draftJob(ctx context.Context, profile *profiles.Profile, request api.SubmitJob) (jobs.Job, error) {
	draft, err := o.draftAwaitedJob(ctx, profile, request)
	if err == nil && draft.Omitted != "" {
		return jobs.Job{}, api.Errorf(api.CodeInvalidRequest, "background inference must be stored, and the profile %s records only metadata; "+
			"wait for the answer, use another profile, or set profiles.%[1]s.record to %q", draft.Profile, config.RecordFull)
	}
	return draft, err
}

// draftAwaitedJob checks the caller's authority and the place, and changes nothing.
// Only host work and commands may be without a profile.
func (o *Ops) draftAwaitedJob(ctx context.Context, profile *profiles.Profile, request api.SubmitJob) (jobs.Job, error) {
	var placedBy *profiles.Profile
	if jobs.KindOf(request.Execution).RunsOnNode {
		placedBy = profile
	}
	return onSomeNode(ctx, o, request.Node, placedBy, func(node *nodes.Node, passedOver []string) (jobs.Job, error) {
		draft, err := o.draftJobOn(ctx, node, profile, request)
		draft.Warnings = slices.Concat(passedOver, draft.Warnings)
		return draft, err
	})
}

func (o *Ops) draftJobOn(ctx context.Context, node *nodes.Node, profile *profiles.Profile, request api.SubmitJob) (jobs.Job, error) {
	caller := auth.Caller(ctx)
	draft := jobs.Job{ID: jobs.NewID(), Name: strings.TrimSpace(request.Name), Group: strings.TrimSpace(request.Group), Principal: caller.ID, Execution: request.Execution}
	kind := draft.Kind()
	usualTimeout, _ := kind.Timeout(o.Limits())
	draft.Node, draft.Timeout = node.Name, cmp.Or(time.Duration(request.TimeoutSeconds)*time.Second, usualTimeout)
	resolve := nodeproto.ResolveRequest{ID: draft.ID, Name: draft.Name, Place: request.Place}
	var cli *profiles.Profile
	if profile != nil {
		draft.Profile, resolve.Roots = profile.Name, profile.Config.WorkspaceRoots
		if kind.UsesCLI {
			cli, draft.Provider, draft.Model = profile, profile.Config.Provider, profile.Config.Model
		}
	}
	if err := mayRun(caller, draft); err != nil {
		return jobs.Job{}, err
	}
	hasPlace := request.Place != api.Place{Node: request.Node, WaitForNode: request.WaitForNode}
	switch {
	case !kind.RunsOnNode && (request.Checking != api.Checking{} || request.Land != nil):
		return jobs.Job{}, api.Errorf(api.CodeInvalidRequest, `only an agent job is checked or landed; leave that out, or set the execution to "agent"`).WithParam("execution")
	case !kind.HasEffects && hasPlace:
		return jobs.Job{}, api.Errorf(api.CodeInvalidRequest,
			`inference reads no files, so it takes no workspace; leave that out, or set the execution to "agent"`).WithParam("workspace")
	case !kind.HasEffects:
		if profile.Config.Record == config.RecordMetadata {
			draft.Omitted = api.OmittedUnrecorded
		}
		if caller.MayUse(profile.Config.Fallback) {
			draft.Fallback = profile.Config.Fallback
		}
		return draft, profile.CheckInference()
	case !kind.RunsOnNode && request.Worktree:
		return jobs.Job{}, api.Errorf(api.CodeInvalidRequest,
			"a host works where it is, so Firefly makes no worktree for it; name a workspace alone").WithParam("worktree")
	case kind.RunsOnNode || hasPlace:
		if err := o.checkNode(ctx, node, cli, request.WaitForNode); err != nil {
			return draft, err
		}
		resolved, err := o.resolve(ctx, node, resolve)
		if err != nil {
			return draft, err
		}
		proving, err := o.draftProving(ctx, node, resolved, request.Checking, request.Land)
		draft.Place, draft.Warnings, draft.Title = resolved.Workspace, slices.Concat(resolved.Warnings, proving.warnings), request.Title
		draft.Recipe, draft.Check, draft.Land = proving.recipe, proving.recipe.PendingCheck(), proving.land
		return draft, err
	}
	return draft, nil
}

// admit queues the draft, and starts it in the same commit if it can run. If the
// key has been used meanwhile, it returns that job instead. record may be nil.
func (o *Ops) admit(ctx context.Context, key idempotency.Key, draft jobs.Job, prompt string, record func(context.Context, *store.Tx, jobs.Job) error) (jobs.Job, error) {
	return store.Change(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (job jobs.Job, err error) {
		id, err := key.Once(ctx, tx, func() (string, error) {
			job, err = o.admitJob(ctx, tx, draftedJob{draft, record}, prompt)
			return job.ID, err
		})
		if err != nil || id == job.ID {
			return job, err
		}
		return jobs.Get(ctx, tx, id)
	})
}

func (o *Ops) admitJob(ctx context.Context, tx *store.Tx, draft draftedJob, prompt string) (jobs.Job, error) {
	if err := o.checkPlace(ctx, tx, draft.Node, draft.Place); err != nil {
		return jobs.Job{}, err
	}
	job, err := o.deps.Queue.Admit(ctx, tx, draft.Job, prompt)
	if err == nil && draft.record != nil {
		err = draft.record(ctx, tx, job)
	}
	if err != nil {
		return jobs.Job{}, err
	}
	if err := o.deps.Scheduler.Offer(ctx, tx, job); err != nil {
		return jobs.Job{}, err
	}
	return job, o.checkAdmitted(ctx, tx, job)
}
