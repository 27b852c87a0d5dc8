package api

// The notifications about a running job's progress. Their subject is the job's ID.
const (
	// EventJobText carries a [JobText].
	EventJobText EventType = "job.text"
	// EventJobTool carries a [ToolCall]: when it starts, and again with its outcome.
	EventJobTool EventType = "job.tool"
	// EventJobDenial carries a [Denial].
	EventJobDenial EventType = "job.denial"
	// EventJobCompaction carries a [Compaction].
	EventJobCompaction EventType = "job.compaction"
	// EventJobNotice carries a [JobNotice].
	EventJobNotice EventType = "job.notice"
)

// JobText is one message that an agent wrote while it worked.
type JobText struct {
	Text string `json:"text"`
	// Truncated says that Text is only the beginning. The audit trail has it all.
	Truncated bool `json:"truncated,omitempty"`
}

// Compaction is a point at which the CLI summarised its session to make room.
type Compaction struct {
	// TokensBefore and TokensAfter are zero if the CLI does not report them.
	TokensBefore int64 `json:"tokens_before,omitempty"`
	TokensAfter  int64 `json:"tokens_after,omitempty"`
}

// JobNotice explains a wait or an oddity, such as the CLI retrying its provider.
type JobNotice struct {
	Message string `json:"message"`
}
