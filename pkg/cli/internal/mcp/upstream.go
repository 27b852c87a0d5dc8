package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/service"
	"github.com/firefly-bridge/firefly/pkg/internal/buildinfo"
	"github.com/firefly-bridge/firefly/pkg/internal/hostproto"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

const (
	// reconnectPause is well within the grace that the daemon gives a lease.
	reconnectPause = time.Second
	// maxRepeats bounds how many restarts one read-only call rides out.
	maxRepeats = 3
)

// upstream is the daemon, as one host sees it.
type upstream struct {
	paths  paths.Paths
	host   hostproto.Host
	daemon *transport.Client
}

func newUpstream(p paths.Paths, host hostproto.Host) *upstream {
	return &upstream{paths: p, host: host, daemon: transport.NewClient(transport.Daemon, transport.Unix(p.ControlSocket()))}
}

// start returns once a service of this protocol answers, having started one if need be.
func (u *upstream) start(ctx context.Context) error { return service.FindOrStart(ctx, u.paths) }

// RoundTrip sends a request as the host.
func (u *upstream) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	u.host.Stamp(request.Header)
	response, err := u.daemon.RoundTrip(request)
	if err != nil || response.StatusCode < http.StatusBadRequest {
		return response, err
	}
	// The SDK would reduce a refusal that is not JSON-RPC's, such as of a body too large, to its status.
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	var refusal api.ErrorResponse
	if json.Unmarshal(body, &refusal) == nil && refusal.Error != nil {
		return nil, refusal.Error
	}
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

// holdLease holds the lease with whichever daemon is running, until ctx ends. It
// starts none, so that "firefly stop" stands until the host next calls a tool.
func (u *upstream) holdLease(ctx context.Context) {
	for {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, transport.BaseURL+hostproto.LeasePath, nil)
		if err != nil {
			return
		}
		// However the hold ends, the remedy is the same.
		if response, err := u.RoundTrip(request); err == nil {
			_, _ = io.Copy(io.Discard, response.Body)
			_ = response.Body.Close()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(reconnectPause):
		}
	}
}

// forward has the daemon answer whatever concerns tools. The SDK answers the rest here.
func (u *upstream) forward(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		switch request := request.(type) {
		case *mcp.ListToolsRequest:
			if err := u.start(ctx); err != nil {
				return nil, err
			}
			tools, err := u.tools(ctx)
			return hostproto.ToolList(tools), err
		case *mcp.CallToolRequest:
			return u.call(ctx, request)
		default:
			return next(ctx, method, request)
		}
	}
}

// connect opens a session for one request. The daemon is stateless, so that costs one round trip.
func (u *upstream) connect(ctx context.Context, options *mcp.ClientOptions) (*mcp.ClientSession, error) {
	client := mcp.NewClient(&mcp.Implementation{Name: "firefly-mcp", Version: buildinfo.Version}, options)
	return client.Connect(ctx, &mcp.StreamableClientTransport{
		Endpoint:             transport.BaseURL + hostproto.ToolsPath,
		HTTPClient:           &http.Client{Transport: u},
		MaxRetries:           -1,
		DisableStandaloneSSE: true,
	}, nil)
}

func (u *upstream) tools(ctx context.Context) ([]*mcp.Tool, error) {
	session, err := u.connect(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	list, err := session.ListTools(ctx, nil)
	if err != nil {
		return nil, err
	}
	return list.Tools, nil
}

func (u *upstream) call(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	if err := u.start(ctx); err != nil {
		return hostproto.Refusal(api.AsError(err)), nil
	}
	progress := &progressForwarder{to: request.Session, token: request.Params.GetProgressToken()}
	for repeats := 0; ; repeats++ {
		result, err := u.callOnce(ctx, request.Params, progress)
		if err != nil || repeats == maxRepeats || !unavailable(result) || !u.readOnly(ctx, request.Params.Name) {
			return result, err
		}
	}
}

func unavailable(result *mcp.CallToolResult) bool {
	refusal := hostproto.RefusalOf(result)
	return refusal != nil && refusal.Code == api.CodeUnavailable
}

// readOnly waits for a restarting daemon, whose socket stays open, and is false if it is gone.
func (u *upstream) readOnly(ctx context.Context, name string) bool {
	tools, _ := u.tools(ctx)
	return slices.ContainsFunc(tools, func(tool *mcp.Tool) bool {
		return tool.Name == name && tool.Annotations != nil && tool.Annotations.ReadOnlyHint
	})
}

// callOnce returns an error only for a fault in the MCP request itself. Any other is a result that the model can read.
func (u *upstream) callOnce(ctx context.Context, call *mcp.CallToolParamsRaw, progress *progressForwarder) (*mcp.CallToolResult, error) {
	session, err := u.connect(ctx, &mcp.ClientOptions{ProgressNotificationHandler: progress.pass})
	if err != nil {
		return hostproto.Refusal(api.AsError(err)), nil
	}
	defer session.Close()
	params := &mcp.CallToolParams{Name: call.Name}
	if len(call.Arguments) > 0 {
		params.Arguments = call.Arguments
	}
	if progress.token != nil {
		params.SetProgressToken(u.host.Lease)
	}
	result, err := session.CallTool(ctx, params)
	if fault, ok := errors.AsType[*jsonrpc.Error](err); ok && fault.Code == jsonrpc.CodeInvalidParams {
		return nil, fault
	}
	if known, ok := errors.AsType[*api.Error](err); ok && known.Code != api.CodeUnavailable {
		return hostproto.Refusal(known), nil
	}
	if err != nil {
		return hostproto.Refusal(api.Errorf(api.CodeUnavailable,
			"the connection to the service was lost (%v); the call may have taken effect, so check before repeating it", err)), nil
	}
	// The rest of the result belongs to the daemon's protocol revision, which may not be the host's.
	return &mcp.CallToolResult{Content: result.Content, StructuredContent: result.StructuredContent, IsError: result.IsError}, nil
}

// progressForwarder renumbers progress, which must keep rising when a call is repeated.
type progressForwarder struct {
	to *mcp.ServerSession
	// token is the host's own. It stays here, since the SDK's client panics on a number read from JSON.
	token any
	sent  float64
}

func (r *progressForwarder) pass(ctx context.Context, notice *mcp.ProgressNotificationClientRequest) {
	r.sent++
	// If the host is gone, the call's own answer fails too.
	_ = r.to.NotifyProgress(ctx, &mcp.ProgressNotificationParams{
		ProgressToken: r.token, Message: notice.Params.Message, Progress: r.sent,
	})
}
