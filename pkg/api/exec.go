package api

// Exec asks for a command to be run in a job's workspace.
type Exec struct {
	Command Command `json:"command" doc:"A program and its arguments, or a string for sh -c."`
	Stdin   bool    `json:"stdin,omitempty" doc:"Keep the command's standard input open, for POST /execs/{id}/input. Default: it has none."`
}

// ExecEvent is one line of the answer to an [Exec]. The first has the ID, and the last the Exit or
// an Error. One with nothing in it only shows that the connection is alive.
type ExecEvent struct {
	ID     string    `json:"id,omitempty"`
	Stdout []byte    `json:"stdout,omitempty"`
	Stderr []byte    `json:"stderr,omitempty"`
	Exit   *ExecExit `json:"exit,omitempty"`
	Error  *Error    `json:"error,omitempty"`
}

// ExecExit is how a command ended.
type ExecExit struct {
	// Status is as a shell gives it, so after a signal it is 128 and the signal's number.
	Status int `json:"status"`
	// Signal is a name such as "SIGKILL".
	Signal string `json:"signal,omitempty"`
}

// ExecInput is a piece of a command's standard input.
type ExecInput struct {
	Data  []byte `json:"data,omitempty" doc:"The bytes, in base64."`
	Close bool   `json:"close,omitempty" doc:"End standard input after them."`
}
