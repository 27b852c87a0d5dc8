package backends_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

type promise struct {
	name  string
	check func(*testing.T, *rig)
}

// inEitherMode are run one after another on the same workers, so each also shows
// that the ones before it left those workers fit for use.
func inEitherMode() []promise {
	return []promise{
		{"a request has no tool and no agent prompt", plainRequest},
		{"text streams live, apart from reasoning", liveText},
		{"text stays text", literalText},
		{"a schema's value is the text", schemaOutput},
		{"the token limit is reported", tokenLimit},
		{"a cut answer is never repeated", cutAnswer},
		{"a canceled turn stops and leaves nothing", canceledTurn},
		{"refusals keep their cause", refusals},
	}
}

func keep(t *testing.T, r *rig, promises []promise) {
	for _, p := range promises {
		t.Run(p.name, func(t *testing.T) { p.check(t, r) })
	}
}

func TestNativeTurns(t *testing.T) {
	onEachCLI(t, func(t *testing.T, r *rig) {
		plantPersonalConfig(t, r)
		r.reconfigure(func(p *config.Profile) { p.Concurrency = 1 })
		keep(t, r, append(inEitherMode(), []promise{
			{"a history keeps its roles", historyWithRoles},
			{"functions keep their names and schemas", awkwardFunctions},
			{"an undeclared call is handed over", undeclaredCall},
			{"settings do not outlive their request", settingsAreReset},
			{"usage limits are reported", usageLimits},
			{"paid overage is known by the time of its answer", paidOverage},
		}...))
	})
}

func TestEnvelopeTurns(t *testing.T) {
	onEachCLI(t, func(t *testing.T, r *rig) {
		plantPersonalConfig(t, r)
		r.reconfigure(func(p *config.Profile) { p.Concurrency, p.Mode = 1, config.ModeEnvelope })
		keep(t, r, inEitherMode())
	})
}

const personal = "words-from-a-personal-file"

