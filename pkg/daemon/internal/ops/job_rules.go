package ops

import (
	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
)

// jobReaders may read jobs, though infer alone reaches only inference.
func jobReaders() []api.Scope { return scopes(api.ScopeJobsRead, api.ScopeInfer) }

// jobRule is what an operation asks of its caller, once the job is known.
type jobRule func(caller auth.Principal, job jobs.Job) error

func mayAlways(auth.Principal, jobs.Job) error { return nil }

func mayRead(caller auth.Principal, job jobs.Job) error {
	return requireFor(caller, job.Execution, api.ScopeJobsRead)
}

func mayCancel(caller auth.Principal, job jobs.Job) error {
	return requireFor(caller, job.Execution, api.ScopeJobsControl)
}

// mayRun guards every way of starting or continuing work, since agent and host
// work amount to a shell on the owner's account.
func mayRun(caller auth.Principal, job jobs.Job) error {
	if err := requireFor(caller, job.Execution, api.ScopeJobsSubmit); err != nil {
		return err
	}
	return mayEnter(caller, job)
}

// mayEnter keeps a caller to its profiles and nodes. By itself it guards a terminal or a command in a job's workspace.
func mayEnter(caller auth.Principal, job jobs.Job) error {
	if job.Profile != "" {
		if err := caller.RequireProfile(job.Profile); err != nil {
			return err
		}
	}
	return caller.RequireNode(job.Node)
}

// requireFor asks for scope, for which infer will do if the work is inference.
func requireFor(caller auth.Principal, execution api.Execution, scope api.Scope) error {
	if !jobs.KindOf(execution).HasEffects {
		return caller.Require(api.ScopeInfer, scope)
	}
	return caller.Require(scope)
}
