package modelapi

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/testing/scripted"
)

func TestEveryTextPartReachesTheModelInOrder(t *testing.T) {
	everywhere(t, func(t *testing.T, c caller) {
		script := c.Model.Script(scripted.Text("ok"))
		made := call{"call_1", "add", `{"n":1}`}
		c.ask(t, question{functions: []string{"add"}, turns: []turn{
			say("system", "red1", "fox1"),
			say("user", "red2", "fox2", script.Marker),
			{role: "assistant", texts: []string{"red3", "fox3"}, call: made},
			{role: "tool", texts: []string{"red4", "fox4"}, call: made},
		}})
		expectInOrder(t, script.Request(t, 0), "red1", "fox1", "red2", "fox2", "red3", "fox3", "red4", "fox4")

		c.refused(t, question{turns: []turn{{role: "user", texts: []string{"la"}, partType: "input_audio"}}}, http.StatusBadRequest, "input_audio")
	})
}

// Null content is read as missing before it reaches a CLI; the transcripts of compat show that.
func TestReplayedCallNeedsNoContent(t *testing.T) {
	everywhere(t, func(t *testing.T, c caller) {
		for _, texts := range [][]string{nil, {""}} {
			script := c.Model.Script(scripted.Text("ok"))
			made := call{"call_1", "add", `{"n":4321}`}
			c.ask(t, question{functions: []string{"add"}, turns: []turn{
				say("user", script.Marker),
				{role: "assistant", texts: texts, call: made},
				{role: "tool", texts: []string{"8765"}, call: made},
			}})
			expectInOrder(t, script.Request(t, 0), script.Marker, `add{"n":4321}`, "8765")
		}
	})
}

func TestReasoningAndCachedTokensHaveTheirOwnPlace(t *testing.T) {
	everywhere(t, func(t *testing.T, c caller) {
		answer := "né 雪 🦊\n" + strings.Repeat("x", 100_000)
		for _, stream := range []bool{false, true} {
			q := prompt(c.Model.Script(scripted.Usage(100, 60, 9).Then(scripted.Reasoning("Hm."), scripted.Text(answer))).Marker)
			q.stream = stream
			if got := c.ask(t, q); got.text != answer || got.reasoning != "Hm." || got.cached != 60 {
				t.Errorf("stream %v: got the text %.40q, the reasoning %q and %d cached tokens", stream, got.text, got.reasoning, got.cached)
			}
		}
	})
}

func TestTokenLimitIsReportedAsCutShort(t *testing.T) {
	everywhere(t, func(t *testing.T, c caller) {
		for _, stream := range []bool{false, true} {
			q := prompt(c.Model.Script(scripted.Text("Once upon").Then(scripted.TokenLimit())).Marker)
			q.stream = stream
			if got := c.ask(t, q); got.text != "Once upon" || got.finish != c.route.cutShort {
				t.Errorf("stream %v: got %q, ended as %q", stream, got.text, got.finish)
			}
		}
	})
}

// filler is text of about the given size, in which a lost piece would show.
func filler(word string, size int) string {
	var text strings.Builder
	for i := 0; text.Len() < size; i++ {
		text.WriteString(word + strconv.Itoa(i) + ";")
	}
	return text.String()
}

func TestLargeTextArrivesWholeAndUnlisted(t *testing.T) {
	system, user, description := filler("system", 200_000), filler("user", 200_000), filler("schema", 200_000)
	everywhere(t, func(t *testing.T, c caller) {
		script := c.Model.ScriptFunc(func(*scripted.Request) scripted.Reply {
			for _, process := range c.Processes() {
				for _, word := range []string{"system1;", "user1;", "schema1;"} {
					if strings.Contains(process.String(), word) {
						t.Errorf("the process list shows %.200s", process)
					}
				}
			}
			return scripted.JSON(`{"n":1}`)
		})
		c.ask(t, question{
			turns:  []turn{say("system", system), say("user", user+" "+script.Marker)},
			schema: `{"type":"object","properties":{"n":{"type":"integer","description":"` + description + `"}},"required":["n"]}`,
		})
		request := script.Request(t, 0)
		expectInOrder(t, request, system, user)
		if !request.Contains(description) {
			t.Error("the model did not see the schema's description whole")
		}
	})
}

func TestMegabytePrompt(t *testing.T) {
	// More than the 1,048,576 characters that Codex takes as one turn's input.
	text := filler("word", 1_100_000)
	everywhere(t, func(t *testing.T, c caller) {
		script := c.Model.Script(scripted.Text("ok"))
		c.ask(t, prompt(text+" "+script.Marker))
		expectInOrder(t, script.Request(t, 0), text)
	})
}

func TestHistoryOf500TurnsWith128Functions(t *testing.T) {
	var (
		history          []turn
		texts, functions []string
	)
	for i := range 500 {
		asked, answered := fmt.Sprintf("question %d.", i), fmt.Sprintf("answer %d.", i)
		history, texts = append(history, say("user", asked), say("assistant", answered)), append(texts, asked, answered)
	}
	for i := range 128 {
		functions = append(functions, "function_"+strconv.Itoa(i))
	}
	everywhere(t, func(t *testing.T, c caller) {
		script := c.Model.Script(scripted.Call("function_127", `{"n":1}`))
		got := c.ask(t, question{turns: slices.Concat(history, []turn{say("user", script.Marker)}), functions: functions})
		request := script.Request(t, 0)
		expectInOrder(t, request, texts...)
		if len(request.Tools) != 128 || len(got.calls) != 1 || got.calls[0].Name != "function_127" {
			t.Errorf("the model was offered %d functions, and the calls are %v", len(request.Tools), got.calls)
		}
	})
}
