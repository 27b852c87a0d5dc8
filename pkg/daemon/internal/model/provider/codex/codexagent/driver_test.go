package codexagent_test

import (
	"slices"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/codex/codexagent"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver/drivertest"
)

const (
	initialized = `{"id":"initialize","result":{}}`
	subscribed  = `{"id":"account/read","result":{"account":{"type":"chatgpt"}}}`
	configured  = `{"id":"config/read","result":{"config":{}}}`
	unmetered   = `{"id":"account/rateLimits/read","error":{"code":-32603,"message":"offline"}}`
	injected    = `{"id":"thread/inject_items","result":{}}`
	turnStarted = `{"id":"turn/start","result":{"turn":{"id":"turn"}}}`
	completed   = `{"method":"turn/completed","params":{"threadId":"T","turn":{"status":"completed"}}}`
	interrupted = `{"method":"turn/completed","params":{"threadId":"T","turn":{"status":"interrupted"}}}`
	onCredits   = `{"method":"account/rateLimits/updated","params":{"rateLimits":{"primary":{"usedPercent":100,"resetsAt":2000000000},"credits":{"hasCredits":true}}}}`
	commandRuns = `{"method":"item/started","params":{"item":{"type":"commandExecution","id":"c","command":"make"}}}`
	answer      = `{"method":"item/completed","params":{"item":{"type":"agentMessage","id":"m","text":"done"}}}`
)

func start(t *testing.T, task driver.Task) *drivertest.Conversation {
	t.Helper()
	task.Prompt, task.Profile = "use $skill", "p"
	return drivertest.Start(t, func() driver.Driver { return codexagent.New(task) })
}

func opened(t *testing.T, task driver.Task) *drivertest.Conversation {
	t.Helper()
	method := "thread/start"
	if task.Session != "" {
		method = "thread/resume"
	}
	return start(t, task).Play(initialized, subscribed, configured, `{"id":"`+method+`","result":{"thread":{"id":"T"}}}`).Play(unmetered)
}

func running(t *testing.T, task driver.Task) *drivertest.Conversation {
	t.Helper()
	return opened(t, task).Play(injected, turnStarted)
}

func failed(info string) string {
	return `{"method":"turn/completed","params":{"threadId":"T","turn":{"status":"failed","error":{"message":"no","codexErrorInfo":` + info + `}}}}`
}

func TestSessionIsReportedOnlyOnceItCanBeResumed(t *testing.T) {
	c := opened(t, driver.Task{})
	c.WantSent(`"text":"use $skill"`)
	if early := drivertest.Observed[driver.Session](c); len(early) != 0 {
		t.Fatalf("reported %v before the thread was on disk", early)
	}
	c.Play(injected).WantSent(`"input":[]`)
	if got := drivertest.Observed[driver.Session](c); !slices.Equal(got, []driver.Session{{ID: "T"}}) {
		t.Fatalf("sessions = %v", got)
	}
}

func TestUnusableAccountGetsNoPrompt(t *testing.T) {
	for account, code := range map[string]api.Code{`null`: api.CodeCLINotSignedIn, `{"type":"apiKey"}`: api.CodeCLINotSubscription} {
		c := start(t, driver.Task{}).Play(initialized).Play(`{"id":"account/read","result":{"account":` + account + `}}`)
		c.WantSent()
		c.WantError(code)
	}
}

func TestStopAtEachStage(t *testing.T) {
	early := start(t, driver.Task{}).Play(initialized).Stop().Play(subscribed)
	early.WantSent()

	late := opened(t, driver.Task{}).Play(injected).Stop()
	late.WantSent()
	late.Play(turnStarted).WantSent(`"turn/interrupt"`)
	late.Stop().WantSent()
	late.Play(interrupted)

	if !early.Outcome.Stopped || !late.Outcome.Stopped {
		t.Errorf("outcomes = %+v and %+v, want both stopped", early.Outcome, late.Outcome)
	}
	if got := running(t, driver.Task{}).Stop().Play(answer, completed).Outcome; got != (driver.Outcome{Done: true, Text: "done"}) {
		t.Errorf("a turn that finished first gave %+v", got)
	}
}

func TestUsageLimitWithoutHeadersAsksForItsReset(t *testing.T) {
	for reply, reset := range map[string]int64{
		`"result":{"rateLimits":{"primary":{"usedPercent":100,"resetsAt":2000000000}}}`: 2000000000,
		`"error":{"code":-32603,"message":"offline"}`:                                   0,
	} {
		c := running(t, driver.Task{}).Play(failed(`"usageLimitExceeded"`))
		c.WantSent(`"account/rateLimits/read"`)
		c.Play(`{"id":"account/rateLimits/read",` + reply + `}`).WantError(api.CodeQuotaExceeded)
		if got := max(0, c.Outcome.Error.RetryAt.Unix()); got != reset {
			t.Errorf("after %s the reset is %d, want %d", reply, got, reset)
		}
	}
}

