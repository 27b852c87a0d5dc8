package claudeagent_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/claude/claudeagent"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver/drivertest"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

const (
	began       = `{"type":"system","subtype":"init","session_id":"S"}`
	commandRuns = `{"type":"assistant","message":{"content":[{"type":"tool_use","id":"c","name":"Bash","input":{"command":"make"}}]}}`
	answer      = `{"type":"assistant","message":{"content":[{"type":"text","text":"done"}]}}`
	aborted     = `{"type":"result","subtype":"error_during_execution","is_error":true,"terminal_reason":"aborted_tools"}`
	overage     = `{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","isUsingOverage":true,"resetsAt":2000000000}}`
	warning     = `{"type":"rate_limit_event","rate_limit_info":{"status":"allowed_warning","utilization":0.95,"rateLimitType":"five_hour"}}`
)

func initialized(account string) string {
	return `{"type":"control_response","response":{"subtype":"success","request_id":"initialize","response":{"account":` + account + `}}}`
}

func commandFails(text string) string {
	return `{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"c","is_error":true,"content":"` + text + `"}]}}`
}

func start(t *testing.T, task driver.Task) *drivertest.Conversation {
	t.Helper()
	task.Prompt, task.Profile = "/clear", "p"
	return drivertest.Start(t, func() driver.Driver { return claudeagent.New(task) })
}

func prompted(t *testing.T, task driver.Task) *drivertest.Conversation {
	t.Helper()
	return start(t, task).Play(initialized(`{"subscriptionType":"Claude Max"}`))
}

func running(t *testing.T, task driver.Task) *drivertest.Conversation {
	t.Helper()
	return prompted(t, task).Play(began)
}

func TestUnusableAccountGetsNoPrompt(t *testing.T) {
	for account, code := range map[string]api.Code{`{"tokenSource":"none"}`: api.CodeCLINotSignedIn, `{"apiKeySource":"ANTHROPIC_API_KEY"}`: api.CodeCLINotSubscription} {
		c := start(t, driver.Task{}).Play(initialized(account))
		c.WantSent()
		c.WantError(code)
	}
}

func TestInterruptWaitsUntilThePromptHasLeftTheQueue(t *testing.T) {
	c := prompted(t, driver.Task{})
	c.WantSent(`"client_composed":true`)
	c.Stop().WantSent()
	c.Play(began).WantSent(`"interrupt"`)
	if c.Play(aborted); !c.Outcome.Stopped {
		t.Errorf("outcome = %+v, want stopped", c.Outcome)
	}
}

func TestFailureDressedAsSuccess(t *testing.T) {
	for _, test := range []struct {
		trouble, status string
		want            api.Code
	}{
		{`"error":"authentication_failed"`, "null", api.CodeCLINotSignedIn},
		{`"error":"rate_limit","api_error":"usage_limit_reached"`, "429", api.CodeQuotaExceeded},
		{`"error":"rate_limit"`, "429", api.CodeProviderUnreachable},
		{`"error":"server_error"`, "529", api.CodeProviderUnreachable},
		{`"error":"invalid_request"`, "400", api.CodeProviderRefused},
	} {
		c := running(t, driver.Task{}).Play(
			`{"type":"assistant",`+test.trouble+`,"message":{"content":[{"type":"text","text":"API Error"}]}}`,
			`{"type":"result","subtype":"success","is_error":true,"api_error_status":`+test.status+`}`,
		)
		c.WantError(test.want)
		if said := drivertest.Observed[driver.Text](c); len(said) != 0 {
			t.Errorf("the CLI's error passed for the agent's words: %v", said)
		}
	}
}

func TestOverageStopsFurtherWorkButAWarningDoesNot(t *testing.T) {
	c := running(t, driver.Task{}).Play(commandRuns, overage)
	c.WantSent(`"interrupt"`)
	c.Play(aborted).WantError(api.CodePaidOverage)
	running(t, driver.Task{}).Play(commandRuns, warning).WantSent()
	running(t, driver.Task{}).Play(answer, overage).WantSent()
	running(t, driver.Task{AllowOverage: true}).Play(commandRuns, overage).WantSent()
}

func TestOutcomeOfACall(t *testing.T) {
	refused := `{"type":"system","subtype":"permission_denied","tool_use_id":"c","message":"no"}`
	for name, test := range map[string]struct {
		conversation *drivertest.Conversation
		want         api.ToolOutcome
		denials      int
	}{
		"exit status": {running(t, driver.Task{}).Play(commandRuns, commandFails("Exit code 2")), api.ToolFailed, 0},
		"not allowed": {running(t, driver.Task{}).Play(commandRuns, refused, commandFails("no")), api.ToolDenied, 1},
		"not offered": {running(t, driver.Task{}).Play(commandRuns, commandFails("<tool_use_error>Error: No such tool available: Bash")), api.ToolDenied, 1},
		"cut off":     {running(t, driver.Task{}).Play(commandRuns).Stop().Play(commandFails("rejected")), api.ToolUnknown, 0},
	} {
		calls, denials := drivertest.Observed[driver.Call](test.conversation), drivertest.Observed[driver.Denial](test.conversation)
		if len(calls) != 2 || calls[1].Outcome != test.want || calls[1].Summary != "make" || len(denials) != test.denials {
			t.Errorf("%s: calls = %+v, denials = %+v", name, calls, denials)
		}
	}
}

func TestEditsAreAllowedOnlyInTheWorkspaceOrByPath(t *testing.T) {
	args, _ := claudeagent.New(driver.Task{
		Tools:      []string{"Read", "Write", "Edit", "Edit(//srv/**)", "Bash(git *)", "Bash(make)"},
		Agents:     map[string]config.Subagent{"reviewer": {}},
		MCPServers: map[string]config.MCPServer{"docs": {Env: config.Values{"KEY": {Text: "hush"}}}},
	}).Command()
	var allowed []string
	for _, arg := range args {
		if rule, ok := strings.CutPrefix(arg, "--allowedTools="); ok {
			allowed = append(allowed, rule)
		}
	}
	if want := []string{"Read", "Edit(//srv/**)", "Bash(git *)", "Bash(make)", "Agent", "mcp__docs"}; !slices.Equal(allowed, want) {
		t.Errorf("allowed %q, want %q", allowed, want)
	}
	if !slices.Contains(args, "--tools=Read,Write,Edit,Bash,Agent") || strings.Contains(strings.Join(args, " "), "hush") {
		t.Errorf("args = %q", args)
	}
}

func TestPermissionsAreBypassedOnlyIfTheProfileSaysSo(t *testing.T) {
	for bypass, want := range map[bool]string{false: "acceptEdits", true: "bypassPermissions"} {
		if args, _ := claudeagent.New(driver.Task{Bypass: bypass}).Command(); !slices.Contains(args, "--permission-mode="+want) {
			t.Errorf("with bypass %t, args = %q", bypass, args)
		}
	}
}
