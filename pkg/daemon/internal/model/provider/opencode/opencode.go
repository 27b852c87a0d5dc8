// Package opencode has what OpenCode needs beyond the Agent Client Protocol.
package opencode

import (
	"encoding/json"
	"regexp"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/acp"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

type object = map[string]any

// Dialect is that of `opencode acp`.
func Dialect() acp.Dialect {
	return acp.Dialect{Command: command, Enclosure: enclosure, Classify: classify, SignIn: "run `opencode auth login`"}
}

func command(task driver.Task) (args, env []string) {
	settings, _ := json.Marshal(object{ // it holds only plain values
		"model": task.Model, "small_model": task.Model, "permission": permissions(task),
		// These would spend a model call, publish the session, copy the workspace, and run the project's programs unasked.
		"agent": object{"title": object{"disable": true}}, "share": "disabled", "snapshot": false, "formatter": false, "lsp": false,
		"experimental": object{"continue_loop_on_deny": true},
	})
	// It always serves HTTP on loopback as well.
	env = []string{"OPENCODE_SERVER_PASSWORD=" + task.Secret, "OPENCODE_CONFIG_CONTENT=" + string(settings)}
	for _, feature := range []string{"PROJECT_CONFIG", "CLAUDE_CODE", "EXTERNAL_SKILLS", "AUTOUPDATE", "LSP_DOWNLOAD"} {
		env = append(env, "OPENCODE_DISABLE_"+feature+"=1")
	}
	return []string{"acp", "--hostname=127.0.0.1"}, env
}

func permissions(task driver.Task) object {
	// A subagent hangs the turn when it needs a permission, and its calls are not reported.
	rules := object{"task": "deny", "question": "deny", "edit": "ask", "bash": "ask", "webfetch": "ask", "websearch": "ask", "codesearch": "ask"}
	// It does not ask about a command line that names no program, such as a bare redirection.
	if !acp.Offers(task, config.ToolExecute) {
		rules["bash"] = "deny"
	}
	return rules
}

// enclosure masks the project's plugins, which no switch turns off. Of the user's settings it keeps where the models are.
func enclosure(driver.Task) nodeproto.Enclosure {
	return nodeproto.Enclosure{
		Masked: []string{".opencode"}, Kept: []string{"provider", "enabled_providers", "disabled_providers"},
		// OpenCode would try to add this to the file.
		Settings: object{"$schema": "https://opencode.ai/config.json"},
	}
}

var (
	spentQuota = regexp.MustCompile(`(?i)usage limit|quota`)
	outage     = regexp.MustCompile(`(?i)rate limit|too many requests|overloaded|(cannot|unable to) connect`)
)

// classify has only the error's name and the service's words, as OpenCode passes no status on.
func classify(failure sdk.RequestError) (api.Code, time.Duration) {
	var data struct{ ErrorName string }
	switch driver.Decode(failure.Data, &data); {
	case data.ErrorName == "ProviderAuthError":
		return api.CodeCLINotSignedIn, 0
	case data.ErrorName == "ContextOverflowError":
		return api.CodeContextLengthExceeded, 0
	case spentQuota.MatchString(failure.Message):
		return api.CodeQuotaExceeded, 0
	case outage.MatchString(failure.Message):
		return api.CodeProviderUnreachable, 0
	}
	return "", 0
}
