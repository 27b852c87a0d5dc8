package engine_test

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/engine"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// script is a backend that gives its answers in turn, and streams their text.
type script struct {
	envelopeOnly bool
	answers      []inference.Result
	// split cuts text into deltas. The default is one for each character.
	split func(string) []string
	// endless keeps each turn going until it is canceled.
	endless bool
	turns   []inference.Turn
}

func answers(results ...inference.Result) *script { return &script{answers: results} }

func (s *script) Native(context.Context) (bool, error) { return !s.envelopeOnly, nil }

func (s *script) Run(ctx context.Context, turn inference.Turn) (inference.Result, error) {
	answer := s.answers[len(s.turns)]
	answer.Usage = api.Usage{OutputTokens: 1}
	s.turns = append(s.turns, turn)
	if turn.Emit != nil {
		deltas := strings.Split(answer.Text, "")
		if s.split != nil {
			deltas = s.split(answer.Text)
		}
		for _, delta := range deltas {
			turn.Emit(inference.Delta{Text: delta})
		}
	}
	if s.endless {
		<-ctx.Done()
		return inference.Result{}, api.Errorf(api.CodeJobCanceled, "canceled")
	}
	return answer, nil
}

func says(text string, calls ...inference.Call) inference.Result {
	return inference.Result{Text: text, Calls: calls}
}

func call(name, arguments string) inference.Call {
	return inference.Call{ID: "c1", Name: name, Arguments: arguments}
}

func user(text string) inference.Message { return inference.TextMessage(inference.RoleUser, text) }

func chat() inference.Request { return inference.Request{Messages: []inference.Message{user("hi")}} }

const numberSchema = `{"type":"object","properties":{"n":{"type":"integer"}},"required":["n"]}`

func withFunctions() inference.Request {
	req := chat()
	for _, name := range []string{"add", "sub"} {
		req.Functions = append(req.Functions, inference.Function{Name: name, Parameters: json.RawMessage(numberSchema)})
	}
	return req
}

func withFormat(schema string) inference.Request {
	req := chat()
	req.Format = &inference.Format{Schema: json.RawMessage(schema)}
	return req
}

type fataler interface{ Fatal(...any) }

func prepare(t fataler, req inference.Request) *engine.Plan {
	plan, err := engine.Prepare(req, config.Default().Limits)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// stream runs a request live, and holds the result to the promise that it begins with what was sent.
func stream(t fataler, req inference.Request, backend *script) (result inference.Result, sent string) {
	result, err := prepare(t, req).Run(context.Background(), backend, engine.Caller{Emit: func(delta inference.Delta) { sent += delta.Text }})
	if err != nil {
		t.Fatal(err)
	}
	if !strings.HasPrefix(result.Text, sent) {
		t.Fatal("sent ", sent, ", but the answer is ", result.Text)
	}
	return result, sent
}
