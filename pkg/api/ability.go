package api

// Ability is something that not every provider can do.
type Ability string

// The abilities.
const (
	// CanServeModels is serving the model APIs, and jobs of inference.
	CanServeModels Ability = "model_api"
	// CanSteer is taking a message during a turn. Without it, the message becomes the next turn.
	CanSteer Ability = "steering"
	// CanTakeOver is opening a job's session for a person.
	CanTakeOver Ability = "take_over"
	// CanInherit is using the user's skills, hooks and rules in a job.
	CanInherit Ability = "inherit"
	// CanExplainDenials is telling the model why a person denied its request.
	CanExplainDenials Ability = "denial_reasons"
	// CanSetEffort is using a job's reasoning effort, where its model has one.
	CanSetEffort Ability = "effort"
	// CanReportExitCodes is saying how a command ended.
	CanReportExitCodes Ability = "exit_codes"
	// CanReportUsage is counting the tokens of every model call in a turn.
	CanReportUsage Ability = "full_usage"
	// CanReportWindows is saying how much of the quota is left.
	CanReportWindows Ability = "usage_windows"
)
