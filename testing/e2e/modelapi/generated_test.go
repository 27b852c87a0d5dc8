package modelapi

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/testing/scripted"
)

var (
	cases     = flag.Int("cases", 25, "how many generated requests each route sends to each CLI")
	firstSeed = flag.Int("seed", 1, "the seed of the first generated request")
)

// generator makes requests out of the awkward parts that real clients send.
type generator struct {
	*rand.Rand
	// words are unique, and each is somewhere in the history.
	words []string
	// faulty says that the request has something that Firefly may refuse.
	faulty bool
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) word() string {
	g.words = append(g.words, fmt.Sprintf("w%dx", len(g.words)))
	return g.words[len(g.words)-1]
}

func (g *generator) texts() []string {
	var texts []string
	for range 1 + g.IntN(2) {
		if g.IntN(3) == 0 {
			texts = append(texts, pick(g, "", " ", "\n\n"))
		} else {
			texts = append(texts, pick(g, "", "/clear ", "@/etc/hostname ", "$skill ", "é ")+g.word())
		}
	}
	return texts
}

func (g *generator) name() string {
	return pick(g, "add", "Agent", "caller_Agent", "mcp__fn__x", "mcp__a__b", "exec_command", "StructuredOutput", "Bash", "a-b", strings.Repeat("n", 128))
}

func quoted(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}

// object returns the schema of an object, and a value that fits it. At is the schema's own pointer.
func (g *generator) object(at string, depth int) (schema, value string) {
	names := []string{"n", "page[size]", "page_size", "$filter", "Due date", "名前", "a/b", "items", "properties", "id", strings.Repeat("p", 70)}
	g.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	var properties, members []string
	var firstAt, firstValue string
	for i, name := range names[:1+g.IntN(3)] {
		here := at + "/properties/" + strings.NewReplacer("/", "~1", " ", "%20", "[", "%5B", "]", "%5D").Replace(name)
		schema, value := g.value(here, depth)
		if i == 0 {
			firstAt, firstValue = here, value
		} else if g.IntN(4) == 0 {
			schema, value = `{"$ref":`+quoted(firstAt)+`}`, firstValue
		}
		properties, members = append(properties, quoted(name)+":"+schema), append(members, quoted(name)+":"+value)
	}
	required := pick(g, "", `,"required":null`, `,"required":[`+quoted(names[0])+`]`, `,"additionalProperties":false`)
	return `{"type":"object","properties":{` + strings.Join(properties, ",") + `}` + required + `}`, "{" + strings.Join(members, ",") + "}"
}

func (g *generator) value(at string, depth int) (schema, value string) {
	switch kind := g.IntN(10); {
	case depth > 0 && kind == 0:
		return g.object(at, depth-1)
	case depth > 0 && kind == 1:
		schema, value = g.value(at+"/items/0", depth-1)
		return `{"type":"array","items":[` + schema + `,{"$ref":` + quoted(at+"/items/0") + `}],"additionalItems":false}`, "[" + value + "," + value + "]"
	case depth > 0 && kind == 2:
		schema, value = g.value(at+"/oneOf/0", depth-1)
		return `{"oneOf":[` + schema + `],"description":"a choice"}`, value
	}
	leaf := pick(g,
		[2]string{`{"type":"string","pattern":"^(?!x)\\w+$","description":"no x"}`, `"abc"`},
		[2]string{`{"type":"integer","minimum":0,"exclusiveMinimum":true}`, `9007199254740993`},
		[2]string{`{"enum":["a","b"]}`, `"b"`},
		[2]string{`{"type":"array"}`, `[1,"a"]`},
		[2]string{`{"type":["boolean","null"],"description":null}`, `true`},
		[2]string{`{"type":"object","additionalProperties":{"type":"number"}}`, `{"any key":1.5}`},
		[2]string{`{}`, `{"a":[]}`},
	)
	return leaf[0], leaf[1]
}

func (g *generator) root() (schema, value string) {
	switch g.IntN(6) {
	case 0:
		schema, value = g.object("#/definitions/Args", 2)
		return `{"$ref":"#/definitions/Args","definitions":{"Args":` + schema + `}}`, value
	case 1:
		schema, value = g.object("#/anyOf/1", 2)
		return `{"anyOf":[{"type":"object","properties":{"other":{"type":"string"}},"required":["other"]},` + schema + `]}`, value
	}
	return g.object("#", 2)
}

// calls returns an assistant's calls and their results, in one of the orders that clients use.
func (g *generator) calls() []turn {
	ids := []string{"call_0", "call", "call_0_1", "a.b", "a:b", "a-b", "функция", strings.Repeat("i", 80), strings.Repeat("i", 81), "functions.add:0"}
	g.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	var calls, results []turn
	for _, id := range ids[:1+g.IntN(3)] {
		word := g.word()
		made := call{id, pick(g, g.name(), "dice.roll", "dice_roll", "a b"), `{"page[size]":"` + word + `"}`}
		calls = append(calls, turn{role: "assistant", texts: pick(g, nil, []string{" "}, []string{"calling"}), call: made})
		results = append(results, turn{role: "tool", texts: []string{pick(g, "", "\n"), "result of " + word}, call: made})
	}
	g.Shuffle(len(results), func(i, j int) { results[i], results[j] = results[j], results[i] })
	if g.IntN(15) == 0 {
		results, g.faulty = results[1:], true
	}
	if g.IntN(4) == 0 {
		calls = append(calls, say("assistant", g.texts()...))
	}
	return append(calls, results...)
}

