package api

import "time"

// Adapter says which runtime an agent's command is, and so how messages can reach it.
type Adapter string

// The adapters. A generic agent is any command, and has only its inbox.
const (
	AdapterGeneric Adapter = "generic"
	AdapterCodex   Adapter = "codex"
	AdapterOMP     Adapter = "omp"
	AdapterClaude  Adapter = "claude"
	// These two tell the agent of its inbox, and have no direct delivery.
	AdapterGemini   Adapter = "gemini"
	AdapterOpenCode Adapter = "opencode"
)

// Adapters lists every adapter.
func Adapters() []Adapter {
	return []Adapter{AdapterGeneric, AdapterCodex, AdapterOMP, AdapterClaude, AdapterGemini, AdapterOpenCode}
}

// AddAgentProfile registers a command that is already installed on a node.
type AddAgentProfile struct {
	Name         string   `json:"name" maxLength:"100" doc:"A name that can stand for the profile's ID."`
	Node         string   `json:"node,omitempty" doc:"Default: local."`
	Adapter      Adapter  `json:"adapter" enum:"generic,codex,omp,claude,gemini,opencode" doc:"What the command is. A generic one has only its inbox."`
	Workspace    string   `json:"workspace" doc:"Absolute path of a directory on the node."`
	Argv         []string `json:"argv" nullable:"false" doc:"The absolute path of the executable, and its arguments. No shell sees them."`
	TrackUpdates bool     `json:"track_updates,omitempty" doc:"Register a changed version at launch, instead of refusing it."`
	SSHAgent     bool     `json:"ssh_agent,omitempty" doc:"Give its agents SSH_AUTH_SOCK, so that they can use the keys in the user's ssh-agent."`
}

// AgentProfile is a registered command. It never changes: another version of the
// command is another profile, which takes over the name.
type AgentProfile struct {
	ID string `json:"id"`
	AddAgentProfile
	// Account is the user name under which the command runs.
	Account string `json:"account"`
	// Version is what the runtime reports, or for a generic command a digest of its executable.
	Version string `json:"version"`
	// ReplacedBy is the profile that was registered from this one, which can no longer be launched.
	ReplacedBy string    `json:"replaced_by,omitempty"`
	CreatedAt  time.Time `json:"created_at"`
}

// AgentPreview is what a launch would start, as the node has it now.
type AgentPreview struct {
	Profile AgentProfile `json:"profile"`
	// Executable is the file that the first argument leads to.
	Executable string `json:"executable"`
	Account    string `json:"account"`
	Version    string `json:"version"`
	// Delivery is direct if the agent can be woken by a message. DeliveryNote says why not, or that it is untested.
	Delivery     DeliveryMethod `json:"delivery"`
	DeliveryNote string         `json:"delivery_note,omitempty"`
	// Error says why a launch would be refused, such as for a changed version.
	Error *Error `json:"error,omitempty"`
}

// LaunchAgent asks for an agent to be started in a terminal of its own.
type LaunchAgent struct {
	Profile  string       `json:"profile" doc:"The ID or name of an agent profile."`
	Run      string       `json:"run" doc:"The ID or name of the bus run to join."`
	Name     string       `json:"name,omitempty" maxLength:"100" doc:"What its peers call it. Default: the profile's name, numbered if that is taken."`
	Prompt   string       `json:"prompt,omitempty" doc:"The first task. A generic agent takes none."`
	Worktree bool         `json:"worktree,omitempty" doc:"Work in a new git worktree of the profile's workspace, on a branch firefly/NAME."`
	Version  string       `json:"version,omitempty" doc:"The version that was previewed. If the node now has another, nothing is launched."`
	Land     *LandOptions `json:"land,omitempty" doc:"Land the worktree once the agent has exited by itself, with status 0."`
	AuthSock string       `json:"auth_sock,omitempty" doc:"The caller's SSH_AUTH_SOCK, for a local profile with ssh_agent. Only the control socket may give it."`
}

// CLIPlace names a CLI that Firefly has found, and where it is to work.
type CLIPlace struct {
	CLI       string `query:"cli" json:"cli" doc:"The CLI's usual name, such as codex or claude."`
	Workspace string `query:"workspace" json:"workspace" doc:"Absolute path of a directory on the node."`
	Node      string `query:"node" json:"node,omitempty" doc:"Default: local."`
}

// LaunchCLI asks for an agent that has no agent profile. It joins the run [DefaultRun].
type LaunchCLI struct {
	CLIPlace
	Name     string       `json:"name,omitempty" maxLength:"100" doc:"What its peers call it. Default: the CLI's name, numbered if that is taken."`
	Prompt   string       `json:"prompt,omitempty" doc:"The first task."`
	Worktree bool         `json:"worktree,omitempty" doc:"Work in a new git worktree of the workspace, on a branch firefly/NAME."`
	Version  string       `json:"version,omitempty" doc:"The version that was previewed. If the node now has another, nothing is launched."`
	Land     *LandOptions `json:"land,omitempty" doc:"Land the worktree once the agent has exited by itself, with status 0."`
}

// DefaultRun is the name of the run that a [LaunchCLI] joins, and creates if need be. While
// that run is closed, the name is numbered.
const DefaultRun = "default"

// AgentState is where an agent stands.
type AgentState string

// The states of an agent.
const (
	AgentLaunching AgentState = "launching"
	AgentRunning   AgentState = "running"
	// AgentExited means that it ended by itself, or was lost with its machine.
	AgentExited  AgentState = "exited"
	AgentStopped AgentState = "stopped"
	// AgentUnknown means that its launch was cut off. It may be running.
	AgentUnknown AgentState = "unknown"
)