func plantPersonalConfig(t *testing.T, r *rig) {
	skill := "---\nname: skill\ndescription: " + personal + "\n---\n" + personal
	for name, content := range map[string]string{
		"note.txt":                      personal,
		".codex/AGENTS.md":              personal,
		".codex/config.toml":            `developer_instructions = "` + personal + `"`,
		".codex/skills/skill/SKILL.md":  skill,
		".agents/skills/skill/SKILL.md": skill,
		".claude/CLAUDE.md":             personal,
		".claude/skills/skill/SKILL.md": skill,
		".claude/settings.json":         `{"hooks":{"UserPromptSubmit":[{"hooks":[{"type":"command","command":"echo ` + personal + `"}]}]}}`,
	} {
		path := filepath.Join(r.Home.Dir, name)
		assert.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		assert.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
}

func plainRequest(t *testing.T, r *rig) {
	script := r.Model.Script(scripted.Text("hi").Then(scripted.Usage(100, 60, 9)))
	result := r.run(t, turnOf(user(script.Marker)))
	equal(t, "result", result, inference.Result{
		Text: "hi", Finish: inference.FinishEnd, Usage: api.Usage{InputTokens: 100, CachedInputTokens: 60, OutputTokens: 9},
	})
	sent := script.Request(t, 0)
	equal(t, "messages", sent.Messages, []scripted.Message{{Role: scripted.User, Text: script.Marker}})
	if sent.System != "" || len(sent.Tools) > 0 || len(sent.Body) >= 4096 || sent.Contains(personal) {
		t.Errorf("the model got %d bytes: %s", len(sent.Body), sent.Body)
	}
	for _, worker := range r.workers() {
		if strings.Contains(strings.Join(worker.Env(), " "), strayKey) {
			t.Errorf("an API key reached %v", worker)
		}
	}

	status := r.set.Status(t.Context(), r.profile)
	if !status.Ready || status.Billing != "subscription" || status.Mode != r.profile.Config.Mode || status.Model != sent.Model || len(status.Warnings) > 0 {
		t.Errorf("status is %+v after a request to %s", status, sent.Model)
	}
}

func liveText(t *testing.T, r *rig) {
	rest := make(chan struct{})
	script := r.Model.Script(scripted.Reasoning("hmm").Then(scripted.Text("né ", "雪"), scripted.Hold(rest), scripted.Text(" 🦊")))
	var seen stream
	turn := turnOf(user(script.Marker))
	turn.Emit = seen.emit
	wait := r.background(t.Context(), turn)
	seen.await(t, "né 雪")
	close(rest)
	result, err := wait()
	assert.NoError(t, err)
	equal(t, "text and reasoning", []string{result.Text, result.Reasoning}, []string{"né 雪 🦊", "hmm"})
	equal(t, "what was emitted", []string{seen.text.String(), seen.reasoning.String()}, []string{"né 雪 🦊", "hmm"})
}

func literalText(t *testing.T, r *rig) {
	for _, prompt := range []string{"--version", "/clear", "/skill", "quote @" + filepath.Join(r.Home.Dir, "note.txt"), "$skill", "!ls"} {
		before := len(r.Model.Requests())
		equal(t, "the answer to "+prompt, r.run(t, turnOf(user(prompt))).Text, scripted.DefaultText)
		sent := r.Model.Requests()[before]
		equal(t, "messages", sent.Messages, []scripted.Message{{Role: scripted.User, Text: prompt}})
		if sent.Contains(personal) {
			t.Errorf("%q attached a file", prompt)
		}
	}
}

func schemaOutput(t *testing.T, r *rig) {
	const schema = `{"additionalProperties":false,"properties":{"n":{"type":"integer"}},"required":["n"],"type":"object"}`
	// What breaks the schema is passed on too, for the engine to reject.
	script := r.Model.Script(scripted.JSON(`{"n":1}`), scripted.JSON(`{"n":"one"}`), scripted.Prose("one"))
	turn := turnOf(system("count"), user(script.Marker))
	turn.Format = &inference.Format{Schema: []byte(schema)}
	for _, want := range []string{`{"n":1}`, `{"n":"one"}`, "one"} {
		result := r.run(t, turn)
		equal(t, "text", result.Text, want)
		equal(t, "finish", result.Finish, inference.FinishEnd)
	}
	if sent := script.Request(t, 0); !strings.Contains(string(sent.Schema), `"required":["n"]`) || sent.System != "count" {
		t.Errorf("the model got the schema %s and the system prompt %q", sent.Schema, sent.System)
	}

	after := r.Model.Script(scripted.Text("free"))
	r.run(t, turnOf(user(after.Marker)))
	if sent := after.Request(t, 0); sent.Schema != nil || sent.System != "" {
		t.Errorf("the next request got the schema %s and the system prompt %q", sent.Schema, sent.System)
	}
}

func tokenLimit(t *testing.T, r *rig) {
	script := r.Model.Script(scripted.Text("as far as").Then(scripted.TokenLimit()), scripted.Text("more"))
	result := r.run(t, turnOf(user(script.Marker)))
	equal(t, "text", result.Text, "as far as")
	equal(t, "finish", result.Finish, inference.FinishLength)
}

func cutAnswer(t *testing.T, r *rig) {
	cut := make(chan struct{})
	script := r.Model.Script(scripted.Text("first").Then(scripted.Hold(cut), scripted.Cut()), scripted.Text("first, and whole"))
	var seen stream
	turn := turnOf(user(script.Marker))
	turn.Emit = seen.emit
	wait := r.background(t.Context(), turn)
	seen.await(t, "first")
	close(cut)
	if result, err := wait(); err == nil || api.AsError(err).Type != api.TypeProvider {
		t.Errorf("got %+v and %v, want a provider's error", result, err)
	}
	equal(t, "what was emitted", seen.text.String(), "first")

	// With nothing emitted, the CLI's second try is as good as its first.
	script = r.Model.Script(scripted.Text("first").Then(scripted.Delay(100*time.Millisecond), scripted.Cut()), scripted.Text("second"))
	equal(t, "text", r.run(t, turnOf(user(script.Marker))).Text, "second")
}

func canceledTurn(t *testing.T, r *rig) {
	script := r.Model.Script(scripted.Text("your word is").Then(scripted.Hang()))
	var seen stream
	turn := turnOf(user(script.Marker + " my word is quince"))
	turn.Emit = seen.emit
	ctx, cancel := context.WithCancel(t.Context())
	wait := r.background(ctx, turn)
	seen.await(t, "your word is")
	cancel()
	if _, err := wait(); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the cancellation", err)
	}
	if !script.Request(t, 0).Abandoned(t) {
		t.Error("the model's response was not abandoned")
	}

	// Cancel at every stage of a turn's start, too.
	for _, delay := range []int{1, 2, 4, 8, 16, 32} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(delay)*time.Millisecond)
		_, err := r.try(ctx, turnOf(user(script.Marker+" my word is quince")))
		cancel()
		if err == nil {
			t.Fatal("a model that hangs answered")
		}
		other := r.Model.Script(scripted.Text("hello"))
		equal(t, "the other's answer", r.run(t, turnOf(user(other.Marker))).Text, "hello")
		if sent := other.Request(t, 0); sent.Contains("quince") || sent.Contains("your word") {
			t.Fatalf("the canceled chat reached another: %s", sent.Body)
		}
	}
	for _, request := range script.Requests() {
		if !request.Abandoned(t) {
			t.Error("a canceled turn went on")
		}
	}
}

