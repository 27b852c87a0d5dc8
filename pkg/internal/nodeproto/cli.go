package nodeproto

import (
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// TokenPrefix begins each of Firefly's tokens, by which a node keeps them from its workers.
const TokenPrefix = "ffly_"

// Inventory lists the CLIs that a machine has under their usual names.
type Inventory struct {
	CLIs map[config.Provider]FoundCLI `json:"clis"`
}

// FoundCLI is a CLI that exists, whether or not it works.
type FoundCLI struct {
	Executable string `json:"executable"`
	// HasLogin reports that the CLI's sign-in file exists, or its variable is set. The file is never read.
	HasLogin bool `json:"has_login"`
}

// CLISpec is the part of a profile that decides how its CLI is started.
type CLISpec struct {
	Profile  string          `json:"profile"`
	Provider config.Provider `json:"provider"`
	// Executable is an absolute path, a name to search for, or empty for the usual name.
	Executable      string `json:"executable,omitempty"`
	AllowAPIBilling bool   `json:"allow_api_billing,omitempty"`
	// AgentEnv is added to the environment of agent jobs.
	AgentEnv map[string]string `json:"agent_env,omitempty"`
	// OwnURLs are where Firefly listens. A worker that was pointed there would call itself.
	OwnURLs []string `json:"own_urls,omitempty"`

	// Starting says that a process of the CLI is about to start, so that its sign-in is to be
	// renewed now, by one process at a time.
	Starting bool `json:"starting,omitempty"`
	// TrySandbox asks for [Installation.SandboxError].
	TrySandbox bool `json:"try_sandbox,omitempty"`
}

// Installation is a CLI that is ready to be started.
type Installation struct {
	Executable string `json:"executable"`
	// Argv starts the CLI, its interpreter first if it needs one. Argv[0] is absolute.
	Argv []string `json:"argv"`
	// Version is the bare number, such as "0.177.3".
	Version string `json:"version"`

	// InferenceEnv is the whole environment of an inference worker. Codex gets an
	// empty HOME, and a CODEX_HOME that holds only a link to the user's sign-in.
	InferenceEnv []string `json:"inference_env"`
	// NeutralDir is an empty directory for inference workers to run in.
	NeutralDir string `json:"neutral_dir"`
	// ModelCatalog is the catalog of the account's Codex models with every native tool removed. If
	// it could not be made it is empty, and a warning says why.
	ModelCatalog string `json:"model_catalog,omitempty"`
	// ContextWindows has the size in tokens of each model in it.
	ContextWindows map[string]int `json:"context_windows,omitempty"`

	// Secrets are what an agent's sandbox must not read: the sign-ins, and Firefly's sockets and records.
	Secrets []string `json:"secrets,omitempty"`
	// AgentEnv is the whole environment of an agent worker or a setup command:
	// the user's HOME and PATH, the profile's env, and for Codex a private
	// CODEX_HOME that lasts, since sessions are resumed from it.
	AgentEnv []string `json:"agent_env"`

	// SignInAdvice is set if the user has a way of signing in that workers do not get. It names a way that they do.
	SignInAdvice string `json:"sign_in_advice,omitempty"`
	// SignInError, Billing and Model are what the CLI's files say, for a CLI that is not asked before a job.
	SignInError *api.Error `json:"sign_in_error,omitempty"`
	Billing     string     `json:"billing,omitempty"`
	Model       string     `json:"model,omitempty"`
	// SandboxError says why the CLI's sandbox cannot start.
	SandboxError *api.Error `json:"sandbox_error,omitempty"`

	// Fingerprint changes when the program, its sign-in file or the environment
	// does. A worker started under another fingerprint is out of date.
	Fingerprint string   `json:"fingerprint"`
	Warnings    []string `json:"warnings,omitempty"`
}

// DeleteSessionsRequest names sessions that a profile's CLI ran for jobs.
type DeleteSessionsRequest struct {
	CLI      CLISpec   `json:"cli"`
	Sessions []Session `json:"sessions"`
}

// Session is a CLI's own record of a job.
type Session struct {
	ID string `json:"id"`
	// EndedAt is when the job ended. A session that was written to later has been resumed
	// by the user, and is kept.
	EndedAt time.Time `json:"ended_at"`
}