// question returns a request, and a valid answer's JSON: the first function's arguments if there is one, or else the output.
func (g *generator) question(marker string) (q question, answer string) {
	q = question{turns: []turn{say("system", pick(g, " ", "Be brief.")), say("user", marker)}, schemas: map[string]string{}, stream: g.IntN(2) == 0}
	for range g.IntN(4) {
		if g.IntN(2) == 0 {
			q.turns = append(q.turns, g.calls()...)
		} else {
			q.turns = append(q.turns, say("assistant", g.texts()...), say("user", g.texts()...))
		}
	}
	for range g.IntN(4) {
		name := g.name()
		if g.IntN(25) == 0 {
			name, g.faulty = "dice.roll", true
		}
		if schema, value := g.root(); !slices.Contains(q.functions, name) {
			if q.functions, q.schemas[name] = append(q.functions, name), schema; answer == "" {
				answer = value
				q.schemas[name] = `{"description":"the first",` + schema[1:]
			}
		}
	}
	if answer == "" {
		q.schema, answer = g.root()
	}
	return q, answer
}

func firstFunction(r *scripted.Request) (tool scripted.Tool) {
	for _, offered := range r.Tools {
		if strings.Contains(string(wholeSchema(offered)), "the first") {
			tool = offered
		}
	}
	return tool
}

func TestGeneratedRequestsReachTheModelWholeOrAreRefused(t *testing.T) {
	everywhere(t, func(t *testing.T, c caller) {
		for seed := *firstSeed; seed < *firstSeed+*cases; seed++ {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				tryGenerated(t, c, &generator{Rand: rand.New(rand.NewPCG(uint64(seed), uint64(len(c.route.path))))})
			})
		}
	})
}

func tryGenerated(t *testing.T, c caller, g *generator) {
	var q question
	var answer string
	script := c.Model.ScriptFunc(func(r *scripted.Request) scripted.Reply {
		if tool := firstFunction(r); tool.Name != "" {
			return scripted.Call(tool.WireName, inOfferedNames(answer, wholeSchema(tool)))
		}
		return scripted.JSON(inOfferedNames(answer, r.Schema))
	})
	q, answer = g.question(script.Marker)
	got := c.try(t, q)
	if g.faulty && got.Status == http.StatusBadRequest && (strings.Contains(got.failure, "has no result") || strings.Contains(got.failure, "dice.roll")) {
		return
	}
	if got.Status != http.StatusOK || got.failure != "" || len(script.Requests()) != 1 {
		sent, _ := json.Marshal(c.body(q))
		t.Fatalf("got %d %.600s after %d model calls, for %s", got.Status, got.Body, len(script.Requests()), sent)
	}

	seen := script.Request(t, 0)
	for _, word := range g.words {
		if !seen.Contains(word) {
			t.Errorf("the model did not see %s in %q", word, seen.Messages)
		}
	}
	expectPaired(t, seen)
	if len(q.functions) == 0 {
		if !sameJSON(got.text, answer) {
			t.Errorf("the output is %s, want %s", got.text, answer)
		}
		return
	}
	if len(seen.Tools) != len(q.functions) {
		t.Errorf("the model was offered %q, for %q", seen.ToolNames(), q.functions)
	}
	tool := firstFunction(seen)
	expectWhole(t, q.schemas[q.functions[0]], tool)
	if err := offeredSchema(t, tool).Validate(decode([]byte(inOfferedNames(answer, wholeSchema(tool))))); err != nil {
		t.Errorf("the offered schema refuses what the caller's takes: %v", err)
	}
	if len(got.calls) != 1 || got.calls[0].Name != q.functions[0] || !sameJSON(got.calls[0].Arguments, answer) {
		t.Errorf("the calls are %q, want %s(%s)", got.calls, q.functions[0], answer)
	}
}

// expectPaired fails unless each call has an ID of its own, which its result has too.
func expectPaired(t *testing.T, seen *scripted.Request) {
	t.Helper()
	arguments := map[string]string{}
	for _, m := range seen.Messages {
		_, word, _ := strings.Cut(m.Text, "result of ")
		switch {
		case m.Role == scripted.Called && arguments[m.CallID] != "":
			t.Errorf("two calls have the ID %q", m.CallID)
		case m.Role == scripted.Called:
			arguments[m.CallID] = m.Text
		case m.Role == scripted.Returned && !strings.Contains(arguments[m.CallID], `"`+word+`"`):
			t.Errorf("%q answers the call %q", m.Text, arguments[m.CallID])
		}
	}
}
