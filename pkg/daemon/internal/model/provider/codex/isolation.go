package codex

import (
	"slices"
	"strconv"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// isolationSettings take away Codex's tools, its prompts, and whatever it would read from the host.
func isolationSettings(catalog string) []string {
	settings := []string{`web_search="disabled"`, "project_doc_max_bytes=0", "model_catalog_json=" + strconv.Quote(catalog)}
	for _, key := range []string{
		"features.apps", "features.plugins", "features.hooks", "features.shell_tool", "features.shell_snapshot",
		"features.view_image", "features.image_generation", "features.goals", "features.multi_agent",
		"features.sleep_tool", "features.tool_suggest", "features.memories",
		"agents.enabled", "tools.experimental_request_user_input.enabled",
		"skills.include_instructions", "skills.bundled.enabled", "orchestrator.skills.enabled",
		"include_permissions_instructions", "include_collaboration_mode_instructions",
		"include_environment_context", "include_apps_instructions",
	} {
		settings = append(settings, key+"=false")
	}
	return settings
}

// tuningSettings are those without which Codex is still safe to use.
func tuningSettings() []string {
	return []string{
		"features.incremental_tools=false", // It sends the system prompt twice.
		"features.unbounded_connection_retries=false",
		"thread_unload_delay_secs=0",
		"tool_output_token_limit=1000000000",
		`model_reasoning_summary="auto"`,
	}
}

// serverArgs puts the settings after the subcommand, since older versions drop those before it.
func serverArgs(catalog string) []string {
	args := []string{"app-server"}
	for _, setting := range slices.Concat(isolationSettings(catalog), tuningSettings()) {
		args = append(args, "-c", setting)
	}
	return args
}

// checkWarning fails if a warning names an isolation setting. Codex only warns
// of a setting that it does not know, and would run with whatever that turned off.
func checkWarning(warning string) error {
	for _, setting := range isolationSettings("") {
		key, _, _ := strings.Cut(setting, "=")
		// Codex names a table alone if it does not know the table.
		for name := key; name != ""; name = name[:max(strings.LastIndex(name, "."), 0)] {
			if strings.Contains(warning, "`"+name+"`") {
				return api.Errorf(api.CodeIsolationFailed,
					"this version of Codex does not honour %s, which keeps inference away from this machine; install a version that Firefly is tested with. Codex said: %s", key, warning)
			}
		}
	}
	return nil
}

func nativeToolUsed(kind string) *api.Error {
	return api.Errorf(api.CodeIsolationFailed,
		"Codex tried to use a tool of its own (%s) during inference, so the turn was stopped; if it happens again, install a version that Firefly is tested with", kind)
}
