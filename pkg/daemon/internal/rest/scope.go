package rest

import (
	"net/http"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/compat"
)

// WithScope guards a route that is no operation, and so checks no scope itself.
func WithScope(scope api.Scope, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := auth.Caller(r.Context()).Require(scope); err != nil {
			compat.WriteError(w, r, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}
