// Package gemini has what Gemini CLI needs beyond the Agent Client Protocol.
package gemini

import (
	"net/http"
	"regexp"
	"slices"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/acp"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

type object = map[string]any

// Dialect is that of `gemini --acp`.
func Dialect() acp.Dialect {
	return acp.Dialect{
		Command: command, Enclosure: enclosure, Classify: classify, ModelByFlag: true, UsageByCall: true,
		SignIn: "run `gemini` and sign in with Google", LoginPrompt: "accounts.google.com",
	}
}

// command names the model by a flag, since loading a session resets any other choice.
func command(task driver.Task) (args, env []string) {
	args = []string{"--acp", "--extensions=none", "--approval-mode=default"}
	if task.Model != "" {
		args = append(args, "--model="+task.Model)
	}
	// An untrusted folder would drop the job's MCP servers without a word. What trust would load is masked.
	return args, []string{"GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_CLI_NO_RELAUNCH=1", "NO_BROWSER=true"}
}

func enclosure(task driver.Task) nodeproto.Enclosure {
	// The first two would wait for a person. A subagent's calls are not reported, so they could not be audited.
	excluded := []string{"ask_user", "enter_plan_mode", "invoke_agent", "activate_skill"}
	if !slices.Contains(task.Tools, config.ToolFetch) { // it searches without asking
		excluded = append(excluded, "google_web_search")
	}
	overage := "never"
	if task.AllowOverage {
		overage = "always"
	}
	return nodeproto.Enclosure{
		Masked: []string{".gemini"},
		Hidden: []string{"policies/", "extensions/", "agents/", "skills/", "commands/", "GEMINI.md", "trustedFolders.json"},
		Kept:   []string{"security", "privacy", "telemetry"},
		Settings: object{
			"tools":        object{"exclude": excluded, "shell": object{"enableInteractiveShell": false}}, // a terminal would keep only the output's end
			"context":      object{"includeDirectories": append([]string{}, task.Writable...)},
			"billing":      object{"overageStrategy": overage},
			"advanced":     object{"ignoreLocalEnv": true},
			"hooksConfig":  object{"enabled": false},
			"skills":       object{"enabled": false},
			"experimental": object{"enableAgents": false},
		},
	}
}

var (
	spentQuota = regexp.MustCompile(`(?i)quota|exhausted your`)
	resetAfter = regexp.MustCompile(`(?:reset after|retry in) (\d[\d.hms]*s)\b`)
)

// classify reads the service's HTTP status, which is the error's code. Gemini CLI has already retried what passes.
func classify(failure sdk.RequestError) (_ api.Code, retryAfter time.Duration) {
	switch status := failure.Code; {
	case status == http.StatusTooManyRequests && spentQuota.MatchString(failure.Message):
		if match := resetAfter.FindStringSubmatch(failure.Message); match != nil {
			retryAfter, _ = time.ParseDuration(match[1]) // zero leaves the time unknown
		}
		return api.CodeQuotaExceeded, retryAfter
	case status == http.StatusTooManyRequests, status >= http.StatusInternalServerError:
		return api.CodeProviderUnreachable, 0
	default:
		return map[int]api.Code{
			http.StatusUnauthorized: api.CodeCLINotSignedIn, http.StatusForbidden: api.CodeSubscriptionUnusable, http.StatusNotFound: api.CodeModelNotFound,
		}[status], 0
	}
}
