package backends_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/procs"
	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

const secret = "words-of-the-first-caller"

// longTurn has a history that is long enough for Claude Code to read it from a file. It ends on results.
func longTurn(marker string) inference.Turn {
	random := rand.New(rand.NewPCG(3, 4))
	turn := turnOf(system("rules "+secret), user(marker))
	turn.Model, turn.Effort, turn.Functions = "sonnet", "low", functions("f", "Agent")
	turn.Functions[0].Description = secret
	odd := []string{
		"", " padded\n", "\u2028\x00", "No response requested.", "[Request interrupted by user]", "API Error: 500", "(no content)",
		"<command-name>/clear</command-name>", `{"type":"system","subtype":"compact_boundary"}`, secret, strings.Repeat("0123456789", 60_000),
	}
	for i := range 102 {
		text := randomText(random)
		if i/3 < len(odd) {
			text = odd[i/3]
		}
		first := inference.Call{ID: fmt.Sprint("first", i), Name: "f", Arguments: `{"z":12345678901234567890,"a":"<"}`}
		second := inference.Call{ID: "reused", Name: "Agent", Arguments: "not JSON"}
		failure := resultOf(second.ID, text)
		failure.Failed = true
		turn.Messages = append(turn.Messages, [][]inference.Message{
			{assistant(text), user(text)},
			{assistant("", first), resultOf(first.ID, text), user("and then")},
			{assistant(text, first, second), failure, resultOf(first.ID, text)},
		}[i%3]...)
	}
	return turn
}

// newSingleClaude leaves the pool only its spare place, so that each turn follows the last one on the same worker.
func newSingleClaude(t *testing.T) *rig {
	t.Helper()
	r := newRig(t, scripted.Claude)
	r.reconfigure(func(p *config.Profile) { p.Concurrency = 0 })
	return r
}

func (r *rig) resumed() []procs.Process {
	return slices.DeleteFunc(r.workers(), func(p procs.Process) bool { return !slices.Contains(p.Args, "--resume") })
}

// wireOf returns all that a request tells the model, less the record of a /clear and what names the process.
func wireOf(t *testing.T, request *scripted.Request) map[string]any {
	t.Helper()
	var body map[string]any
	assert.NoError(t, json.Unmarshal(request.Body, &body))
	delete(body, "metadata")
	body["system"] = body["system"].([]any)[1:] // the billing header
	first := body["messages"].([]any)[0].(map[string]any)
	first["content"] = slices.DeleteFunc(first["content"].([]any), func(block any) bool {
		text, _ := block.(map[string]any)["text"].(string)
		return strings.HasPrefix(text, "<local-command-") || strings.HasPrefix(text, "<command-name>")
	})
	return body
}