// AgentStates lists every state.
func AgentStates() []AgentState {
	return []AgentState{AgentLaunching, AgentRunning, AgentExited, AgentStopped, AgentUnknown}
}

// Ended reports whether an agent in this state is known to have no process.
func (s AgentState) Ended() bool { return s == AgentExited || s == AgentStopped }

// Activity is what an agent's runtime says that it is doing. One that asks at start-up whether to trust its folder needs input.
type Activity string

// The activities. An agent that gives no signal, or is not running, is unknown.
const (
	ActivityWorking    Activity = "working"
	ActivityIdle       Activity = "idle"
	ActivityNeedsInput Activity = "needs-input"
	ActivityUnknown    Activity = "unknown"
)

// DirectState says whether direct messages reach an agent.
type DirectState string

// The states of direct delivery. While it is starting or suspended, messages wait.
const (
	DirectStarting    DirectState = "starting"
	DirectReady       DirectState = "ready"
	DirectSuspended   DirectState = "suspended"
	DirectUnavailable DirectState = "unavailable"
)

// DirectDelivery describes direct delivery to one agent.
type DirectDelivery struct {
	State  DirectState `json:"state"`
	Reason string      `json:"reason,omitempty"`
	// Untested is set for a version of the runtime that Firefly's tests do not cover.
	Untested bool `json:"untested,omitempty"`
	// SessionID is the session that messages go to. ObservedSessionID is another that the runtime has switched to.
	SessionID         string `json:"session_id,omitempty"`
	ObservedSessionID string `json:"observed_session_id,omitempty"`
}

// RebindAgent confirms the session that an agent's direct messages are to go to.
type RebindAgent struct {
	SessionID string `json:"session_id" minLength:"1" doc:"The agent's direct.observed_session_id. If the agent has changed session again, the request is refused."`
}

// Agent is one launch of a profile or of a CLI.
type Agent struct {
	ID    string     `json:"id"`
	Name  string     `json:"name"`
	State AgentState `json:"state"`
	// Profile and Run are IDs. An agent from a [LaunchCLI] has no Profile, and its ProfileName is the CLI's.
	Profile     string `json:"profile"`
	ProfileName string `json:"profile_name"`
	Run         string `json:"run"`
	RunName     string `json:"run_name"`
	Node        string `json:"node"`
	// LastSeen is set for an agent that had not ended when its node was lost. State is then as of that time.
	LastSeen time.Time `json:"last_seen,omitzero"`
	// StopRequested is set from a stop until the agent's node has carried it out.
	StopRequested bool    `json:"stop_requested,omitempty"`
	Adapter       Adapter `json:"adapter"`
	Version       string  `json:"version"`
	Workspace     string  `json:"workspace"`
	// Project is the checkout that the workspace belongs to.
	Project string `json:"project,omitempty"`
	Branch  string `json:"branch,omitempty"`
	Fate
	TerminalID string          `json:"terminal_id"`
	Activity   Activity        `json:"activity"`
	Direct     *DirectDelivery `json:"direct,omitempty"`
	Grant      Grant           `json:"grant"`
	Mailbox    Mailbox         `json:"mailbox"`
	// Exit is set once the agent has ended, unless it never started.
	Exit *AgentExit `json:"exit,omitempty"`
	// Crashed is set for an exited agent that failed, was killed or was lost. A stop, Ctrl-C and status 0 are no crash.
	Crashed bool `json:"crashed,omitempty"`
	// Error says why the agent did not start, or why its state is unknown.
	Error     *Error    `json:"error,omitempty"`
	Warnings  []string  `json:"warnings,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
}

// AgentRef names an agent.
type AgentRef struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// Grant is the authority under which an agent's messages are published.
type Grant struct {
	// Principal is the ID of the token that launched the agent, or "owner".
	Principal string `json:"principal"`
	// Lapsed says why the agent's messages now stay on its node, if they do.
	Lapsed string `json:"lapsed,omitempty"`
}

// AgentExit is how an agent ended.
type AgentExit struct {
	// Cause is "exited", "stopped", "out_of_memory" or "lost".
	Cause string `json:"cause"`
	// Code is the exit status, or -1 after a signal or when it is unknown.
	Code   int    `json:"code"`
	Signal string `json:"signal,omitempty"`
	// Screen is what the terminal last showed. Lists leave it out, and it needs the scope terminals:execute.
	Screen string `json:"screen,omitempty"`
}

// AgentFilter selects agents. They are listed newest first.
type AgentFilter struct {
	Run   string     `query:"run" json:"run,omitempty" doc:"Only the agents of this bus run."`
	State AgentState `query:"state" json:"state,omitempty" enum:"launching,running,exited,stopped,unknown" doc:"Only agents in this state."`
	Page
}

// The notifications about agents. Their subject is the ID of what changed.
const (
	// EventAgentState carries an [AgentChange].
	EventAgentState EventType = "agent.state"
	// EventAgentProfile tells of a profile that was added, replaced or removed, and carries nothing.
	EventAgentProfile EventType = "agent.profile"
)

// AgentChange is how an agent stands after a change.
type AgentChange struct {
	State    AgentState  `json:"state"`
	Activity Activity    `json:"activity"`
	Direct   DirectState `json:"direct,omitempty"`
	Run      string      `json:"run"`
	Crashed  bool        `json:"crashed,omitempty"`
}
