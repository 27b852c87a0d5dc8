package nodeproto

import "github.com/firefly-bridge/firefly/pkg/internal/config"

// Inventory lists the CLIs that a machine has under their usual names.
type Inventory struct {
	CLIs map[config.Provider]FoundCLI `json:"clis"`
}

// FoundCLI is a CLI that exists, whether or not it works.
type FoundCLI struct {
	Executable string `json:"executable"`
	// HasLogin reports that the CLI's sign-in file exists. It is never read.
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
}

// Installation is a CLI that is ready to be started.
type Installation struct {
	Executable string `json:"executable"`
	// Argv starts the CLI, its interpreter first if it needs one. Argv[0] is absolute.
	Argv []string `json:"argv"`
	// Version is the bare number, such as "0.169.0".
	Version string `json:"version"`

	// InferenceEnv is the whole environment of an inference worker. Codex gets an
	// empty HOME, and a CODEX_HOME that holds only a link to the user's sign-in.
	InferenceEnv []string `json:"inference_env"`
	// NeutralDir is an empty directory for inference workers to run in.
	NeutralDir string `json:"neutral_dir"`
	// ModelCatalog is Codex's bundled catalog with every native tool removed. If
	// it could not be made it is empty, and a warning says why.
	ModelCatalog string `json:"model_catalog,omitempty"`

	// AgentEnv is the whole environment of an agent worker or a setup command:
	// the user's HOME and PATH, the profile's env, and for Codex a private
	// CODEX_HOME that lasts, since sessions are resumed from it.
	AgentEnv []string `json:"agent_env"`

	// Fingerprint changes when the program, its sign-in file or the environment
	// does. A worker started under another fingerprint is out of date.
	Fingerprint string   `json:"fingerprint"`
	Warnings    []string `json:"warnings,omitempty"`
}
