package api

// Checking says how work is proven. What it leaves out comes from the project's trusted .firefly.toml.
type Checking struct {
	Check   Command   `json:"check,omitzero" doc:"Run in the workspace after each turn; exit status 0 passes. A string for sh -c, or a list of arguments."`
	NoCheck bool      `json:"no_check,omitempty" doc:"Do not run the project's check."`
	Repairs *int      `json:"repairs,omitempty" minimum:"0" maximum:"100" doc:"How often a failure goes back to the agent. Default: 3."`
	Protect *[]string `json:"protect,omitempty" doc:"Patterns of paths that the agent may not change, such as *_test.go."`
}

// CheckState is how a check came out.
type CheckState string

// The states of a check. Only passed and skipped let the work be merged.
const (
	CheckPending  CheckState = "pending"
	CheckRunning  CheckState = "running"
	CheckPassed   CheckState = "passed"
	CheckFailed   CheckState = "failed"
	CheckTimedOut CheckState = "timed_out"
	// CheckNotRun is a check that could not start, or was stopped.
	CheckNotRun CheckState = "not_run"
	// CheckSkipped is a project's check of work that changed nothing.
	CheckSkipped CheckState = "skipped"
)

// EventJobCheck carries a [Check]: when it starts, and again with its outcome.
const EventJobCheck EventType = "job.check"

// Check is the latest run of a job's or a workflow's check. The audit trail has each run's output.
type Check struct {
	State   CheckState `json:"state"`
	Command Command    `json:"command"`
	Runs    int        `json:"runs"`
	// Commit is what was checked. Only a worktree has one.
	Commit string `json:"commit,omitempty"`
	// Message says why the check did not pass.
	Message string `json:"message,omitempty"`
}
