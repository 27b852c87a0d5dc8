package api

import "time"

// Template is a reusable sequence of steps.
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

// TemplateStep describes one job of a workflow.
type TemplateStep struct {
	ID string `json:"id"`
	// Profile is the run's when empty.
	Profile   string    `json:"profile,omitempty"`
	Execution Execution `json:"execution"`
	// Approve pauses the run before this step, until it is resumed.
	Approve bool `json:"approve,omitempty"`
	// Prompt may hold {{input.KEY}}, {{steps.ID}} and {{run.diff}}.
	Prompt         string `json:"prompt,omitempty"`
	TimeoutSeconds int    `json:"timeout_seconds,omitempty"`
}

// SaveTemplate asks for a template to be created or replaced.
type SaveTemplate struct {
	Name   string `json:"name" maxLength:"100" doc:"Letters, digits, dots, hyphens and underscores."`
	Source string `json:"source" doc:"TOML or JSON with a list \"steps\", each with id, prompt, and optionally profile, execution, approve and timeout. Prompts may hold {{input.KEY}}, {{steps.ID}} and {{run.diff}}."`
	File   string `json:"file,omitempty" doc:"What to call the source in an error. Default: the name."`
}
