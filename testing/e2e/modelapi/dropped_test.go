package modelapi

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// onEveryProfile runs a case on one route, for both CLIs in both modes.
func onEveryProfile(t *testing.T, routeName string, run func(*testing.T, caller)) {
	t.Helper()
	t.Parallel()
	s, all := suite.Shared(t), routes()
	for _, profile := range suite.SharedProfiles() {
		t.Run(profile, func(t *testing.T) {
			run(t, caller{Suite: s, route: all[slices.IndexFunc(all, func(r route) bool { return r.name == routeName })], profile: profile, token: s.Token(t)})
		})
	}
}

func TestOutputKeepsItsOwnPropertyNames(t *testing.T) {
	onEveryProfile(t, "chat", func(t *testing.T, c caller) {
		const answer = `{"Due date":"soon"}`
		script := c.Model.ScriptFunc(func(r *scripted.Request) scripted.Reply { return scripted.JSON(inOfferedNames(answer, r.Schema)) })
		q := prompt(script.Marker)
		q.schema = `{"type":"object","properties":{"Due date":{"type":"string"}},"required":["Due date"]}`
		if got := c.ask(t, q); got.text != answer || !strings.Contains(string(script.Request(t, 0).Schema), "Due date") {
			t.Errorf("got %s, and the model's schema was %s", got.text, script.Request(t, 0).Schema)
		}
	})
}

// The second turn would run in place, where the CLI sends the model's own words back.
func TestTheModelsOwnAwkwardCallIsSentBackLegalAndExact(t *testing.T) {
	const arguments = `{"n":9007199254740993}`
	for name, first := range map[string]scripted.Reply{
		"long integer": scripted.Call("f", arguments),
		"blank text":   scripted.Text("\n\n").Then(scripted.Call("f", `{"n":1}`)),
		"long ID":      scripted.CallWithID(strings.Repeat("i", 80), "f", `{"n":1}`),
	} {
		t.Run(name, func(t *testing.T) {
			onEveryProfile(t, "chat", func(t *testing.T, c caller) {
				script := c.Model.Script(first, scripted.Text("done"))
				q := question{turns: []turn{say("user", script.Marker)}, functions: []string{"f"}}
				got := c.ask(t, q)
				q.turns = append(q.turns, turn{role: "assistant", texts: []string{got.text}, call: got.calls[0]}, turn{role: "tool", texts: []string{"ok"}, call: got.calls[0]})
				digits := strings.Trim(got.calls[0].Arguments, `{"n:}`)
				if last := c.ask(t, q); last.text != "done" || !script.Request(t, 1).Contains(digits) || name == "long integer" && got.calls[0].Arguments != arguments {
					t.Errorf("got %q after %q; the model saw %q", last.text, got.calls, script.Request(t, 1).Messages)
				}
			})
		})
	}
}

func TestReplayedToolLoopKeepsACacheBreakpoint(t *testing.T) {
	t.Parallel()
	onEachRoute(t, suite.Shared(t), "claude", func(t *testing.T, c caller) {
		script := c.Model.Script(scripted.Text("done"))
		q := question{turns: []turn{say("user", script.Marker)}, functions: []string{"f"}}
		for _, id := range []string{"one", "two"} {
			made := call{id, "f", `{"n":1}`}
			q.turns = append(q.turns, turn{role: "assistant", call: made}, turn{role: "tool", texts: []string{id}, call: made})
		}
		c.ask(t, q)
		if marks := script.Request(t, 0).Breakpoints; !slices.Contains(marks, scripted.Message{Role: scripted.Returned, CallID: "one", Text: "one"}) {
			t.Errorf("the breakpoints are on %q, want one on the last replayed result", marks)
		}
	})
}

func noise(t *testing.T, width, height int) object {
	t.Helper()
	picture := image.NewNRGBA(image.Rect(0, 0, width, height))
	_, _ = rand.NewChaCha8([32]byte{}).Read(picture.Pix)
	var data bytes.Buffer
	assert.NoError(t, png.Encode(&data, picture))
	return object{"type": "image", "source": object{"type": "base64", "media_type": "image/png", "data": base64.StdEncoding.EncodeToString(data.Bytes())}}
}

func TestEveryImageReachesTheModelOrTheRequestIsRefused(t *testing.T) {
	small, wide, heavy := noise(t, 2, 2), noise(t, 8100, 2), noise(t, 1100, 1100)
	onEveryProfile(t, "messages", func(t *testing.T, c caller) {
		for name, images := range map[string][]object{"wide": {wide}, "heavy": {heavy}, "many": append(slices.Repeat([]object{small}, 20), noise(t, 2100, 2))} {
			script := c.Model.Script(scripted.Text("seen"))
			c.ask(t, question{extra: object{"messages": []object{
				{"role": "user", "content": append([]object{{"type": "text", "text": script.Marker}}, images...)},
				{"role": "assistant", "content": []object{small, {"type": "tool_use", "id": "a", "name": "f", "input": object{}}, {"type": "tool_use", "id": "b", "name": "f", "input": object{}}}},
				{"role": "user", "content": []object{
					{"type": "tool_result", "tool_use_id": "a", "is_error": true, "content": []object{small}},
					{"type": "tool_result", "tool_use_id": "b", "is_error": true},
				}},
			}}})
			if got := len(script.Request(t, 0).Images()); got != len(images)+2 {
				t.Errorf("%s: the model saw %d of %d images", name, got, len(images)+2)
			}
		}
		if strings.HasPrefix(c.profile, "claude") {
			c.refused(t, question{extra: object{"messages": []object{{"role": "user", "content": slices.Repeat([]object{small}, 101)}}}}, http.StatusBadRequest, "at most 100")
		}
		if c.profile == "claude" {
			c.refused(t, question{extra: object{"messages": []object{
				{"role": "assistant", "content": []object{{"type": "tool_use", "id": "a", "name": "f", "input": object{}}}},
				{"role": "user", "content": []object{{"type": "tool_result", "tool_use_id": "a", "content": []object{wide}}}},
			}}}, http.StatusBadRequest, "8100×2 pixels")
		}
	})
}
