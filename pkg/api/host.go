package api

// HostClaim is a host conversation's authority over one attempt, with the work to do.
type HostClaim struct {
	JobID string `json:"job_id"`
	// Receipt goes with each later call about this attempt.
	Receipt string `json:"receipt"`
	Fence   int64  `json:"fence"`
	// Prompt is this turn's request. For a completion it holds the history, and the form that the answer must have.
	Prompt string      `json:"prompt"`
	Images []HostImage `json:"images,omitempty"`
	// FirstPrompt is what the job began with, if Prompt is a follow-up.
	FirstPrompt string `json:"first_prompt,omitempty"`
	// EarlierTurns are those before this one, oldest first. EarlierAttempts are the attempts
	// at this turn that did not finish it, and may have done part of the work.
	EarlierTurns    []HostTurn    `json:"earlier_turns,omitempty"`
	EarlierAttempts []HostAttempt `json:"earlier_attempts,omitempty"`
	// Workspace is where to work, if the job names a place.
	Workspace   string `json:"workspace,omitempty"`
	SecondsLeft int    `json:"seconds_left"`
}

// HostTurn is an earlier turn of a claimed job. A long text is cut, and ends in "…".
type HostTurn struct {
	Turn   int    `json:"turn"`
	Prompt string `json:"prompt"`
	// Answer is empty if the turn ended without one.
	Answer string `json:"answer,omitempty"`
}

// HostAttempt is how an earlier attempt ended, and what its host last reported doing.
type HostAttempt struct {
	State    JobState `json:"state"`
	Error    string   `json:"error,omitempty"`
	Progress string   `json:"progress,omitempty"`
}

// HostImage is a picture that belongs to a prompt.
type HostImage struct {
	MediaType string `json:"media_type"`
	// Data is in base64.
	Data string `json:"data"`
}

// HostStatus is where a claimed job stands after a host's call.
type HostStatus struct {
	JobID string   `json:"job_id"`
	State JobState `json:"state"`
	// Stop asks the host to stop working, and then to acknowledge that.
	Stop bool `json:"stop"`
}

// HostReceipt shows that a host holds a job's live attempt.
type HostReceipt struct {
	Receipt string `json:"receipt" doc:"The receipt of the claim."`
}

// HostProgress is a host's report of work under way.
type HostProgress struct {
	HostReceipt
	Text string `json:"text,omitempty" doc:"What you are doing. Leave it out to ask only whether to stop."`
}

// HostCompletion ends a host's attempt. It has either Text or Error.
type HostCompletion struct {
	HostReceipt
	Text  string `json:"text,omitempty" doc:"The answer, in the form that the prompt asks for."`
	Error string `json:"error,omitempty" doc:"Instead of an answer, why the job could not be done."`
}
