package jobs

import "github.com/firefly-bridge/firefly/pkg/api"

// Trigger is a cause of a transition. Its audit entry is "job." and its name.
type Trigger string

// What a person, or the clock, can ask for.
const (
	Submit   Trigger = "submit"
	Pause    Trigger = "pause"
	Resume   Trigger = "resume"
	Cancel   Trigger = "cancel"
	Retry    Trigger = "retry"
	Continue Trigger = "continue"
)

// How an attempt begins and ends.
const (
	Start   Trigger = "start"
	Succeed Trigger = "succeed"
	Fail    Trigger = "fail"
	TimeOut Trigger = "time_out"
	// Lose is the loss of the worker, with its effects unknown.
	Lose Trigger = "lose"
	// Hold is a refusal, by the provider or a budget, that is not the job's fault.
	Hold Trigger = "hold"
	// FallBack is such a refusal of a job that another profile takes over.
	FallBack Trigger = "fall_back"
	// Repair gives work that has failed its check, or could not land, back to its agent.
	Repair Trigger = "repair"
	// Stop is the attempt's answer to a pause or a cancel.
	Stop Trigger = "stop"
)

// transitions is every legal move. Work that finishes although it was asked to
// stop has succeeded, and a lost attempt is interrupted whatever was asked.
var transitions = map[api.JobState]map[Trigger]api.JobState{
	"": {Submit: api.JobQueued},
	api.JobQueued: {
		Start:   api.JobRunning,
		Pause:   api.JobPaused,
		Cancel:  api.JobCanceled,
		TimeOut: api.JobTimedOut,
		Hold:    api.JobPaused,
		Fail:    api.JobFailed,
	},
	api.JobRunning: {
		Pause:    api.JobPauseRequested,
		Cancel:   api.JobCancelRequested,
		Succeed:  api.JobSucceeded,
		Fail:     api.JobFailed,
		TimeOut:  api.JobTimedOut,
		Lose:     api.JobInterrupted,
		Hold:     api.JobPaused,
		FallBack: api.JobQueued,
		Repair:   api.JobQueued,
	},
	api.JobPauseRequested: {
		Cancel:  api.JobCancelRequested,
		Succeed: api.JobSucceeded,
		Fail:    api.JobFailed,
		TimeOut: api.JobTimedOut,
		Lose:    api.JobInterrupted,
		Hold:    api.JobPaused,
		Stop:    api.JobPaused,
	},
	api.JobCancelRequested: {
		Succeed: api.JobSucceeded,
		Fail:    api.JobCanceled,
		TimeOut: api.JobCanceled,
		Lose:    api.JobInterrupted,
		Hold:    api.JobCanceled,
		Stop:    api.JobCanceled,
	},
	api.JobPaused: {
		Pause:  api.JobPaused, // turns a timed pause into one that waits for a person
		Resume: api.JobQueued,
		Retry:  api.JobQueued,
		Cancel: api.JobCanceled,
	},
	api.JobSucceeded:   {Retry: api.JobQueued, Continue: api.JobQueued, Repair: api.JobQueued},
	api.JobCanceled:    {Retry: api.JobQueued, Continue: api.JobQueued},
	api.JobFailed:      {Resume: api.JobQueued, Retry: api.JobQueued, Continue: api.JobQueued},
	api.JobTimedOut:    {Resume: api.JobQueued, Retry: api.JobQueued, Continue: api.JobQueued},
	api.JobInterrupted: {Resume: api.JobQueued, Retry: api.JobQueued, Continue: api.JobQueued},
}

// Allows reports whether the trigger is legal in the job's present state.
func (j Job) Allows(trigger Trigger) bool {
	_, legal := transitions[j.State][trigger]
	return legal
}

// illegal explains a refused trigger, and offers what the state does allow.
func illegal(job Job, trigger Trigger) *api.Error {
	var advice string
	switch {
	case job.State == api.JobPauseRequested || job.State == api.JobCancelRequested:
		advice = "wait until it has stopped"
	case !job.State.Ended():
		advice = "wait for it, or pause or cancel it first"
	case job.Allows(Resume):
		advice = "resume it, retry it or send it a follow-up"
	default:
		advice = "retry it or send it a follow-up"
	}
	refusal := api.Errorf(api.CodeInvalidState, "cannot %s %s while it is %s; %s", trigger, job.ID, job.State, advice)
	refusal.JobID = job.ID
	return refusal
}
