package rest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/ops"
)

const jsonLines = "application/x-ndjson"

func (a *API) mountExec() {
	event := a.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[api.ExecEvent](), true, "")
	huma.Register(a.huma, huma.Operation{
		OperationID: "job_exec", Method: http.MethodPost, Path: Prefix + "jobs/{id}/exec", Tags: []string{"job"},
		Summary:     "Run a command in a job's workspace, and follow its output; it ends if the caller leaves",
		Description: fmt.Sprintf("Needs one of the scopes [%s].", api.ScopeTerminalsExecute),
		Responses: map[string]*huma.Response{"200": {
			Description: "Each line is one object. The first has the ID, and the last the exit or an error.",
			Content:     map[string]*huma.MediaType{jsonLines: {Schema: event}},
		}},
		MaxBodyBytes: -1, BodyReadTimeout: -1, RejectUnknownQueryParameters: true,
	}, func(ctx context.Context, in *ops.ExecRequest) (*huma.StreamResponse, error) {
		exec, err := a.ops.StartExec(ctx, *in)
		if err != nil {
			return nil, fail(ctx, err)
		}
		return &huma.StreamResponse{Body: func(exchange huma.Context) {
			_, w := humago.Unwrap(exchange)
			w.Header().Set("Content-Type", jsonLines)
			w.Header().Set("Cache-Control", "no-cache")
			relayExec(ctx, w, exec)
		}}, nil
	})
}

// relayExec gives its writes no deadline, since a caller may read as slowly as a pager does.
func relayExec(ctx context.Context, w http.ResponseWriter, exec *ops.Exec) {
	connected, leave := context.WithCancel(ctx)
	defer leave()
	var writing sync.Mutex
	send := func(event api.ExecEvent) {
		writing.Lock()
		defer writing.Unlock()
		if json.NewEncoder(w).Encode(event) != nil || http.NewResponseController(w).Flush() != nil {
			leave()
		}
	}
	// Writing finds out a caller whose machine has gone, and keeps a proxy from giving up on a quiet command.
	var keepalive sync.WaitGroup
	keepalive.Go(func() {
		for {
			select {
			case <-time.After(keepaliveInterval):
				send(api.ExecEvent{})
			case <-connected.Done():
				return
			}
		}
	})
	exit, err := exec.Relay(connected, send)
	leave()
	if keepalive.Wait(); err != nil {
		send(api.ExecEvent{Error: api.AsError(err)})
	} else {
		send(api.ExecEvent{Exit: &exit})
	}
}
