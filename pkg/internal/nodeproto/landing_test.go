package nodeproto

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
	"github.com/firefly-bridge/firefly/testing/assert"
)

func TestAMalformedStackIsRefused(t *testing.T) {
	ask := func(answer Stack) error {
		mux := http.NewServeMux()
		StackMethod.Handle(mux, func(context.Context, Request[StackRequest]) (Stack, error) { return answer, nil })
		node := httptest.NewServer(transport.Identify(transport.Node, mux))
		defer node.Close()
		client := NewClient(func(ctx context.Context) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", node.Listener.Addr().String())
		}, "controller")
		defer client.Close()
		_, err := client.Stack(t.Context(), StackRequest{Candidates: []Candidate{{Workspace: Workspace{ID: "job_a"}}}})
		return err
	}
	tip, conflict := strings.Repeat("a", 40), []Rejection{{ID: "job_a", Error: api.Errorf(api.CodeMergeConflict, "it conflicts"), Repairable: true}}
	assert.NoError(t, ask(Stack{Tip: tip, Rejected: conflict}))
	assert.Refused(t, ask(Stack{Tip: "main", Rejected: conflict}), api.CodeProtocolMismatch)
	assert.Refused(t, ask(Stack{Tip: tip, Rejected: []Rejection{{ID: "job_a"}}}), api.CodeProtocolMismatch)
}
