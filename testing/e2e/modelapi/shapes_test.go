package modelapi

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestMaxTokensCutsTheTextUnderAVendorsName(t *testing.T) {
	long := strings.Repeat("雪 and fox ", 50)
	everywhere(t, func(t *testing.T, c caller) {
		for _, stream := range []bool{false, true} {
			script := c.Model.Script(scripted.Text(long, long).Then(scripted.Hang()))
			q := prompt(script.Marker)
			q.stream, q.extra = stream, object{"model": map[string]string{"codex": "gpt-5.5", "claude": "sonnet"}[c.profile], c.route.limit: 10}
			got := c.ask(t, q)
			if len(got.text) < 37 || len(got.text) > 40 || !strings.HasPrefix(long, got.text) || got.finish != c.route.cutShort ||
				strings.Contains(got.Header.Get(api.HeaderIgnored), c.route.limit) {
				t.Errorf("stream %v: got %q, ended as %q, with %v", stream, got.text, got.finish, got.Header)
			}
			if !script.Request(t, 0).Abandoned(t) {
				t.Error("the model went on past the limit")
			}
		}
		q := prompt(c.Model.Script(scripted.Text(long)).Marker)
		q.extra = object{c.route.limit: 10}
		if got := c.ask(t, q); got.text != long || !strings.Contains(got.Header.Get(api.HeaderIgnored), c.route.limit) {
			t.Errorf("under Firefly's own name: got %q, with %v", got.text, got.Header)
		}
	})
}

func TestProfileMayEnforceMaxTokensAndStreamEagerly(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, suite.Options{Providers: []scripted.Provider{scripted.Codex}, Config: "[profiles.codex]\nmax_tokens = \"enforce\"\nstream = \"eager\"\n"})
	c := on(t, s, "chat", "codex")
	q := prompt(s.Model.Script(scripted.Text("Once upon a time")).Marker)
	if q.extra = (object{"max_tokens": 1}); c.ask(t, q).text != "Once" {
		t.Error("max_tokens was not applied")
	}
	q = question{turns: prompt(s.Model.Script(scripted.JSON(`{"n":"one"}`)).Marker).turns, schema: numberSchema, stream: true}
	if got := c.try(t, q); got.text != `{"n":"one"}` || got.failure == "" {
		t.Errorf("got %s", got.Body)
	}
}

const numberSchema = `{"type":"object","properties":{"n":{"type":"integer"}},"required":["n"]}`

func TestEagerJSONArrivesBeforeItIsWhole(t *testing.T) {
	everywhere(t, func(t *testing.T, c caller) {
		// The model goes on only once the caller has the beginning. An answer that failed before that would get no stream at all.
		stream := func(beginning, rest string) (*scripted.Script, suite.Response) {
			seen := make(chan struct{})
			script := c.Model.Script(scripted.JSON(beginning).Then(scripted.Hold(seen), scripted.JSON(rest)))
			q := question{turns: prompt(script.Marker).turns, schema: numberSchema, stream: true, extra: object{"bridge": object{"stream": "eager"}}}
			return script, c.streamPast(t, q, "43219876", seen)
		}

		_, response := stream(`{"n":43219876`, `0}`)
		if got := c.route.read(t, response); got.text != `{"n":432198760}` || got.failure != "" {
			t.Errorf("got %s", response.Body)
		}
		script, response := stream(`{"n":"43219876`, `"}`)
		if got := c.route.read(t, response); !strings.HasPrefix(got.failure, "invalid_model_output") || len(script.Requests()) != 1 {
			t.Errorf("got %s after %d model calls, want a stream that ends in an error", response.Body, len(script.Requests()))
		}
	})
}

// choicesIn returns the text of each choice of a completion or its stream, and the output tokens.
func choicesIn(t *testing.T, response suite.Response) (texts []string, tokens int) {
	t.Helper()
	reader := route{fold: func(_ *reply, data []byte) error {
		var body struct {
			Choices []struct {
				Index          int
				Message, Delta struct{ Content string }
			}
			Usage struct {
				Tokens int `json:"completion_tokens"`
			}
		}
		err := json.Unmarshal(data, &body)
		for _, choice := range body.Choices {
			if choice.Index == len(texts) {
				texts = append(texts, "")
			}
			texts[choice.Index] += choice.Message.Content + choice.Delta.Content
		}
		tokens = cmp.Or(body.Usage.Tokens, tokens)
		return err
	}}
	if got := reader.read(t, response); got.failure != "" {
		t.Fatal(got.failure)
	}
	return texts, tokens
}

func TestEachChoiceIsAnAnswerOfItsOwn(t *testing.T) {
	for _, provider := range scripted.Providers() {
		t.Run(string(provider), func(t *testing.T) {
			t.Parallel()
			c := on(t, suite.Shared(t), "chat", string(provider))
			// Six is more than a profile runs at once.
			for stream, want := range map[bool][]string{false: {"0.", "1."}, true: {"0.", "1.", "2.", "3.", "4.", "5."}} {
				script := c.Model.ScriptFunc(func(request *scripted.Request) scripted.Reply { return scripted.Text(strconv.Itoa(request.Index), ".") })
				q := question{turns: prompt(script.Marker).turns, stream: stream, extra: object{"n": len(want)}}
				first, tokens := choicesIn(t, c.try(t, q, api.HeaderIdempotencyKey, script.Marker).Response)
				if !slices.Equal(slices.Sorted(slices.Values(first)), want) || tokens != 7*len(want) {
					t.Errorf("stream %v: got %q and %d tokens", stream, first, tokens)
				}
				again, _ := choicesIn(t, c.try(t, q, api.HeaderIdempotencyKey, script.Marker).Response)
				if !slices.Equal(again, first) || len(script.Requests()) != len(want) {
					t.Errorf("stream %v: the repeat got %q, after %d model calls in all", stream, again, len(script.Requests()))
				}
			}
		})
	}
}

func TestModelCanTellSpeakersApart(t *testing.T) {
	onEachProfile(t, "chat", func(t *testing.T, c caller) {
		script := c.Model.Script(scripted.Text("ok"))
		c.ask(t, question{extra: object{"messages": []object{
			{"role": "user", "name": "buyer", "content": "Ten."}, {"role": "user", "name": "seller", "content": script.Marker},
		}}})
		expectInOrder(t, script.Request(t, 0), "buyer: Ten.", "seller: "+script.Marker)
	})
}

// streamPast reads a whole stream, and closes seen once the text has come.
func (c caller) streamPast(t *testing.T, q question, text string, seen chan<- struct{}) suite.Response {
	t.Helper()
	response, err := c.Open(t.Context(), http.MethodPost, c.route.path, c.token, c.body(q))
	assert.NoError(t, err)
	defer response.Body.Close()
	var body strings.Builder
	for !strings.Contains(body.String(), text) {
		if _, err := io.CopyN(&body, response.Body, 1); err != nil {
			t.Fatalf("%v after %s", err, &body)
		}
	}
	close(seen)
	_, err = io.Copy(&body, response.Body)
	assert.NoError(t, err)
	return suite.Response{Header: response.Header, Body: body.String()}
}