func TestOutagesAreToldFromFailuresOfTheJob(t *testing.T) {
	for info, code := range map[string]api.Code{
		`"internalServerError"`: api.CodeProviderUnreachable,
		`{"responseTooManyFailedAttempts":{"httpStatusCode":429}}`: api.CodeProviderUnreachable,
		`{"httpConnectionFailed":{"httpStatusCode":null}}`:         api.CodeProviderUnreachable,
		`{"httpConnectionFailed":{"httpStatusCode":401}}`:          api.CodeCLINotSignedIn,
		`"contextWindowExceeded"`:                                  api.CodeContextLengthExceeded,
		`"other"`:                                                  api.CodeProviderRefused,
		`"serverOverloaded"`:                                       api.CodeProviderUnreachable,
		`{"httpConnectionFailed":{"httpStatusCode":403}}`:          api.CodeSubscriptionUnusable,
		`{"httpConnectionFailed":{"httpStatusCode":418}}`:          api.CodeProviderFailed,
	} {
		running(t, driver.Task{}).Play(failed(info)).WantError(code)
	}
}

func TestOverageStopsFurtherWorkButKeepsAPaidAnswer(t *testing.T) {
	c := running(t, driver.Task{}).Play(commandRuns, onCredits)
	c.WantSent(`"turn/interrupt"`)
	c.Play(interrupted).WantError(api.CodePaidOverage)
	if c.Outcome.Error.RetryAt.Unix() != 2000000000 {
		t.Errorf("outcome = %+v", c.Outcome)
	}
	running(t, driver.Task{}).Play(commandRuns, answer, onCredits).WantSent()
	running(t, driver.Task{AllowOverage: true}).Play(commandRuns, onCredits).WantSent()
}

func TestRepeatedTokenCountsAreNotAddedUp(t *testing.T) {
	count := func(total string) string {
		return `{"method":"thread/tokenUsage/updated","params":{"tokenUsage":{"last":{"inputTokens":10},"total":{"inputTokens":` + total + `}}}}`
	}
	c := running(t, driver.Task{Session: "T"}).Play(count("500"), commandRuns, count("510"), count("510"), count("520"))
	if got := c.Outcome.Usage.InputTokens; got != 20 {
		t.Errorf("counted %d input tokens, want 20", got)
	}
}

func TestEveryRequestIsRefusedAndRecorded(t *testing.T) {
	c := running(t, driver.Task{})
	c.Play(
		`{"method":"item/started","params":{"item":{"type":"fileChange","id":"f","changes":[{"path":"/etc/x"}]}}}`,
		`{"method":"item/fileChange/requestApproval","id":0,"params":{"itemId":"f"}}`,
		`{"method":"item/commandExecution/requestApproval","id":1,"params":{"itemId":"c","command":"rm -rf x"}}`,
		`{"method":"item/unheardOf/request","id":2,"params":{}}`,
		`{"method":"item/completed","params":{"item":{"type":"commandExecution","id":"n","command":"npm ci","status":"failed","aggregatedOutput":"getaddrinfo EAI_AGAIN"}}}`,
		`{"method":"item/completed","params":{"item":{"type":"commandExecution","id":"t","command":"make","status":"failed","aggregatedOutput":"1 test failed"}}}`,
	).WantSent(`{"id":0,"result":{"decision":"decline"}}`, `{"id":1,"result":{"decision":"decline"}}`, `{"id":2,"error":`)
	var got []api.Denial
	for _, denial := range drivertest.Observed[driver.Denial](c) {
		got = append(got, denial.Denial)
	}
	want := []api.Denial{
		{Tool: "fileChange", Action: "/etc/x", AllowWith: "profiles.p.writable"},
		{Tool: "commandExecution", Action: "rm -rf x", AllowWith: "profiles.p.bypass"},
		{Tool: "item/unheardOf/request", AllowWith: "profiles.p.bypass"},
		{Tool: "commandExecution", Action: "npm ci", AllowWith: "profiles.p.network"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("denials = %+v\nwant %+v", got, want)
	}
}

func TestUnfamiliarOutputLosesNoCall(t *testing.T) {
	c := running(t, driver.Task{}).Play(
		`a wrapper's banner`,
		`{"method":"item/completed","params":{"item":{"type":"teleport","id":"x","command":["now","a","list"]}}}`,
		`{"method":"item/completed","params":{"item":{"type":"contextCompaction","id":"k"}}}`,
	)
	if calls := drivertest.Observed[driver.Call](c); len(calls) != 1 || calls[0].Tool != "teleport" {
		t.Errorf("calls = %+v", calls)
	}
	if got := drivertest.Observed[driver.Compaction](c); len(got) != 1 {
		t.Errorf("compactions = %+v", got)
	}
}

func TestBypassGrantsWhatCodexStillAsks(t *testing.T) {
	running(t, driver.Task{Bypass: true}).
		Play(`{"method":"item/commandExecution/requestApproval","id":1,"params":{"command":"rm -rf x"}}`).
		WantSent(`"decision":"accept"`)
}

func TestInputToARunningCommandIsAudited(t *testing.T) {
	c := running(t, driver.Task{}).Play(
		`{"method":"item/commandExecution/terminalInteraction","params":{"itemId":"c","stdin":""}}`,
		`{"method":"item/commandExecution/terminalInteraction","params":{"itemId":"c","stdin":"rm x\n"}}`,
	)
	if calls := drivertest.Observed[driver.Call](c); len(calls) != 1 || calls[0].Summary != "rm x\n" || calls[0].ParentID != "c" {
		t.Errorf("calls = %+v", calls)
	}
}
