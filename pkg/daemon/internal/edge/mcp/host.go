package mcp

import (
	"net/http"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/leases"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
	"github.com/firefly-bridge/firefly/pkg/internal/hostproto"
)

// AsHost serves a request of "firefly mcp" with the authority that it names, and
// holds its lease meanwhile. It must be reachable only on the control socket.
func AsHost(hosts *leases.Registry, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := hostproto.FromHeader(r.Header)
		if host.Lease == "" {
			compat.WriteError(w, r, api.Errorf(api.CodeInvalidRequest, "this route is for `firefly mcp`; other MCP clients use /mcp"))
			return
		}
		defer hosts.Hold(host.Lease)()
		ctx := auth.WithPrincipal(r.Context(), auth.Principal{ID: hostproto.Principal, Scopes: host.Scopes, Profiles: host.Profiles})
		next.ServeHTTP(w, r.WithContext(leases.NewContext(ctx, host.Lease)))
	})
}

// StayOpen answers a request only when its caller leaves, or stopping is closed.
func StayOpen(stopping <-chan struct{}) http.Handler {
	return http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-r.Context().Done():
		case <-stopping:
		}
	})
}
