package api

import "time"

// Template is a reusable graph of steps.
type Template struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// BuiltIn marks a template that comes with Firefly.
	BuiltIn bool `json:"built_in,omitempty"`
	// Inputs are the keys that a run must be given.
	Inputs []string       `json:"inputs" nullable:"false"`
	Steps  []TemplateStep `json:"steps" nullable:"false"`
	// Source is the TOML or JSON that was saved. Lists leave it out, and the prompts too.
	Source    string    `json:"source,omitempty"`
	UpdatedAt time.Time `json:"updated_at,omitzero"`
}

// TemplateStep describes one step of a workflow.
type TemplateStep struct {
	ID string `json:"id"`
	// Profile is the run's when empty.
	Profile   string    `json:"profile,omitempty"`
	Execution Execution `json:"execution"`
	// Approve pauses the run before this step, until it is resumed.
	Approve bool `json:"approve,omitempty"`
	// Prompt may hold {{input.KEY}}, {{steps.ID}}, {{last.ID}}, {{each.item}} and {{run.diff}}.
	Prompt string `json:"prompt,omitempty"`
	// Run is a command in place of a prompt. Stdin is its input, and may hold what a prompt may.
	Run            Command `json:"run,omitzero"`
	Stdin          string  `json:"stdin,omitempty"`
	TimeoutSeconds int     `json:"timeout_seconds,omitempty"`
	Model          string  `json:"model,omitempty"`
	Effort         string  `json:"effort,omitempty"`
	Check          Command `json:"check,omitzero"`
	// RunCheck holds the step to the check of its run, or else of its project.
	RunCheck bool      `json:"run_check,omitempty"`
	Repairs  *int      `json:"repairs,omitempty"`
	Protect  *[]string `json:"protect,omitempty"`
	// Flow is nil for a step that runs once, after the step before it.
	Flow *StepFlow `json:"flow,omitempty"`
}

// StepFlow says when a step runs, how often, and what it may answer.
type StepFlow struct {
	// Needs are the earlier steps that it waits for.
	Needs []string `json:"needs" nullable:"false"`
	// When holds the values that "input.KEY" and "steps.ID" must have, or else the step is skipped.
	When    map[string]string `json:"when,omitempty"`
	Choices []string          `json:"choices,omitempty"`
	// The step runs for each item of Each, or for each line of the "input.KEY" or "steps.ID" that EachOf names.
	Each   []string `json:"each,omitempty"`
	EachOf string   `json:"each_of,omitempty"`
	Fork   Fork     `json:"fork,omitempty"`
	// Pick is the step whose forks this one judges.
	Pick     string  `json:"pick,omitempty"`
	Repeat   *Repeat `json:"repeat,omitempty"`
	Optional bool    `json:"optional,omitempty"`
}

// Fork says what becomes of the worktrees that a step, or its items, have worked in.
type Fork string

// The fates of a fork.
const (
	ForkMerge   Fork = "merge"
	ForkDiscard Fork = "discard"
	ForkPick    Fork = "pick"
)

// Repeat runs the steps from From to its own step again, until that answers Until, for at most Max rounds.
type Repeat struct {
	From  string `json:"from"`
	Until string `json:"until"`
	Max   int    `json:"max"`
}

// SaveTemplate asks for a template to be created or replaced.
type SaveTemplate struct {
	Name   string `json:"name" maxLength:"100" doc:"Letters, digits, dots, hyphens and underscores."`
	Source string `json:"source" doc:"TOML or JSON with a list \"steps\", each with an id, and a prompt or a command to run. Prompts may hold {{input.KEY}}, {{steps.ID}} and {{run.diff}}. The built-in templates show the other keys."`
	File   string `json:"file,omitempty" doc:"What to call the source in an error. Default: the name."`
}
