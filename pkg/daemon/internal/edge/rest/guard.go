package rest

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
)

// Authenticator returns the principal whose token this is.
type Authenticator func(ctx context.Context, secret string) (auth.Principal, error)

// AsOwner serves every request as the owner. It is for the control socket,
// which only the owner's account can connect to.
func AsOwner(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r.WithContext(auth.WithPrincipal(r.Context(), auth.Owner())))
	})
}

// ByToken serves each request as the principal whose token it carries.
func ByToken(authenticate Authenticator, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		principal, err := identify(r, authenticate)
		if err != nil {
			w.Header().Set("WWW-Authenticate", `Bearer realm="firefly"`)
			compat.WriteError(w, r, err)
			return
		}
		next.ServeHTTP(w, r.WithContext(auth.WithPrincipal(r.Context(), principal)))
	})
}

// identify tries both headers: Anthropic's SDKs send each if the environment
// has a value for each, and only one of them is then Firefly's.
func identify(r *http.Request, authenticate Authenticator) (auth.Principal, error) {
	var bearer string
	if fields := strings.Fields(r.Header.Get("Authorization")); len(fields) == 2 && strings.EqualFold(fields[0], "Bearer") {
		bearer = fields[1]
	}
	var refusal error
	for _, secret := range []string{bearer, r.Header.Get("X-Api-Key")} {
		if secret == "" {
			continue
		}
		principal, err := authenticate(r.Context(), secret)
		if err == nil {
			return principal, nil
		}
		refusal = cmp.Or(refusal, err)
	}
	return auth.Principal{}, cmp.Or[error](refusal, api.Errorf(api.CodeInvalidToken,
		"the request has no token; send one as `Authorization: Bearer TOKEN` or `x-api-key: TOKEN`, and get one with: firefly env"))
}

// WithHealth answers /healthz, to anybody, and passes on the rest.
func WithHealth(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/healthz" {
			next.ServeHTTP(w, r)
			return
		}
		_ = compat.WriteJSON(w, http.StatusOK, api.Health{Service: api.ServiceName, Protocol: api.ProtocolVersion}) // always encodes
	})
}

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
