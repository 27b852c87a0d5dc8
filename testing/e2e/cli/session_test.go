package cli

import (
	"context"
	"encoding/json"
	"net/http"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// session is an MCP client's connection, with the progress that it has been sent.
type session struct {
	*mcp.ClientSession
	progress chan string
}

func dial(ctx context.Context, transport mcp.Transport) (*session, error) {
	s := &session{progress: make(chan string, 1000)}
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { s.progress <- r.Params.Message },
	})
	var err error
	s.ClientSession, err = client.Connect(ctx, transport, nil)
	return s, err
}

func open(t *testing.T, transport mcp.Transport) *session {
	t.Helper()
	s, err := dial(t.Context(), transport)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// overStdio runs "firefly mcp".
func overStdio(s *suite.Suite, flags ...string) mcp.Transport {
	return &mcp.CommandTransport{Command: s.Command(context.Background(), append([]string{"mcp"}, flags...)...)}
}

func overHTTP(s *suite.Suite, token string) mcp.Transport {
	return &mcp.StreamableClientTransport{Endpoint: s.URL + "/mcp", HTTPClient: &http.Client{Transport: bearer(token)}}
}

type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(r)
}

// try calls a tool, and decodes either its structured result or its refusal.
func try[T any](ctx context.Context, s *session, tool string, arguments suite.Object) (T, error) {
	var answer T
	params := &mcp.CallToolParams{Name: tool, Arguments: arguments}
	params.SetProgressToken(7)
	result, err := s.CallTool(ctx, params)
	if err != nil {
		return answer, err
	}
	if result.IsError {
		var body api.ErrorResponse
		if err := json.Unmarshal([]byte(result.Content[0].(*mcp.TextContent).Text), &body); err != nil {
			return answer, err
		}
		return answer, body.Error
	}
	structured, err := json.Marshal(result.StructuredContent)
	if err != nil {
		return answer, err
	}
	err = json.Unmarshal(structured, &answer)
	return answer, err
}

func call[T any](t *testing.T, s *session, tool string, arguments suite.Object) T {
	t.Helper()
	answer, err := try[T](t.Context(), s, tool, arguments)
	if err != nil {
		t.Fatalf("%s: %v", tool, err)
	}
	return answer
}

func wantRefusal(t *testing.T, s *session, tool string, arguments suite.Object, code api.Code) {
	t.Helper()
	if _, err := try[any](t.Context(), s, tool, arguments); !api.HasCode(err, code) {
		t.Errorf("%s %v: got %v, want %s", tool, arguments, err, code)
	}
}
