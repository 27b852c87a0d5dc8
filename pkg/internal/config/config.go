// Package config reads the owner's config file. A Config that [Load] returns
// has been checked and has every default filled in; nothing changes it afterwards.
package config

import (
	"regexp"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// Config is the whole file.
type Config struct {
	Listen         []string `toml:"listen"`
	AllowedHosts   []string `toml:"allowed_hosts"`
	AllowedOrigins []string `toml:"allowed_origins"`
	DefaultProfile string   `toml:"default_profile"`
	// SubstituteModels lets the nearest model serve a vendor's name that no account has.
	SubstituteModels bool `toml:"substitute_models"`
	// EmbeddingsURL is the whole address to which requests for embeddings are passed on.
	EmbeddingsURL string `toml:"embeddings_url"`
	// Retention is how long ended work keeps its content. Zero means for good.
	Retention Duration           `toml:"retention"`
	Profiles  map[string]Profile `toml:"profiles"`
	Nodes     map[string]Node    `toml:"nodes"`
	Aliases   map[string]string  `toml:"aliases"`
	Limits    Limits             `toml:"limits"`
	Notify    []Receiver         `toml:"notify"`

	// Warnings describe the values that are probably mistakes, each with its line and key.
	Warnings []string
}

// The values of [Profile.Mode], [Profile.Stream], [Profile.MaxTokens] and [Profile.Record].
const (
	ModeNative       = "native"
	ModeEnvelope     = "envelope"
	StreamLive       = "live"
	StreamBuffered   = "buffered"
	StreamEager      = "eager"
	MaxTokensIgnore  = "ignore"
	MaxTokensEnforce = "enforce"
	RecordFull       = "full"
	RecordMetadata   = "metadata"
)

// Profile is one way to run a CLI.
type Profile struct {
	Provider Provider `toml:"provider"`
	Enabled  bool     `toml:"enabled"`
	// Executable is searched for when empty.
	Executable string `toml:"executable"`
	// Command is the program and the arguments of an [ACP] agent.
	Command []string `toml:"command"`
	// Model is the CLI's own default when empty.
	Model string `toml:"model"`
	// Concurrency bounds inference, and the agent jobs on each node, so neither starves the other.
	Concurrency int    `toml:"concurrency"`
	Mode        string `toml:"mode"`
	Stream      string `toml:"stream"`
	// MaxTokens says what becomes of a request's limit on its answer, under Firefly's own model names.
	MaxTokens string `toml:"max_tokens"`
	// Record says whether inference is stored with its content.
	Record string `toml:"record"`
	// Fallback takes this profile's inference while its provider is out of quota.
	Fallback string `toml:"fallback"`
	// JobFallback lists the profiles that may take over its agent jobs then.
	JobFallback []string `toml:"job_fallback"`
	// Reserve is how much of each usage window queued work leaves unused.
	Reserve Percent `toml:"reserve"`
	// AllowAPIBilling passes API keys on, and accepts a sign-in that is no subscription.
	AllowAPIBilling bool `toml:"allow_api_billing"`
	// AllowOverage keeps working on paid extra usage.
	AllowOverage bool `toml:"allow_overage"`

	// Bounds on each worker's cgroup. Zero means none.
	MemoryMax Size    `toml:"memory_max"`
	CPUQuota  Percent `toml:"cpu_quota"`
	TasksMax  int     `toml:"tasks_max"`

	// The rest concerns agent jobs.
	Env   map[string]string `toml:"env"`
	Setup []string          `toml:"setup"`
	// Nodes are where a job that names none may run. Empty means this machine.
	Nodes []string `toml:"nodes"`
	// WorkspaceRoots are the only trees that a job may name. Empty means any.
	WorkspaceRoots []string `toml:"workspace_roots"`
	// SharedWorkspace lets several jobs run in one directory at once.
	SharedWorkspace bool `toml:"shared_workspace"`
	// Bypass turns off the sandbox and every permission check.
	Bypass     bool                 `toml:"bypass"`
	Approvals  api.Approvals        `toml:"approvals"`
	MCPServers map[string]MCPServer `toml:"mcp_servers"`
	// Inherit names the parts of the user's and the project's own setup that a job gets.
	Inherit []string `toml:"inherit"`

	// Sandbox is the CLI's own, for the agent's commands. Network and Writable widen both it and a check's confinement.
	Sandbox       string   `toml:"sandbox"`
	Network       bool     `toml:"network"`
	Writable      []string `toml:"writable"`
	ConfineChecks bool     `toml:"confine_checks"`

	// Tools are what the agent may use without asking.
	Tools []string `toml:"tools"`

	// Claude only.
	Agents map[string]Subagent `toml:"agents"`
	// MaxTurns bounds the model calls for one message. Zero means no bound.
	MaxTurns int `toml:"max_turns"`
}

// Node has the settings of one machine.
type Node struct {
	// Slots bounds the agent jobs and commands of all profiles together. Zero leaves that to each profile's Concurrency.
	Slots int `toml:"slots"`
}

// NodeName matches what a node may be called.
var NodeName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,31}$`)

// Subagent is an agent that a Claude job may delegate to.
type Subagent struct {
	Description string   `toml:"description"`
	Prompt      string   `toml:"prompt"`
	Tools       []string `toml:"tools"`
	Model       string   `toml:"model"`
}

// Limits bound what callers and workers may use.
type Limits struct {
	RequestBody        Size     `toml:"request_body"`
	JSONDepth          int      `toml:"json_depth"`
	Messages           int      `toml:"messages"`
	Functions          int      `toml:"functions"`
	AttemptOutput      Size     `toml:"attempt_output"`
	WorkerLine         Size     `toml:"worker_line"`
	InferenceTimeout   Duration `toml:"inference_timeout"`
	AgentTimeout       Duration `toml:"agent_timeout"`
	CheckTimeout       Duration `toml:"check_timeout"`
	ApprovalTimeout    Duration `toml:"approval_timeout"`
	AgentSilence       Duration `toml:"agent_silence"`
	QueuedJobs         int      `toml:"queued_jobs"`
	RetainedEvents     int      `toml:"retained_events"`
	AutoResumes        int      `toml:"auto_resumes"`
	WorkflowSteps      int      `toml:"workflow_steps"`
	WorkflowItems      int      `toml:"workflow_items"`
	Schedules          int      `toml:"schedules"`
	CommandConcurrency int      `toml:"command_concurrency"`

	BusMessage     Size `toml:"bus_message"`
	BusBacklog     int  `toml:"bus_backlog"`
	DirectPerHour  int  `toml:"direct_per_hour"`
	InboxMessages  int  `toml:"inbox_messages"`
	OutboxMessages int  `toml:"outbox_messages"`
	SpoolFiles     int  `toml:"spool_files"`
	SpoolFile      Size `toml:"spool_file"`
	SpoolSize      Size `toml:"spool_size"`
	NodeSpools     int  `toml:"node_spools"`
	NodeArchives   int  `toml:"node_archives"`

	AgentProfiles   int `toml:"agent_profiles"`
	RetainedAgents  int `toml:"retained_agents"`
	ActiveTerminals int `toml:"active_terminals"`
	NodeTerminals   int `toml:"node_terminals"`
}

// Default is the configuration of a user who has no file.
func Default() Config {
	return Config{
		Listen:           []string{"127.0.0.1:8766"},
		SubstituteModels: true,
		Limits: Limits{
			RequestBody:        32 << 20,
			JSONDepth:          128,
			Messages:           10_000,
			Functions:          512,
			AttemptOutput:      256 << 20,
			WorkerLine:         64 << 20,
			InferenceTimeout:   Duration(10 * time.Minute),
			AgentTimeout:       Duration(2 * time.Hour),
			CheckTimeout:       Duration(30 * time.Minute),
			ApprovalTimeout:    Duration(12 * time.Hour),
			AgentSilence:       Duration(10 * time.Minute),
			QueuedJobs:         100_000,
			RetainedEvents:     10_000,
			AutoResumes:        3,
			WorkflowSteps:      32,
			WorkflowItems:      1000,
			Schedules:          256,
			CommandConcurrency: 4,

			BusMessage:      8 << 10,
			BusBacklog:      10_000,
			DirectPerHour:   40,
			InboxMessages:   256,
			OutboxMessages:  128,
			SpoolFiles:      1024,
			SpoolFile:       32 << 10,
			SpoolSize:       8 << 20,
			NodeSpools:      512,
			NodeArchives:    8192,
			AgentProfiles:   128,
			RetainedAgents:  512,
			ActiveTerminals: 16,
			NodeTerminals:   4,
		},
	}
}
