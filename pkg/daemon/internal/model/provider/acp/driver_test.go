package acp_test

import (
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/acp"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver/drivertest"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

const initialized = `{"id":"initialize","result":{"protocolVersion":1,"agentCapabilities":{"loadSession":true}}}`

func update(fields string) string {
	return `{"method":"session/update","params":{"sessionId":"s","update":{` + fields + `}}}`
}

func said(text string) string {
	return update(`"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"` + text + `"}`)
}

func ended(reason string) string {
	return `{"id":"session/prompt","result":{"stopReason":"` + reason + `"}}`
}

func start(t *testing.T, task driver.Task) *drivertest.Conversation {
	t.Helper()
	task.Dir, task.Provider, task.Profile = "/work", config.ACP, "other"
	return drivertest.Start(t, func() driver.Driver { return acp.New(task, acp.Plain()) })
}

func prompted(t *testing.T, task driver.Task) *drivertest.Conversation {
	t.Helper()
	return start(t, task).Play(initialized, `{"id":"session/new","result":{"sessionId":"s"}}`)
}

func TestWhatAnAgentCannotDoIsSaid(t *testing.T) {
	const bare = `{"id":"initialize","result":{"protocolVersion":1}}`
	start(t, driver.Task{Session: "s"}).Play(bare).WantError(api.CodeSessionMissing)
	start(t, driver.Task{Images: []inference.Image{{}}}).Play(bare).WantError(api.CodeUnsupportedParameter)
	start(t, driver.Task{}).Play(`{"id":"initialize","result":{"protocolVersion":2}}`).WantError(api.CodeWorkerFailed)
	start(t, driver.Task{}).Play(initialized, `{"id":"session/new","error":{"code":-32000,"message":"Sign in"}}`).WantError(api.CodeCLINotSignedIn)
	prompted(t, driver.Task{}).Play(ended("end_turn")).WantError(api.CodeProviderRefused)
	prompted(t, driver.Task{}).Play(said("Half"), ended("max_tokens")).WantError(api.CodeLimitExceeded)

	c := prompted(t, driver.Task{Effort: "low", MCPServers: map[string]config.MCPServer{"docs": {URL: "http://127.0.0.1"}}}).Play(said("Hi"), ended("end_turn"))
	if warnings := drivertest.Observed[driver.Warning](c); len(warnings) != 2 || !c.Outcome.Usage.Partial {
		t.Errorf("the warnings are %q, and the outcome %+v", warnings, c.Outcome)
	}
}

func TestLoadedHistoryIsNotSaidAgain(t *testing.T) {
	c := start(t, driver.Task{Session: "s"}).Play(initialized, said("Old"), `{"id":"session/load","result":null}`, said("N"), said("ew"), ended("end_turn"))
	if texts := drivertest.Observed[driver.Text](c); len(texts) != 1 || c.Outcome.Text != "New" || c.Outcome.Error != nil {
		t.Errorf("it said %q, and the outcome is %+v", texts, c.Outcome)
	}
}

func TestOnlyOneCallIsEverAllowed(t *testing.T) {
	const always, once = `{"optionId":"always","kind":"allow_always"},{"optionId":"no","kind":"reject_once"}`, `,{"optionId":"yes","kind":"allow_once"}`
	for _, c := range []struct{ call, options, want string }{
		{`"kind":"edit","locations":[{"path":"a/b"}]`, always + once, `"yes"`},
		{`"kind":"edit","locations":[{"path":"a/b"}]`, always, `"no"`},
		{`"kind":"edit","locations":[{"path":"/work/../etc/x"}]`, always + once, `"no"`},
		{`"kind":"read","locations":[{"path":"/workshop/x"}]`, always + once, `"no"`},
		{`"kind":"execute","title":"docs_lookup"`, always + once, `"no"`},
		{`"kind":"other","title":"docs_lookup"`, always + once, `"yes"`},
		{`"kind":"switch_mode"`, always + once, `"no"`},
	} {
		task := driver.Task{Tools: []string{config.ToolEdit}, MCPServers: map[string]config.MCPServer{"docs": {Command: "docs"}}}
		prompted(t, task).Play(`{"id":0,"method":"session/request_permission","params":{"toolCall":{"toolCallId":"c",` + c.call + `},"options":[` + c.options + `]}}`).WantSent(c.want)
	}
	prompted(t, driver.Task{}).Play(`{"id":1,"method":"fs/write_text_file","params":{}}`).WantSent("-32601")
}

func TestCommandThatRanUnaskedFailsTheTurn(t *testing.T) {
	c := prompted(t, driver.Task{}).Play(update(`"sessionUpdate":"tool_call","toolCallId":"c","kind":"execute","title":"make","status":"completed"`))
	c.WantSent("session/cancel")
	c.Play(ended("end_turn")).WantError(api.CodeForbidden)
}

func FuzzLines(f *testing.F) {
	f.Add(said("Hi")+"\n"+update(`"sessionUpdate":"tool_call_update","status":"failed","content":7`)+"\n"+`{"id":0,"method":"session/request_permission"}`+"\n"+ended("end_turn"), 2)
	f.Fuzz(func(t *testing.T, lines string, stopAt int) {
		prompted(t, driver.Task{Asks: true}).PlayAny(strings.Split(lines, "\n"), stopAt)
	})
}
