package claude

import (
	"github.com/firefly-bridge/firefly/pkg/api"
)

// arguments leave Claude Code no tool, and nothing of the user's but the sign-in.
func arguments(native bool) []string {
	args := []string{
		"-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose", "--include-partial-messages",
		"--safe-mode", "--setting-sources", "", "--strict-mcp-config", "--tools", "", "--no-session-persistence",
		// Otherwise any other process of the user's could start a turn.
		"--settings", `{"crossSessionInbound":"refuse"}`,
	}
	if native {
		return append(args, "--allowedTools", "mcp__"+serverName)
	}
	return append(args, "--max-turns", "1")
}

// environment keeps Claude Code from altering a request or its answer.
func environment(native bool) []string {
	const unbounded = "=1000000000"
	env := []string{
		"DISABLE_AUTOUPDATER=1",
		// A history reaches the provider whole, and the provider says if it is too long.
		"DISABLE_COMPACT=1",
		"CLAUDE_CODE_BLOCKING_LIMIT_OVERRIDE" + unbounded,
		"CLAUDE_CODE_DISABLE_ATTACHMENTS=1",
		"CLAUDE_CODE_DISABLE_AUTO_MEMORY=1",
		"CLAUDE_CODE_TOTAL_TOKENS_REMINDER=off",
		"ENABLE_TOOL_SEARCH=false",
		// The model that was asked for answers, and only by streaming.
		"CLAUDE_CODE_DISABLE_MODEL_ACCESS_FALLBACK=1",
		"CLAUDE_CODE_DISABLE_REFUSAL_FALLBACK=1",
		"CLAUDE_CODE_DISABLE_REFUSAL_RETRY=1",
		"CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK=1",
		// Enough to renew a token or ride out a blip. The default keeps a caller waiting for minutes.
		"CLAUDE_CODE_MAX_RETRIES=2",
	}
	if !native {
		return env
	}
	return append(env,
		"CLAUDE_AGENT_SDK_MCP_NO_PREFIX=1",
		"CLAUDE_CODE_MAX_MCP_DESCRIPTION_LENGTH"+unbounded,
		"MAX_MCP_OUTPUT_TOKENS"+unbounded,
		// The provider refuses a longer cache lifetime after a shorter one, so the CLI's must match a replay's.
		"CLAUDE_CODE_PROMPT_CACHE_TTL="+cacheLifetime,
		// A function call stays open until the caller is back with its result.
		"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1",
	)
}

func nativeToolUsed(tool string) *api.Error {
	return api.Errorf(api.CodeIsolationFailed,
		"Claude Code kept a tool of its own (%s) during inference, so the turn was stopped; install a version that Firefly is tested with", tool)
}
