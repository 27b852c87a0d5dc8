package ops

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/ids"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/execs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

func (o *Ops) execOperations() []Operation {
	return []Operation{
		define(Operation{
			Name: "exec_input", Route: "POST /execs/{id}/input", Scopes: scopes(api.ScopeTerminalsExecute), Effect: Starts,
			Summary: "Write to the standard input of a command that POST /jobs/{id}/exec is running",
		}, o.feedExec),
	}
}

// execSet holds each running command under its caller's ID and its own.
type execSet struct{ sync.Map }

type execKey struct{ caller, id string }

// ExecRequest is the input of [Ops.StartExec].
type ExecRequest struct {
	Ref
	Body api.Exec
}

// Exec is a command that runs in a job's workspace. Call [Exec.Relay] once.
type Exec struct {
	ops     *Ops
	id      string
	jobID   string
	caller  auth.Principal
	command *execs.Command
}

// StartExec audits a command, and then starts it. It has all the rights of the node's account, as a terminal has.
func (o *Ops) StartExec(ctx context.Context, in ExecRequest) (*Exec, error) {
	e := &Exec{ops: o, id: ids.New("exec"), caller: auth.Caller(ctx)}
	if err := e.caller.Require(api.ScopeTerminalsExecute); err != nil {
		return nil, err
	}
	if in.Body.Command.IsZero() {
		return nil, api.Errorf(api.CodeInvalidRequest, `the command is missing; give one, such as ["ls", "-l"]`).WithParam("command")
	}
	job, err := store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (jobs.Job, error) {
		return findJob(ctx, tx, e.caller, in.ID, mayExec)
	})
	if err != nil {
		return nil, err
	}
	node, err := o.deps.Fleet.Reach(job.Node)
	if err != nil {
		return nil, err
	}
	spec, err := o.execSpec(ctx, node.Helper, job)
	if err != nil {
		return nil, err
	}
	e.jobID, spec.Argv = job.ID, in.Body.Command.Args()
	if err := e.auditStart(ctx, spec.Argv); err != nil {
		return nil, err
	}
	if e.command, err = execs.Start(ctx, node.Spawner, spec); err != nil {
		return nil, errors.Join(err, e.auditEnd(ctx, api.ExecExit{}, err))
	}
	if !in.Body.Stdin {
		_ = e.command.Feed(api.ExecInput{Close: true}) // it may have ended already
	}
	return e, nil
}

func mayExec(caller auth.Principal, job jobs.Job) error {
	if err := cmp.Or(hasWorkspace(caller, job), mayEnter(caller, job)); err != nil || job.Cleaned == nil {
		return err
	}
	return api.Errorf(api.CodeWorkspaceMissing, "the workspace of %s has been cleaned; see what became of its work with: firefly job show %[1]s", job.ID)
}

// execSpec gives a command the variables and the limits of the job's check.
func (o *Ops) execSpec(ctx context.Context, helper *nodeproto.Client, job jobs.Job) (spawnerproto.Spec, error) {
	spec, request := spawnerproto.Spec{Dir: job.Place.Dir}, nodeproto.ConfineRequest{Workspace: job.Place, Unconfined: true}
	// A host's job has no profile, and an old job's may be gone.
	if profile, err := o.deps.Profiles.Get(job.Profile); err == nil && job.Profile != "" {
		request.Env, spec.Limits = profile.Config.Env, profiles.WorkerLimits(profile.Config)
	}
	setting, err := helper.Confine(ctx, request)
	if api.HasCode(err, api.CodeWorkspaceMissing) && job.Fence == 0 {
		err = api.Errorf(api.CodeWorkspaceMissing, "%s has not started, so it has no workspace yet; wait until it runs", job.ID)
	}
	spec.Env = setting.Env
	return spec, err
}

func (e *Exec) auditStart(ctx context.Context, argv []string) error {
	payload, err := payloads.Of(map[string][]string{"argv": argv})
	if err != nil {
		return err
	}
	return e.ops.deps.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		job, err := jobs.Get(ctx, tx, e.jobID)
		if err != nil {
			return err
		}
		entry := audit.Entry{Kind: "exec.start", Actor: e.caller.ID, JobID: e.jobID, Detail: map[string]string{"exec_id": e.id}}
		// No later prune would come back for the command of a pruned job.
		if job.Omitted == "" {
			entry.Payload = payload
		}
		_, err = audit.Append(ctx, tx, entry)
		return err
	})
}

func (e *Exec) auditEnd(ctx context.Context, exit api.ExecExit, failure error) error {
	detail := map[string]any{"exec_id": e.id}
	switch {
	case failure == nil:
		detail["status"] = exit.Status
	case ctx.Err() != nil:
		detail["caller_left"] = true
	default:
		detail["code"] = api.AsError(failure).Code
	}
	return e.ops.deps.Store.Write(context.WithoutCancel(ctx), func(ctx context.Context, tx *store.Tx) error {
		_, err := audit.Append(ctx, tx, audit.Entry{Kind: "exec.end", Actor: e.caller.ID, JobID: e.jobID, Detail: detail})
		return err
	})
}

// Relay sends the command's ID and then its output, from several goroutines. It ends the command
// when ctx ends, the caller's token lapses or the daemon stops, and returns once no process is left.
func (e *Exec) Relay(ctx context.Context, send func(api.ExecEvent)) (api.ExecExit, error) {
	key := execKey{e.caller.ID, e.id}
	e.ops.execs.Store(key, e.command)
	defer e.ops.execs.Delete(key)
	allowed, end := context.WithCancelCause(ctx)
	var guard sync.WaitGroup
	defer guard.Wait()
	defer end(nil)
	guard.Go(func() {
		end(e.ops.guard(allowed, e.caller, "the service is stopping, so it has ended the command; run it again"))
	})
	send(api.ExecEvent{ID: e.id})
	exit, err := e.command.Relay(allowed, send)
	return exit, cmp.Or(err, e.auditEnd(ctx, exit, err))
}

type execInput struct {
	ID   string `path:"id" json:"id" doc:"The ID in the first line of the command's answer."`
	Body api.ExecInput
}

func (o *Ops) feedExec(ctx context.Context, in execInput) (none, error) {
	command, running := o.execs.Load(execKey{auth.Caller(ctx).ID, in.ID})
	if !running {
		return none{}, api.Errorf(api.CodeNotFound, "no command of yours with the ID %.40q is running; it may have ended", in.ID)
	}
	return none{}, command.(*execs.Command).Feed(in.Body)
}
