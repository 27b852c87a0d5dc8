package jobs

import (
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// Kind is what the jobs of one [api.Execution] have in common. Code asks for a trait, and
// does not compare executions.
type Kind struct {
	// HasEffects is set for work that can change files and run commands. It takes more
	// authority, may have a workspace, and is never repeated unasked.
	HasEffects bool
	// Converses is set for work that takes follow-ups.
	Converses bool
	// UsesCLI is set for work that runs on a profile's CLI and its account.
	UsesCLI bool
	// RunsOnNode is set for work that any node can run. It always has a workspace there.
	RunsOnNode bool
	// OutlivesDaemon is set for work whose attempt goes on when the daemon stops.
	OutlivesDaemon bool
	TakesImages    bool
}

var kinds = map[api.Execution]Kind{
	api.ExecutionInference: {UsesCLI: true, TakesImages: true},
	api.ExecutionAgent:     {HasEffects: true, Converses: true, UsesCLI: true, RunsOnNode: true, OutlivesDaemon: true},
	api.ExecutionHost:      {HasEffects: true, Converses: true, OutlivesDaemon: true, TakesImages: true},
	api.ExecutionCommand:   {HasEffects: true, RunsOnNode: true, OutlivesDaemon: true},
}

// IsScheduled reports whether the scheduler starts the work. A host starts its own.
func (k Kind) IsScheduled() bool { return k.UsesCLI || k.RunsOnNode }

// IsAgent reports whether the work leaves a session of its CLI on its node.
func (k Kind) IsAgent() bool { return k.UsesCLI && k.RunsOnNode }

// KindOf returns the traits of an execution.
func KindOf(execution api.Execution) Kind { return kinds[execution] }

// Kind returns the job's traits.
func (j Job) Kind() Kind { return kinds[j.Execution] }

// Executions returns those whose kind passes a test.
func Executions(wanted func(Kind) bool) (executions []api.Execution) {
	for _, execution := range append(api.Executions(), api.ExecutionCommand) {
		if wanted(kinds[execution]) {
			executions = append(executions, execution)
		}
	}
	return executions
}

// Timeout returns the deadline of a job that names none, and the config key that sets it.
func (k Kind) Timeout(limits config.Limits) (_ time.Duration, key string) {
	if k.HasEffects {
		return time.Duration(limits.AgentTimeout), "limits.agent_timeout"
	}
	return time.Duration(limits.InferenceTimeout), "limits.inference_timeout"
}
