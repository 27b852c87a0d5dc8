package config

import (
	"regexp"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// Provider names a supported CLI. But for [ACP], it is also the name of the CLI's program, and of a
// profile that needs no table.
type Provider string

// The providers. Code that handles a profile asks [Provider.Describe] or a map of drivers,
// and never compares these.
const (
	Codex    Provider = "codex"
	Claude   Provider = "claude"
	Gemini   Provider = "gemini"
	OpenCode Provider = "opencode"
	// ACP is any other agent that speaks the Agent Client Protocol. Its profile names the program.
	ACP Provider = "acp"
)

// Description is all that the parts of Firefly need to know of a provider, short of its protocol.
type Description struct {
	Provider Provider
	// Title is the name by which people know the CLI, and Install the command that installs it.
	Title, Install string
	// SignIn is the command that makes LoginFile, for a CLI that cannot work without.
	SignIn string

	// HomeVariable names the CLI's own folder, which is otherwise Home, in the user's home.
	// LoginFile lies in that folder.
	HomeVariable, Home, LoginFile string
	// SettingsVariable and SettingsHome are the same for the folder of SettingsFiles, of which a later one wins.
	// If there is a Subfolder, each variable names the folder above it.
	SettingsVariable, SettingsHome, Subfolder string
	SettingsFiles                             []string
	// LoginVariable holds a subscription's token, in place of that file.
	LoginVariable string
	// Settings are the variables that locate the CLI's sign-in, or turn its reporting off.
	// Certificates are those of its own that say whom it trusts, and who it is to a proxy.
	Settings, Certificates []string
	// BillingSwitches are the variables that make the CLI pay some other way, or send its
	// token elsewhere. BillingCompanions do nothing alone, but a switch may need them.
	BillingSwitches, BillingCompanions []string
	// Instructions is the name of the project's instruction file that the CLI prefers.
	Instructions string

	// Lacks is what the CLI cannot do. Every provider runs agent jobs.
	Lacks []api.Ability
	// Enclosed says that the CLI has no sandbox, so that Firefly confines the whole process.
	Enclosed bool
	// NeedsModel says that the CLI serves many vendors, and must not be left to choose among them.
	// OwnAccounts says that two of its profiles need not share a quota.
	NeedsModel, OwnAccounts bool
	// Custom says that each profile names its own program, of which nothing is known.
	Custom bool
	// ReadsPDF reports whether it can pass a PDF to its model.
	ReadsPDF bool
	// ModelNames matches those of the vendor's models, in lower case.
	ModelNames *regexp.Regexp
	// Sandboxes are the values that a profile's sandbox may have.
	Sandboxes []string
	// Options are the keys of a profile that not every provider has, and Defaults their values.
	Options  []string
	Defaults Profile
}

// descriptions are in order of preference as the default.
var descriptions = []Description{{
	Provider: Codex, Title: "Codex", Install: "npm install -g @openai/codex", SignIn: "codex login",
	HomeVariable: "CODEX_HOME", Home: ".codex", LoginFile: "auth.json",
	Settings:          []string{"DO_NOT_TRACK"},
	Certificates:      []string{"CODEX_CA_CERTIFICATE"},
	BillingSwitches:   []string{"CODEX_API_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL"},
	BillingCompanions: []string{"OPENAI_ORGANIZATION", "OPENAI_PROJECT"},
	Instructions:      "AGENTS.md",
	ModelNames:        regexp.MustCompile(`^(gpt-|chatgpt-|codex-|o\d+(-|$))`),
	Sandboxes:         []string{SandboxWorkspaceWrite, SandboxReadOnly},
	Options:           []string{"sandbox", "inherit"},
	Defaults:          Profile{Sandbox: SandboxWorkspaceWrite},
}, {
	Provider: Claude, Title: "Claude Code", Install: "npm install -g @anthropic-ai/claude-code", SignIn: "claude auth login",
	HomeVariable: "CLAUDE_CONFIG_DIR", Home: ".claude", LoginFile: ".credentials.json", LoginVariable: "CLAUDE_CODE_OAUTH_TOKEN",
	Certificates: []string{"CLAUDE_CODE_CERT_STORE", "CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY", "CLAUDE_CODE_CLIENT_KEY_PASSPHRASE"},
	Settings: []string{
		"CLAUDE_CONFIG_DIR", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING", "DISABLE_AUTOUPDATER", "DO_NOT_TRACK",
	},
	BillingSwitches:   []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "CLAUDE_CODE_USE_*"},
	BillingCompanions: []string{"ANTHROPIC_*", "AWS_*", "CLOUD_ML_REGION", "GOOGLE_APPLICATION_CREDENTIALS", "VERTEX_REGION_*"},
	Instructions:      "CLAUDE.md",
	ReadsPDF:          true,
	ModelNames:        regexp.MustCompile(`^(claude-|(opus|sonnet|haiku)(\[1m\])?$)`),
	Sandboxes:         []string{SandboxWorkspaceWrite},
	Options:           []string{"sandbox", "inherit", "tools", "agents", "max_turns"},
	Defaults:          Profile{Tools: []string{"Read", "Edit", "Write", "Glob", "Grep"}},
}, {
	Provider: Gemini, Title: "Gemini CLI", Install: "npm install -g @google/gemini-cli",
	HomeVariable: "GEMINI_CLI_HOME", SettingsVariable: "GEMINI_CLI_HOME", Subfolder: ".gemini", LoginFile: "oauth_creds.json",
	SettingsFiles:     []string{"settings.json"},
	Settings:          []string{"GEMINI_CLI_HOME", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT_ID"},
	BillingSwitches:   []string{"GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", "GOOGLE_GENAI_USE_VERTEXAI"},
	BillingCompanions: []string{"GOOGLE_API_KEY", "GOOGLE_CLOUD_LOCATION", "GOOGLE_APPLICATION_CREDENTIALS"},
	Lacks:             overACP(api.CanSetEffort, api.CanReportExitCodes),
	Enclosed:          true,
	Options:           []string{"tools"},
	Defaults:          Profile{Tools: []string{ToolEdit}},
}, {
	Provider: OpenCode, Title: "OpenCode", Install: "npm install -g opencode-ai",
	HomeVariable: "XDG_DATA_HOME", Home: ".local/share", SettingsVariable: "XDG_CONFIG_HOME", SettingsHome: ".config", Subfolder: "opencode", LoginFile: "auth.json",
	SettingsFiles:     []string{"config.json", "opencode.json", "opencode.jsonc"},
	BillingCompanions: []string{"*_API_KEY"},
	Lacks:             overACP(api.CanReportUsage),
	Enclosed:          true, NeedsModel: true, OwnAccounts: true,
	Options:  []string{"tools"},
	Defaults: Profile{Tools: []string{ToolEdit}},
}, {
	Provider: ACP, Title: "the ACP agent",
	Lacks:    overACP(api.CanReportExitCodes, api.CanReportUsage),
	Enclosed: true, OwnAccounts: true, Custom: true,
	Options:  []string{"tools", "command"},
	Defaults: Profile{Tools: []string{ToolEdit}},
}}

// overACP returns what no job can do over the Agent Client Protocol, and more.
func overACP(more ...api.Ability) []api.Ability {
	return append([]api.Ability{api.CanServeModels, api.CanSteer, api.CanTakeOver, api.CanInherit, api.CanExplainDenials, api.CanReportWindows}, more...)
}

// The values of [Profile.Tools] for an enclosed CLI. They are the protocol's kinds of tool.
const (
	ToolEdit    = "edit"
	ToolExecute = "execute"
	ToolFetch   = "fetch"
	ToolOther   = "other"
)

// Can reports whether the provider has an ability.
func (p Provider) Can(ability api.Ability) bool { return !slices.Contains(p.Describe().Lacks, ability) }

// Providers lists those that have a program of their own name, in order of preference as the default.
func Providers() []Provider {
	return slices.DeleteFunc(AllProviders(), func(p Provider) bool { return p.Describe().Custom })
}

// AllProviders lists those that a profile may name.
func AllProviders() []Provider {
	providers := make([]Provider, len(descriptions))
	for i, description := range descriptions {
		providers[i] = description.Provider
	}
	return providers
}

// IsProvider reports whether name is a provider's.
func IsProvider(name string) bool { return slices.Contains(Providers(), Provider(name)) }

// Describe returns the provider's description, which the caller must not change. An
// unknown provider has only its name.
func (p Provider) Describe() Description {
	if i := slices.Index(AllProviders(), p); i >= 0 {
		return descriptions[i]
	}
	return Description{Provider: p, Title: string(p)}
}

// Title is the name by which people know the CLI.
func (p Provider) Title() string { return p.Describe().Title }

// InstallAny tells a user who has no CLI how to get one.
func InstallAny() string {
	var commands []string
	for _, description := range descriptions {
		if description.Provider.Can(api.CanServeModels) {
			commands = append(commands, "`"+description.Install+"`")
		}
	}
	return "run " + strings.Join(commands, " or ") + ", sign in, then run `firefly reload`"
}

// DefaultProfile is the profile of a CLI that the file does not mention, and
// what a table in the file starts from.
func DefaultProfile(provider Provider) Profile {
	profile := provider.Describe().Defaults
	profile.Tools = slices.Clone(profile.Tools)
	profile.Provider, profile.Enabled, profile.Concurrency, profile.ConfineChecks = provider, true, 4, true
	profile.Mode, profile.Stream, profile.MaxTokens, profile.Record = ModeNative, StreamLive, MaxTokensIgnore, RecordFull
	profile.Approvals = api.ApprovalsDeny
	return profile
}

// SandboxOff is Codex's name for no sandbox.
const SandboxOff = "danger-full-access"

// The values of [Profile.Sandbox].
const (
	SandboxWorkspaceWrite = "workspace-write"
	SandboxReadOnly       = "read-only"
)

// IsSandboxed reports whether the profile's agent jobs run their commands in the CLI's sandbox.
func (p Profile) IsSandboxed() bool { return p.Sandbox != "" && !p.Bypass }

// IsEnclosed reports whether Firefly confines the CLI itself in the profile's agent jobs.
func (p Profile) IsEnclosed() bool { return p.Provider.Describe().Enclosed && !p.Bypass }

// IsConfined reports whether the profile's agent jobs are confined in either way.
func (p Profile) IsConfined() bool { return p.IsSandboxed() || p.IsEnclosed() }
