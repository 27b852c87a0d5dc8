package suite

import (
	"net/http"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// ChatPath is the route of Chat Completions.
const ChatPath = "/v1/chat/completions"

// Object is a JSON object.
type Object = map[string]any

// Chat is the body of a request for one user message.
func Chat(profile, prompt string) Object {
	return Object{"model": "bridge/" + profile, "messages": []Object{Message("user", prompt)}}
}

// Message is a message of Chat Completions.
func Message(role, text string) Object { return Object{"role": role, "content": text} }

// Function declares a function that takes any arguments.
func Function(name string) Object {
	return Object{"type": "function", "function": Object{"name": name, "parameters": Object{"type": "object"}}}
}

// Ask sends one user message to a profile.
func (s *Suite) Ask(tb testing.TB, token, profile, prompt string, header ...string) Response {
	tb.Helper()
	return s.Do(tb, http.MethodPost, ChatPath, token, Chat(profile, prompt), header...)
}

// JobID names the job that made a completion.
func (r Response) JobID() string { return r.Header.Get("X-Bridge-Job-Id") }

// WantAnswer checks that the response is a completion with the given text.
func (r Response) WantAnswer(tb testing.TB, text string) {
	tb.Helper()
	var completion struct {
		Choices []struct{ Message struct{ Content string } }
	}
	r.Decode(tb, &completion)
	if r.Status != http.StatusOK || len(completion.Choices) != 1 || completion.Choices[0].Message.Content != text {
		tb.Fatalf("got %d %s\nwant the answer %q", r.Status, r.Body, text)
	}
}

// WantError checks that the response is an error with the given code, and returns it.
func (r Response) WantError(tb testing.TB, code api.Code) api.Error {
	tb.Helper()
	var body api.ErrorResponse
	r.Decode(tb, &body)
	if body.Error == nil || body.Error.Code != code || r.Status != code.Type().HTTPStatus() {
		tb.Fatalf("got %d %s\nwant %d with the code %s", r.Status, r.Body, code.Type().HTTPStatus(), code)
	}
	return *body.Error
}
