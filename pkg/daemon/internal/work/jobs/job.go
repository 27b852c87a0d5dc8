// Package jobs owns job state. One table lists the legal transitions, and one
// function applies them, committing the state, the event and the audit entry
// together. A job has at most one live attempt, and only the holder of that
// attempt's fence can write to it or record its outcome.
package jobs

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs/internal/db"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// Job is a job as it is stored. [Job.Summary] and [View] give its public form.
type Job struct {
	Seq       int64
	ID        string
	Name      string
	Group     string
	Principal string
	Execution api.Execution
	State     api.JobState
	Profile   string
	// Foreground work has a caller waiting, and is canceled when the last one leaves.
	Foreground bool
	Priority   Priority
	// AttemptID is set while the job is live. Fence counts its attempts.
	AttemptID string
	Fence     int64
	CreatedAt time.Time
	Detail
}

// Priority orders the queued jobs of one principal. The higher starts first.
type Priority int64

// The priorities.
const (
	PriorityNormal Priority = iota
	// PriorityLive is for work whose caller keeps a connection open.
	PriorityLive
	// PriorityExempt is for work that a person has let use its profile's reserve.
	PriorityExempt
)

// Detail is the part of a job that no query selects by. Its JSON form is stored.
type Detail struct {
	// Provider is whose CLI runs the job, and Account what its latest attempt was counted against.
	// Host work has neither.
	Provider config.Provider `json:"provider,omitempty"`
	Account  string          `json:"account,omitempty"`
	Model    string          `json:"model,omitempty"`
	Effort   string          `json:"effort,omitempty"`
	// Fallback is the profile that takes the job over if its account is out of quota.
	Fallback string              `json:"fallback,omitempty"`
	Node     string              `json:"node,omitempty"`
	Place    nodeproto.Workspace `json:"place,omitzero"`
	Change   *api.ChangeSize     `json:"change,omitempty"`
	// Fate has only the check for a step of a workflow, whose workspace is its run's.
	api.Fate
	Proof
	Oversight
	// Land is set once the job is to land.
	Land *api.LandOptions `json:"land,omitempty"`
	// Title is the subject of its commits, if that is not the prompt's first line.
	Title    string `json:"title,omitempty"`
	Workflow string `json:"workflow,omitempty"`
	// Choices are what a step's answer must be one of.
	Choices []string `json:"choices,omitempty"`
	Errand  Errand   `json:"errand,omitzero"`
	// Timeout bounds the time that one turn spends running.
	Timeout time.Duration `json:"timeout"`

	// Prompt is the first turn's, and Result the latest turn's.
	Prompt Text `json:"prompt,omitzero"`
	Result Text `json:"result,omitzero"`
	// Extras is the payload of what a submitter gave beside the prompt.
	Extras string `json:"extras,omitempty"`
	// Omitted is set if they are not stored, nor anything else of the job's content.
	Omitted api.Omission `json:"omitted,omitempty"`
	// Request is set if the job came from a model API.
	Request *APIRequest `json:"completion,omitempty"`

	SessionID string `json:"session_id,omitempty"`
	Turn      int    `json:"turn"`
	// Pending counts the follow-ups that wait for this turn to end.
	Pending int `json:"pending,omitempty"`
	// Steers are for the turn that is under way, and have yet to enter its session.
	Steers []Steer `json:"steers,omitempty"`
	// Continuing is set when an attempt at this turn has been cut off in this session.
	Continuing bool `json:"continuing,omitempty"`
	// Spent is how long ended attempts ran at this turn, and AwakeAtClaim is when the live one
	// began, moved on by each wait for an approval.
	Spent        time.Duration `json:"spent,omitempty"`
	AwakeAtClaim time.Duration `json:"awake_at_claim,omitempty"`
	// Unattended is how long the live attempt's worker had finished before the daemon learned of it.
	Unattended  time.Duration `json:"unattended,omitempty"`
	AutoResumes int           `json:"auto_resumes,omitempty"`

	// Budget bounds Usage, of which Metered is the live attempt's part.
	Budget  int64     `json:"budget,omitempty"`
	Metered api.Usage `json:"metered,omitzero"`
	// HandOvers are the job's moves between profiles, and MovedAtSeq is the audit entry of its last move between
	// nodes. Unbriefed is set from either kind of move until the new agent has answered.
	MovedAtSeq int64      `json:"moved_at_seq,omitempty"`
	HandOvers  []HandOver `json:"hand_overs,omitempty"`
	Unbriefed  bool       `json:"unbriefed,omitempty"`

	Error    *api.Error   `json:"error,omitempty"`
	Pause    *api.Pause   `json:"pause,omitempty"`
	Usage    api.Usage    `json:"usage,omitzero"`
	Denials  []api.Denial `json:"denials,omitempty"`
	Warnings []string     `json:"warnings,omitempty"`

	UpdatedAt time.Time `json:"updated_at"`
	QueuedAt  time.Time `json:"queued_at"`
	StartedAt time.Time `json:"started_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	// Worked sums the attempts that have ended.
	Worked time.Duration `json:"worked,omitempty"`
}

// Errand is what a job does that asks no model. With nothing set, the job only commits its
// workspace and runs its check, and answers with the commit.
type Errand struct {
	// Command is given the job's prompt as its input, and what it prints is the answer.
	Command api.Command `json:"command,omitzero"`
	// Merge and Drop name jobs that have worked in forks of the workspace. All these forks are removed.
	Merge []string `json:"merge,omitempty"`
	Drop  []string `json:"drop,omitempty"`
	// Share keeps the commit in the user's repository, which supplies every fork that is made from a mirror.
	Share bool `json:"share,omitempty"`
}

// APIRequest locates the request of a job that came from a model API.
type APIRequest struct {
	// Model is the name for the reply.
	Model string `json:"model"`
	// LimitsLength says that the request's max_tokens is applied.
	LimitsLength bool `json:"limits_length,omitempty"`
	// Settings and Echo are payloads, and History is a sequence of them.
	Settings string `json:"settings"`
	History  string `json:"history"`
	Echo     string `json:"echo,omitempty"`
	// Retained lets the caller fetch the completion again.
	Retained bool `json:"retained,omitempty"`
}

// Claim is an attempt's authority to write to its job.
type Claim struct {
	JobID     string
	AttemptID string
	Fence     int64
}

// Claim returns the authority of the job's live attempt.
func (j Job) Claim() Claim { return Claim{JobID: j.ID, AttemptID: j.AttemptID, Fence: j.Fence} }

// Settled reports whether the job will do nothing more until somebody asks.
func (j Job) Settled() bool {
	return j.State.Ended() && !j.IsLanding() || j.State == api.JobPaused && j.Pause.ResumeAt.IsZero() && j.Pause.Reason != api.PauseTakeOver
}

// Work is the job as its gates see it. The first release recorded no account.
func (j Job) Work() gates.Scope {
	return gates.Work(cmp.Or(j.Account, string(j.Provider)), j.Profile, j.Model)
}

// leaveCaller is for a job that goes on with nobody waiting for it.
func (j *Job) leaveCaller() { j.Foreground, j.Priority = false, PriorityNormal }

func fromRow(row db.Job) (Job, error) {
	job := Job{
		Seq:        row.Seq,
		ID:         row.ID,
		Name:       row.Name,
		Group:      row.GroupName,
		Principal:  row.Principal,
		Execution:  api.Execution(row.Execution),
		State:      api.JobState(row.State),
		Profile:    row.Profile,
		Foreground: row.Foreground != 0,
		Priority:   Priority(row.Priority),
		AttemptID:  row.AttemptID,
		Fence:      row.Fence,
		CreatedAt:  store.Time(row.CreatedAt),
	}
	if err := json.Unmarshal([]byte(row.Detail), &job.Detail); err != nil {
		return Job{}, fmt.Errorf("decode the job %s: %w", row.ID, err)
	}
	return job, nil
}

func fromRows(rows []db.Job, err error) ([]Job, error) {
	if err != nil {
		return nil, err
	}
	jobs := make([]Job, len(rows))
	for i, row := range rows {
		if jobs[i], err = fromRow(row); err != nil {
			return nil, err
		}
	}
	return jobs, nil
}

// optional is for a query that may well find no job.
func optional(row db.Job, err error) (job Job, found bool, _ error) {
	if errors.Is(err, sql.ErrNoRows) {
		return Job{}, false, nil
	} else if err != nil {
		return Job{}, false, err
	}
	job, err = fromRow(row)
	return job, err == nil, err
}
