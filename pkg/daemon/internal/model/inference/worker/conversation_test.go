package worker_test

import (
	"testing"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/worker"
)

type asked struct {
	inference.Request
	principal string
}

func base() asked {
	return asked{principal: "p", Request: inference.Request{
		Functions: []inference.Function{{Name: "f"}},
		Messages: []inference.Message{
			inference.TextMessage(inference.RoleSystem, "s"),
			inference.TextMessage(inference.RoleUser, "ab"),
			{Role: inference.RoleAssistant, Calls: []inference.Call{
				{ID: "1", Name: "f", Arguments: `{"a":9007199254740992,"b":"<"}`}, {ID: "2", Name: "f", Arguments: `{}`},
			}},
			{Role: inference.RoleTool, CallID: "1"},
			{Role: inference.RoleTool, CallID: "2"},
		},
	}}
}

func keyAfter(change func(*asked)) worker.Key {
	a := base()
	change(&a)
	conversation := worker.NewConversation(a.Request, true)
	digest := worker.NewDigest(a.principal, conversation.Key())
	digest.Add(conversation.Messages...)
	return digest.Key()
}

func TestKeyIgnoresOnlySpelling(t *testing.T) {
	original := keyAfter(func(*asked) {})
	for name, change := range map[string]func(*asked){
		"empty part":   func(a *asked) { a.Messages[2].Parts = []inference.Part{{}} },
		"JSON form":    func(a *asked) { a.Messages[2].Calls[0].Arguments = `{ "b": "\u003c", "a": 9007199254740992 }` },
		"result order": func(a *asked) { a.Messages[3], a.Messages[4] = a.Messages[4], a.Messages[3] },
	} {
		if keyAfter(change) != original {
			t.Errorf("%s changed the key", name)
		}
	}
	for name, change := range map[string]func(*asked){
		"principal":     func(a *asked) { a.principal = "q" },
		"model":         func(a *asked) { a.Model = "m" },
		"effort":        func(a *asked) { a.Effort = "low" },
		"schema":        func(a *asked) { a.Format = &inference.Format{Schema: []byte(`{}`)} },
		"description":   func(a *asked) { a.Functions[0].Description = "d" },
		"system prompt": func(a *asked) { a.Messages[0].Parts[0].Text = "t" },
		"role":          func(a *asked) { a.Messages[1].Role = inference.RoleAssistant },
		"split text":    func(a *asked) { a.Messages[1].Parts = []inference.Part{{Text: "a"}, {Text: "b"}} },
		"image":         func(a *asked) { a.Messages[1].Parts[0].Image = &inference.Image{Data: []byte("ab")} },
		"large number":  func(a *asked) { a.Messages[2].Calls[0].Arguments = `{"a":9007199254740993,"b":"<"}` },
		"trailing text": func(a *asked) { a.Messages[2].Calls[1].Arguments = `{} x` },
		"failure":       func(a *asked) { a.Messages[3].Failed = true },
	} {
		if keyAfter(change) == original {
			t.Errorf("%s left the key as it was", name)
		}
	}
}

func TestNearestEffort(t *testing.T) {
	supported := []string{"low", "medium", "high", "ultra"}
	for wanted, want := range map[string]string{"": "", "none": "low", "medium": "medium", "max": "high"} {
		if got := worker.NearestEffort(wanted, supported); got != want {
			t.Errorf("%q gave %q, want %q", wanted, got, want)
		}
	}
}

func TestAliasIsNoOtherFunctionsName(t *testing.T) {
	names := worker.NewNames([]inference.Function{{Name: "x"}, {Name: "caller_x"}}, func(name string) bool { return name == "x" })
	for _, name := range []string{"x", "caller_x"} {
		if back, declared := names.Declared(names.Offered(name)); back != name || !declared {
			t.Errorf("%s came back as %s", name, back)
		}
	}
	if _, declared := names.Declared("x"); declared {
		t.Error("the reserved name itself was taken as declared")
	}
}
