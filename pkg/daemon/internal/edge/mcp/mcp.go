// Package mcp serves the operations as MCP tools, over stateless Streamable HTTP.
//
// A tool is its REST twin: its schemas come from the OpenAPI document, and a call
// runs through the REST handler as the same principal. So a tool cannot accept
// what REST refuses, and a new operation becomes a tool by itself. All that is
// added here is what a model needs: results that fit its context, and waits that
// end before its host gives up.
package mcp

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/rest"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/ops"
	"github.com/firefly-bridge/firefly/pkg/internal/hostproto"
)

// Server is the MCP endpoint. The caller is the principal of each request's context.
type Server struct {
	ops     *ops.Ops
	rest    *rest.API
	handler http.Handler
}

// New returns the endpoint over the given operations.
func New(operations *ops.Ops, twins *rest.API) *Server {
	s := &Server{ops: operations, rest: twins}
	// A daemon that no host uses does not pay for the schemas.
	server := sync.OnceValue(s.build)
	s.handler = mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server() }, &mcp.StreamableHTTPOptions{
		Stateless:                    true,
		PropagateRequestCancellation: true,
		// Host, Origin and size are checked as on every other route, by settings that can be reloaded.
		DisableLocalhostProtection: true,
		MaxRequestBodyBytes:        -1,
	})
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPost {
		_, text, err := compat.ReadText(w, r, s.ops.Limits(), compat.RoomForCommand)
		if err != nil {
			compat.WriteError(w, r, err)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(text))
	}
	s.handler.ServeHTTP(w, r)
}

func (s *Server) build() *mcp.Server {
	server := hostproto.NewServer(hostproto.Instructions)
	var tools []*tool
	for _, operation := range s.ops.Table() {
		if !operation.Tool {
			continue
		}
		t := newTool(operation, s.rest.OpenAPI())
		tools = append(tools, t)
		server.AddTool(t.definition, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return s.call(ctx, t, request), nil
		})
	}
	for _, t := range tools {
		noun, _, _ := strings.Cut(t.Name, "_")
		if i := slices.IndexFunc(tools, func(other *tool) bool { return other.Name == noun+"_get" }); i >= 0 {
			t.getter = tools[i]
		}
	}
	server.AddReceivingMiddleware(offerUsable(tools))
	return server
}

// offerUsable lists only the tools that the caller's scopes reach. The others can
// still be called, for a refusal that names the missing scope.
func offerUsable(tools []*tool) mcp.Middleware {
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if _, listing := request.(*mcp.ListToolsRequest); !listing {
				return next(ctx, method, request)
			}
			var usable []*mcp.Tool
			for _, t := range tools {
				if t.Caller(ctx).Has(t.Scopes...) {
					usable = append(usable, t.definition)
				}
			}
			return hostproto.ToolList(usable), nil
		}
	}
}
