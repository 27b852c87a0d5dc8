package codexrpc_test

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/internal/codexrpc"
	"github.com/firefly-bridge/firefly/pkg/internal/jsonlines"
)

func TestMessagesAndAnswersArriveInTheOrderSent(t *testing.T) {
	near, far := net.Pipe()
	var seen []string
	conn := codexrpc.Connect(jsonlines.Open(near, 1<<10), func(m codexrpc.Message) {
		seen = append(seen, fmt.Sprintf("%s %s request=%t", m.Method, m.Params, m.ID != nil))
	})
	defer conn.Close()
	server := jsonlines.Open(far, 1<<10)
	defer server.Close()
	go func() {
		for _, reply := range []string{
			`{"method":"first","params":{"b":1,"a":2}}
{"id":"q","method":"second","params":{}}
{"method":"third"}
{"id":0,"result":null}`,
			`{"id":1,"error":{"code":-32600,"message":"no"}}`,
		} {
			_, _ = server.ReadLine()
			_, _ = fmt.Fprintln(far, reply)
		}
	}()

	if err := conn.Call(t.Context(), "ask", nil, nil); err != nil {
		t.Fatal(err)
	}
	want := []string{`first {"b":1,"a":2} request=false`, `second {} request=true`, `third  request=false`}
	if !slices.Equal(seen, want) {
		t.Errorf("before the answer came %q, want %q", seen, want)
	}
	err := conn.Call(t.Context(), "ask", nil, nil)
	if refusal, ok := errors.AsType[*codexrpc.Error](err); !ok || refusal.Message != "no" {
		t.Errorf("got %v, want the server's refusal", err)
	}
}