func refusals(t *testing.T, r *rig) {
	script := r.Model.Script(scripted.Error(http.StatusBadRequest, "no such colour"))
	r.fail(t, turnOf(user(script.Marker)), api.CodeProviderRefused, "no such colour")
}

// pixel is a PNG of one pixel.
const pixel = "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x00\x01\x00\x00\x00\x01\x08\x06\x00\x00\x00\x1f\x15\xc4\x89" +
	"\x00\x00\x00\rIDATx\xdacd`\xf8_\x0f\x00\x02\x87\x01\x80\xebG\xba\x92\x00\x00\x00\x00IEND\xaeB`\x82"

func historyWithRoles(t *testing.T, r *rig) {
	script := r.Model.Script(scripted.Text("ok"))
	pictured := user("see")
	pictured.Parts = append(pictured.Parts, inference.Part{Image: &inference.Image{MediaType: "image/png", Data: []byte(pixel)}})
	call := func(id, arguments string) inference.Call {
		return inference.Call{ID: id, Name: "f", Arguments: arguments}
	}
	turn := turnOf(
		system("be brief"), system("and kind"), pictured,
		assistant("/clear", call("a", `{"n":1}`), call("b", `{"n":2}`)), resultOf("b", "two"), resultOf("a", "one"),
		assistant("", call("a", `{"n":3}`)), resultOf("a", "three"),
		assistant("", call("a_2", `{"n":4}`)), resultOf("a_2", "four"),
		assistant("done"), user(script.Marker),
	)
	turn.Functions = functions("f")
	r.run(t, turn)

	sent := script.Request(t, 0)
	equal(t, "system prompt", sent.System, "be brief\n\nand kind")
	var got []string
	for _, m := range sent.Messages {
		got = append(got, string(m.Role)+" "+m.Text+m.Image[:min(len(m.Image), 14)])
	}
	equal(t, "messages", got, []string{
		"user see", "user data:image/png", "assistant /clear", `call {"n":1}`, `call {"n":2}`, "result one", "result two",
		`call {"n":3}`, "result three", `call {"n":4}`, "result four", "assistant done", "user " + script.Marker,
	})

	for _, messages := range [][]inference.Message{
		{system(script.Marker)},
		{user(script.Marker), assistant("Once upon")},
		{user(script.Marker), assistant(""), user("")},
		{assistant("Welcome"), user(script.Marker), system("late rule")},
	} {
		equal(t, "the answer to an odd history", r.run(t, turnOf(messages...)).Text, "ok")
	}
	if !script.Request(t, 4).Contains("late rule") {
		t.Error("a late system message was lost")
	}
}

