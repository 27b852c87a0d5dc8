// Package driver says how a CLI is led through one turn of an agent job.
//
// A driver is a pure state machine: it reads no clock, file or socket, and the
// same state and line always give the same step. Its state can therefore commit
// together with the offset of the last line that it saw, and a later daemon
// carries on from exactly there.
package driver

import (
	"encoding/json"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// Driver leads one CLI process through one turn. It is not safe for concurrent use.
type Driver interface {
	// Command returns what follows the CLI's executable, and additions to its environment.
	Command() (args, env []string)
	// Start opens the conversation.
	Start(step *Step)
	// Line takes one line of output. Lines after the outcome are still observed.
	Line(step *Step, line []byte)
	// Stop asks the CLI to end the turn and keep its session. Asking again does nothing.
	Stop(step *Step)
	// Decide answers a [Request]. One that is no longer open gets no answer.
	Decide(step *Step, key string, decision Decision)
	// Steer passes a message to the turn, once the CLI can take it. Passing it again does nothing.
	Steer(step *Step, message Message)
	// Outcome returns what is known of the turn so far.
	Outcome() Outcome
	// State points to all that the driver remembers, to be saved and restored as JSON.
	State() any
}

// Interactive is a driver whose sessions a person can take over.
type Interactive interface {
	// Interface is Command for opening the task's session in the CLI's own interface.
	Interface() (args, env []string)
}

// Enclosed is the driver of a CLI that Firefly confines.
type Enclosed interface {
	Enclosure() nodeproto.Enclosure
}

// Taciturn is the driver of a CLI that may wait for hours without a word.
type Taciturn interface {
	// OwesOutput is false while a long silence is in order: during a command, or while a person is asked.
	OwesOutput() bool
}

// Task is what a driver is to do. It is fixed when the worker starts, so a
// reload of the config does not change a turn that is under way.
type Task struct {
	// Prompt is stored with the job, and not a second time with the task.
	Prompt string            `json:"-"`
	Images []inference.Image `json:"-"`
	// Briefing comes before the prompt for an agent that takes a job over from another.
	Briefing string `json:"briefing,omitempty"`
	// Schema is what the answer must conform to, and StrictSchema its form for OpenAI's strict mode, if it has one.
	Schema       json.RawMessage `json:"schema,omitempty"`
	StrictSchema json.RawMessage `json:"strict_schema,omitempty"`
	Effort       string          `json:"effort,omitempty"`
	// Asks has what is not allowed wait for a [Decision], rather than be denied.
	Asks bool `json:"asks,omitempty"`
	// Session is the one to resume. Empty starts a new one.
	Session string `json:"session,omitempty"`
	Dir     string `json:"dir"`
	// Secret is random, for a CLI that must have a password.
	Secret string `json:"-"`
	// Rules is the text of the workspace's AGENTS.md or CLAUDE.md.
	Rules string `json:"rules,omitempty"`
	// SignInAdvice is what to say if the CLI turns out to be signed out, where the usual advice would not help.
	SignInAdvice string `json:"sign_in_advice,omitempty"`
	// HTTPSOnly says that WebSockets are blocked on the machine.
	HTTPSOnly bool `json:"https_only,omitempty"`

	// GitDir is the repository's common folder, which a sandbox must not write at large, and Secrets are what it must not read.
	GitDir  string   `json:"git_dir,omitempty"`
	Secrets []string `json:"secrets,omitempty"`

	// Inherited is what the job gets of the user's and the project's own setup. Their servers are among MCPServers.
	Inherited nodeproto.OwnSetup `json:"inherited,omitzero"`

	// Profile names the profile, whose keys the remaining fields are.
	Profile         string                      `json:"profile"`
	Provider        config.Provider             `json:"provider"`
	Command         []string                    `json:"command,omitempty"`
	Model           string                      `json:"model,omitempty"`
	AllowAPIBilling bool                        `json:"allow_api_billing,omitempty"`
	AllowOverage    bool                        `json:"allow_overage,omitempty"`
	Bypass          bool                        `json:"bypass,omitempty"`
	MCPServers      map[string]config.MCPServer `json:"mcp_servers,omitempty"`
	Sandbox         string                      `json:"sandbox,omitempty"`
	Network         bool                        `json:"network,omitempty"`
	Writable        []string                    `json:"writable,omitempty"`
	Tools           []string                    `json:"tools,omitempty"`
	Agents          map[string]config.Subagent  `json:"agents,omitempty"`
	MaxTurns        int                         `json:"max_turns,omitempty"`
}

// Key returns the full name of one of the profile's config keys.
func (t Task) Key(option string) string { return "profiles." + t.Profile + "." + option }

// LiftInherited says how to set the profile so that no inherited rule stands in the way.
func (t Task) LiftInherited() string { return t.Key("inherit") + ` without "permissions"` }

// Instructions returns the workspace's rules as an addition to a system prompt.
func (t Task) Instructions() string {
	if t.Rules == "" {
		return ""
	}
	return "\n\n# Project instructions\n\nThese come from the AGENTS.md or CLAUDE.md of " + t.Dir + ". Follow them.\n\n" + t.Rules
}

// Outcome is how a turn went.
type Outcome struct {
	// Done is set once the CLI has nothing more to do.
	Done bool `json:"done,omitempty"`
	// Stopped says that the turn ended early because it was asked to.
	Stopped bool       `json:"stopped,omitempty"`
	Error   *api.Error `json:"error,omitempty"`
	// RetryAfter is the wait that came with the error, from a CLI that names no time.
	RetryAfter time.Duration `json:"retry_after,omitempty"`
	// Text is the agent's last message.
	Text  string    `json:"text,omitempty"`
	Usage api.Usage `json:"usage,omitzero"`
}
