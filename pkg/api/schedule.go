package api

import "time"

// ScheduleState says whether a schedule starts work.
type ScheduleState string

// The states of a schedule.
const (
	ScheduleActive ScheduleState = "active"
	SchedulePaused ScheduleState = "paused"
	// ScheduleEnded was for one time, which has come.
	ScheduleEnded ScheduleState = "ended"
)

// EventScheduleState carries a [Schedule] without its work and its starts, or nothing once it has been removed.
const EventScheduleState EventType = "schedule.state"

// Timing says when a schedule is due. It has either At or Cron.
type Timing struct {
	At       time.Time `json:"at,omitzero" doc:"Start the work once, at this time."`
	Cron     string    `json:"cron,omitempty" maxLength:"200" doc:"Start the work at each of these times: minute, hour, day of month, month and day of week, or a word such as @daily."`
	TimeZone string    `json:"time_zone,omitempty" maxLength:"100" doc:"The zone of the cron expression, such as Europe/Paris. Default: the service's own."`
}

// CreateSchedule asks for a job, or a run of a workflow, to be started later.
type CreateSchedule struct {
	Name string `json:"name,omitempty" maxLength:"100" doc:"A name for the schedule and for its work. It replaces your schedule of that name, if there is one."`
	Timing
	Job      *SubmitJob     `json:"job,omitempty"`
	Workflow *StartWorkflow `json:"workflow,omitempty"`
}

// Schedule starts work at set times.
type Schedule struct {
	ID        string        `json:"id"`
	Name      string        `json:"name"`
	State     ScheduleState `json:"state"`
	Principal string        `json:"principal"`
	Timing
	// Work is the beginning of the job's prompt, or the name of the workflow's template. Lists leave out Job and Workflow.
	Work     string         `json:"work"`
	Job      *SubmitJob     `json:"job,omitempty"`
	Workflow *StartWorkflow `json:"workflow,omitempty"`
	// Branch is what each start's worktree is made from, and lands on.
	Branch string `json:"branch,omitempty"`
	// Next has the next few times at which it is due.
	Next []time.Time `json:"next,omitempty"`
	// Starts has the latest, newest first. Lists have only one.
	Starts []ScheduleStart `json:"starts,omitempty"`
	// Failures counts the starts that have failed in a row, and Error says why the schedule has stopped for that.
	Failures  int       `json:"failures,omitempty"`
	Error     *Error    `json:"error,omitempty"`
	Warnings  []string  `json:"warnings,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
}

// StartState is what has come of one of a schedule's times.
type StartState string

// The states of a start.
const (
	// StartRunning has not ended, or has yet to land.
	StartRunning   StartState = "running"
	StartSucceeded StartState = "succeeded"
	// StartFailed was refused, has failed, or could not land.
	StartFailed   StartState = "failed"
	StartCanceled StartState = "canceled"
	// StartSkipped came while earlier work of the schedule had not ended.
	StartSkipped StartState = "skipped"
)

// ScheduleStart is one of a schedule's times, or a start that a person asked for.
type ScheduleStart struct {
	// DueAt is zero if a person asked.
	DueAt time.Time  `json:"due_at,omitzero"`
	At    time.Time  `json:"at"`
	State StartState `json:"state"`
	// WorkID is the job or the run, unless none was started.
	WorkID string `json:"work_id,omitempty"`
	// Missed counts the earlier times that passed while the service was stopped or asleep.
	Missed  int    `json:"missed,omitempty"`
	Message string `json:"message,omitempty"`
}
