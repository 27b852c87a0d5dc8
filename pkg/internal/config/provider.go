package config

import "slices"

// Title is the name by which people know the CLI.
func (p Provider) Title() string {
	if p == Claude {
		return "Claude Code"
	}
	return "Codex"
}

// InstallCommand installs the CLI from its maker's package.
func (p Provider) InstallCommand() string {
	if p == Claude {
		return "npm install -g @anthropic-ai/claude-code"
	}
	return "npm install -g @openai/codex"
}

// IsProvider reports whether name is a provider's, and so that of a profile which needs no table.
func IsProvider(name string) bool { return slices.Contains(Providers(), Provider(name)) }