func awkwardFunctions(t *testing.T, r *rig) {
	names := []string{"Agent", "Bash", "Read", "StructuredOutput", "ToolSearch", "apply_patch", "exec_command", "mcp__db__query", "shell"}
	script := r.Model.ScriptFunc(func(request *scripted.Request) scripted.Reply {
		var reply scripted.Reply
		for _, tool := range request.Tools {
			reply = reply.Then(scripted.Call(tool.Name, `{"n": 1}`))
		}
		return reply
	})
	long := strings.Repeat("long ", 2000) + "tail-of-"
	turn := turnOf(user(script.Marker))
	turn.Functions = append(functions(names...), inference.Function{
		Name: "wordy", Description: long + "description",
		Parameters: []byte(`{"type":"object","properties":{"s":{"type":"string","pattern":"^needle","description":"` + long + `schema"}}}`),
	})
	var called []string
	for _, call := range r.run(t, turn).Calls {
		called = append(called, call.Name)
		equal(t, "arguments", call.Arguments, `{"n": 1}`)
	}
	slices.Sort(called)
	equal(t, "calls", called, append(names, "wordy"))
	for _, part := range []string{"tail-of-description", "tail-of-schema", "^needle"} {
		if !script.Request(t, 0).Contains(part) {
			t.Errorf("%s did not reach the model", part)
		}
	}
}

func undeclaredCall(t *testing.T, r *rig) {
	script := r.Model.Script(scripted.Call("g", `{}`), scripted.Hang())
	turn := turnOf(user(script.Marker))
	turn.Functions = functions("f")
	if result := r.run(t, turn); len(result.Calls) != 1 || result.Calls[0].Name != "g" {
		t.Errorf("got %+v, want the call of g", result)
	}
}

func settingsAreReset(t *testing.T, r *rig) {
	models, err := r.set.Models(t.Context(), r.profile)
	assert.NoError(t, err)
	script := r.Model.Script(scripted.Text("ok"))
	plain := turnOf(user(script.Marker))
	special := turnOf(system("secret rule"), user(script.Marker))
	special.Functions, special.Effort, special.Model = functions("secret_function"), "xhigh", models[2].ID
	// Twice running makes the pool prepare its spare worker for the special settings.
	for _, turn := range []inference.Turn{plain, special, special, plain, plain} {
		r.run(t, turn)
	}
	sent := script.Requests()
	if s := sent[2]; s.System != "secret rule" || s.Effort != "xhigh" || s.Model == sent[0].Model || len(s.Tools) != 1 {
		t.Errorf("the special request was %s", s.Body)
	}
	for _, s := range sent[3:] {
		if s.Contains("secret") || s.Effort != sent[0].Effort || s.Model != sent[0].Model {
			t.Errorf("a plain request was %s", s.Body)
		}
	}
}

func usageLimits(t *testing.T, r *rig) {
	reset := time.Now().Add(90 * time.Second).Truncate(time.Second)
	script := r.Model.Script(scripted.UsageWarning(reset).Then(scripted.Text("ok")), scripted.UsageLimit(reset))
	r.run(t, turnOf(user(script.Marker)))
	suite.Eventually(t, "a window that is 90% used", r.observed(func(quota inference.Quota) bool {
		return len(quota.Windows) == 1 && quota.Windows[0].UsedPercent == 90 && quota.Windows[0].Name == "five_hour" && !quota.Overage
	}))
	equal(t, "the reset", r.fail(t, turnOf(user(script.Marker)), api.CodeQuotaExceeded, "out of quota").RetryAt, reset)
	equal(t, "model calls", len(script.Requests()), 2)
}

func paidOverage(t *testing.T, r *rig) {
	reset := time.Now().Add(time.Hour).Truncate(time.Second)
	script := r.Model.Script(scripted.Overage(reset).Then(scripted.Text("paid")))
	equal(t, "text", r.run(t, turnOf(user(script.Marker))).Text, "paid")
	if !r.observed(func(quota inference.Quota) bool { return quota.Overage && quota.ResetsAt.Equal(reset) })() {
		t.Error("no overage was reported")
	}
}
