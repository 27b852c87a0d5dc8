package api

import (
	"encoding/json"
	"time"
)

// Place says where agent work runs. The zero value is a private folder.
type Place struct {
	Workspace   string `json:"workspace,omitempty" doc:"Absolute path of the directory to work in. Default: a private folder."`
	Worktree    bool   `json:"worktree,omitempty" doc:"Work in a new git worktree of the workspace, on a branch firefly/NAME."`
	Base        string `json:"base,omitempty" doc:"The git revision that the worktree starts from. Default: HEAD at submission."`
	Node        string `json:"node,omitempty" doc:"The machine to run on. Default: one of the profile's nodes, or else local."`
	Branch      string `json:"branch,omitempty" doc:"The branch that the worktree starts from and lands on. Default: the one that is checked out."`
	From        string `json:"from,omitempty" doc:"With a node: a directory in a git checkout on this machine. A worktree with no workspace is made from its code, which is sent to the node. With a workspace, Firefly warns if the two start from different commits."`
	WaitForNode bool   `json:"wait_for_node,omitempty" doc:"Queue the work even if its node is not connected. A workspace on that node cannot be named then."`
}

// SubmitJob asks for a new job. Only Prompt is required.
type SubmitJob struct {
	Prompt    string    `json:"prompt" doc:"What to do."`
	Profile   string    `json:"profile,omitempty" doc:"The profile to run on. Default: the default profile."`
	Name      string    `json:"name,omitempty" maxLength:"100" doc:"A name that can stand for the job's ID."`
	Execution Execution `json:"execution,omitempty" enum:"agent,inference,host" doc:"Who does the work. Default: agent."`
	Place
	TimeoutSeconds int    `json:"timeout_seconds,omitempty" minimum:"0" maximum:"31536000" doc:"Longest time that a turn may spend running."`
	Group          string `json:"group,omitempty" maxLength:"100" doc:"A label that several jobs share."`
	Title          string `json:"title,omitempty" maxLength:"1000" doc:"The subject of the job's commits. Default: the prompt's first line."`
	Checking
	Land *LandOptions `json:"land,omitempty" doc:"Land the worktree on the branch that it was submitted from, once the job has succeeded."`

	Approvals Approvals        `json:"approvals,omitempty" enum:"deny,ask" doc:"Whether an action that the profile does not allow is denied, or waits for a person. Default: the profile's."`
	Model     string           `json:"model,omitempty" doc:"The provider's name for a model. Default: the profile's."`
	Effort    string           `json:"effort,omitempty" enum:"none,minimal,low,medium,high,xhigh,max" doc:"How much the model reasons. It uses the nearest that it has."`
	Images    *[][]byte        `json:"images,omitempty" doc:"PNG, JPEG, GIF or WebP files in base64, which go with the prompt."`
	Schema    *json.RawMessage `json:"schema,omitempty" doc:"A JSON Schema. Each turn's result is then JSON that has been checked against it."`
	Budget    int64            `json:"budget,omitempty" minimum:"0" doc:"Pause the job once it has used so many tokens."`
}

// Efforts lists the values of [SubmitJob.Effort], from least to most.
func Efforts() []string { return []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"} }

// SendJobMessage is a follow-up to a job.
type SendJobMessage struct {
	Prompt  string `json:"prompt" doc:"The next turn's request."`
	Now     bool   `json:"now,omitempty" doc:"Reach an agent that is at work after its running tool, rather than after its turn."`
	Profile string `json:"profile,omitempty" doc:"First hand the job, which must not be running, over to this profile."`
}

// ResumeJob says how a job is to go on.
type ResumeJob struct {
	Budget int64 `json:"budget,omitempty" minimum:"0" doc:"The job's new budget in tokens, which includes what it has used."`
}

// RetryJob says where a job is to run again.
type RetryJob struct {
	Profile string `json:"profile,omitempty" doc:"Hand the job over to this profile, in the same workspace."`
	Node    string `json:"node,omitempty" doc:"Move the job to this node, with its worktree's commits."`
}

// JobFilter selects jobs. They are listed newest first.
type JobFilter struct {
	State  JobState  `query:"state" json:"state,omitempty" enum:"queued,running,pause_requested,paused,cancel_requested,succeeded,failed,timed_out,canceled,interrupted" doc:"Only jobs in this state."`
	Since  time.Time `query:"since" json:"since,omitzero" doc:"Only jobs created at this time or later."`
	All    bool      `query:"all" json:"all,omitempty" doc:"Include inference, which is left out by default."`
	Search string    `query:"search" json:"search,omitempty" doc:"Only jobs whose ID, name or prompt's beginning has this text, in any letter case. A page may be short, or empty, and still have a next one."`
	Text   string    `query:"text" json:"text,omitempty" maxLength:"1000" doc:"Only jobs with these words in a row in a prompt, an answer or a tool's output."`
	Group  string    `query:"group" json:"group,omitempty" doc:"Only jobs of this group."`
	Node   string    `query:"node" json:"node,omitempty" doc:"Only agent jobs and commands on this node."`
	Page
}

// BridgeOptions is the optional "bridge" member of a completion request.
type BridgeOptions struct {
	Execution Execution `json:"execution,omitempty"`
	// Background answers at once with the job, which outlives the request.
	Background bool `json:"background,omitempty"`
	// Stream is "live", "buffered" or "eager". The default is the profile's.
	Stream    string `json:"stream,omitempty"`
	Workspace string `json:"workspace,omitempty"`
}