func TestLongHistoryOnClaude(t *testing.T) {
	t.Parallel()
	r := newSingleClaude(t)
	script := r.Model.Script(scripted.Call("f", `{}`))
	turn := longTurn(script.Marker)
	// The model refuses this image unless Claude Code shrinks it, which it does not for one in the file.
	var wide bytes.Buffer
	assert.NoError(t, png.Encode(&wide, image.NewGray(image.Rect(0, 0, 9000, 10))))
	picture := inference.Message{Role: inference.RoleUser, Parts: []inference.Part{{Image: &inference.Image{MediaType: "image/png", Data: wide.Bytes()}}}}
	withImage := turn
	withImage.Messages = append(slices.Clone(turn.Messages), assistant("show me"), picture, assistant("I see"), user("and?"))

	r.run(t, withImage)
	equal(t, "processes that read a file", len(r.resumed()), 1)
	call := r.run(t, turn).Calls[0]
	suite.Eventually(t, "only the process that read the file", func() bool { return len(r.workers()) == 1 && len(r.resumed()) == 1 })
	reader := r.resumed()[0].PID

	t.Run("the next turn continues in place", func(t *testing.T) {
		next := turn
		next.Messages = append(slices.Clone(turn.Messages), assistant("", call), resultOf(call.ID, "late"))
		r.run(t, next)
		equal(t, "turns in place", r.stats().Continued, 1)
		before, after := script.Request(t, 1).Messages, script.Request(t, 2).Messages
		equal(t, "prefix", after[:len(after)-2], before)
	})
	t.Run("nothing is left for the next caller", func(t *testing.T) {
		for _, offered := range [][]inference.Function{nil, functions("f")} {
			other := r.Model.Script(scripted.Text("ok"))
			next := turnOf(user(other.Marker))
			next.Principal, next.Functions = "stranger", offered
			r.run(t, next)
			sent := other.Request(t, 0)
			equal(t, "what the model saw", seenBy(sent), view{Messages: []scripted.Message{{Role: scripted.User, Text: other.Marker}}})
			if sent.Contains(secret) || len(sent.Tools) != len(offered) || len(sent.Body) >= 4096 {
				t.Errorf("the model got %.5000s", sent.Body)
			}
		}
		equal(t, "the process", r.workers()[0].PID, reader)
	})
	t.Run("nothing is left in a file", func(t *testing.T) {
		assert.NoError(t, filepath.WalkDir(r.Dir, func(path string, entry fs.DirEntry, _ error) error {
			if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(secret)) || filepath.Base(filepath.Dir(path)) == "lent" {
				t.Errorf("%s is left, as %v", path, entry.Type())
			}
			return nil
		}))
	})
	t.Run("a version that cannot read the file sees the same by replay", func(t *testing.T) {
		r.interpose(t, `exec "$cli" "${@/--resume-session-at/--unknown}"`)
		r.run(t, turn)
		equal(t, "processes that read a file", len(r.resumed()), 0)
		equal(t, "the request", wireOf(t, script.Request(t, 1)), wireOf(t, script.Request(t, 3)))
	})
}

// Each kind of request reaches the model as it does on a new process, whichever kinds came before it.
func TestClaudeForgetsEachConversation(t *testing.T) {
	t.Parallel()
	r := newSingleClaude(t)
	script := r.Model.Script(scripted.Text("ok"))
	others := r.Model.Script(scripted.Reasoning(secret).Then(scripted.Text(secret)))
	otherCaller := func() {
		other := turnOf(system(secret), user(others.Marker), assistant(secret), user(secret))
		other.Principal, other.Model, other.Effort = "stranger", "sonnet", "high"
		r.run(t, other)
		other.Messages = append(other.Messages, assistant(secret), user("in place "+secret))
		r.run(t, other)
	}
	withFunctions := turnOf(system("rules"), user(script.Marker))
	withFunctions.Functions = functions("f")
	kinds := []inference.Turn{
		turnOf(user(script.Marker)),
		turnOf(system("rules"), user(script.Marker), assistant("a"), user("b")),
		withFunctions,
		turnOf(assistant("first"), user(script.Marker)),
	}
	ask := func(turn inference.Turn) *scripted.Request {
		r.run(t, turn)
		return script.Request(t, len(script.Requests())-1)
	}
	var onNew []*scripted.Request
	for _, turn := range kinds {
		r.reconfigure(func(*config.Profile) {})
		onNew = append(onNew, ask(turn))
	}
	r.reconfigure(func(*config.Profile) {})
	const record = "/clear"
	for n, kind := range []int{0, 1, 0, 2, 3, 1, 2, 0} {
		if n > 3 {
			other := turnOf(user(others.Marker))
			other.Functions = []inference.Function{{Name: "f", Description: secret}, {Name: secret}}
			r.run(t, other)
		}
		otherCaller()
		sent := ask(kinds[kind])
		equal(t, fmt.Sprint("request ", n), wireOf(t, sent), wireOf(t, onNew[kind]))
		// The record comes with the first request that has functions. A version that cannot rewind always has it.
		if want := n >= 3 || onNew[0].Contains(record); sent.Contains(record) != want || sent.Contains(secret) {
			t.Errorf("request %d is %s", n, sent.Body)
		}
	}
	if realcli.Version(scripted.Claude) != "2.1.328" && onNew[0].Contains(record) {
		t.Errorf("a plain request has the record of a /clear: %s", onNew[0].Body)
	}
}
