package transport

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// excuseTime need only cover the connections that are already waiting.
const excuseTime = 300 * time.Millisecond

// Excuse briefly answers every request with why the service could not start. A
// supervised program calls it before it exits, since its supervisor keeps the
// sockets open and their clients would otherwise wait for ever. Only the owner's
// Unix socket is told the cause.
func Excuse(ctx context.Context, service Service, cause error, listeners ...net.Listener) error {
	ctx, cancel := context.WithTimeout(ctx, excuseTime)
	defer cancel()
	return Serve(ctx, Identify(service, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		excuse := api.Errorf(api.CodeUnavailable, "%s could not start; `firefly status` says why", service)
		if _, owner := r.Context().Value(http.LocalAddrContextKey).(*net.UnixAddr); owner {
			excuse = api.Errorf(api.AsError(cause).Code, "%s could not start: %v", service, cause)
		}
		writeError(w, excuse)
	})), excuseTime, listeners...)
}
