package api

// ProjectFile is the name of a project's settings, at the top of its checkout.
const ProjectFile = ".firefly.toml"

// ProjectTrust says whether a project's file counts.
type ProjectTrust string

// The states of a project's file.
const (
	ProjectMissing   ProjectTrust = "missing"
	ProjectUntrusted ProjectTrust = "untrusted"
	ProjectTrusted   ProjectTrust = "trusted"
	// ProjectChanged differs from its last trusted version, or is gone. That version still counts.
	ProjectChanged ProjectTrust = "changed"
)

// ProjectRef names a checkout.
type ProjectRef struct {
	Workspace string `query:"workspace" json:"workspace" required:"true" doc:"Absolute path of a directory in the checkout."`
	Node      string `query:"node" json:"node,omitempty" doc:"The machine that has it. Default: local."`
}

// TrustProject lets a project's file run its commands.
type TrustProject struct {
	ProjectRef
	Text        string `json:"text,omitempty" doc:"The file as you have read it. If it has changed since, nothing is trusted."`
	AgentDigest string `json:"agent_digest,omitempty" doc:"The project's agent_digest as you have read it. If it has changed since, nothing is trusted. If you give only one of text and agent_digest, only that part is trusted."`
	Revoke      bool   `json:"revoke,omitempty" doc:"End the trust instead."`
}

// Project is a checkout's own settings.
type Project struct {
	Node     string       `json:"node"`
	Checkout string       `json:"checkout"`
	Trust    ProjectTrust `json:"trust"`
	// Text is the file as it is now, and TrustedText the version that counts.
	Text        string `json:"text"`
	TrustedText string `json:"trusted_text"`
	// AgentFiles are what a profile with inherit can take from the checkout. AgentDigest stands for all of them as they are now.
	AgentFiles  []AgentFile `json:"agent_files,omitempty"`
	AgentDigest string      `json:"agent_digest,omitempty"`
}

// AgentFile is a file with which a project sets up a CLI: settings, rules, a skill, a command or a script.
type AgentFile struct {
	// Path is from the top of the checkout.
	Path string `json:"path"`
	// Trust is [ProjectMissing] for a file that is gone, and whose trusted version still counts.
	Trust  ProjectTrust `json:"trust"`
	Digest string       `json:"digest,omitempty"`
	// Gives describes each rule, hook and server in the file. TrustedGives does so for the version that counts, if that is another.
	Gives        []string `json:"gives,omitempty"`
	TrustedGives []string `json:"trusted_gives,omitempty"`
	// Problem says why the file cannot be used.
	Problem string `json:"problem,omitempty"`
}
