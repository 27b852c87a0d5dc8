package access

import "fmt"

// tool is a coding tool that can use Firefly as its model service. Empty stands for the SDKs.
type tool string

const (
	toolCodex      tool = "codex"
	toolClaudeCode tool = "claude-code"
	toolOpenCode   tool = "opencode"
)

func (t tool) variables(base, secret string) map[string]string {
	switch t {
	case toolClaudeCode:
		// With ANTHROPIC_API_KEY, Claude Code would first ask whether to use it.
		return map[string]string{"ANTHROPIC_BASE_URL": base, "ANTHROPIC_AUTH_TOKEN": secret}
	case toolOpenCode:
		// With its other providers on, OpenCode could choose a model of its own hosting.
		options := fmt.Sprintf(`{"options":{"baseURL":%q,"apiKey":%q}}`, base+"/v1", secret)
		return map[string]string{
			"OPENCODE_CONFIG_CONTENT": `{"enabled_providers":["anthropic","openai"],"provider":{"anthropic":` + options + `,"openai":` + options + `}}`,
		}
	default:
		return map[string]string{"OPENAI_BASE_URL": base + "/v1", "OPENAI_API_KEY": secret}
	}
}

// codexConfig is a file of its own, so that plain `codex` keeps the user's sign-in.
func codexConfig(base, secret string) []string {
	return []string{
		"# Save this as ~/.codex/firefly.config.toml, then run: codex -p firefly",
		`model_provider = "firefly"`,
		"[model_providers.firefly]",
		`name = "Firefly"`,
		fmt.Sprintf("base_url = %q", base+"/v1"),
		fmt.Sprintf("experimental_bearer_token = %q", secret),
	}
}
