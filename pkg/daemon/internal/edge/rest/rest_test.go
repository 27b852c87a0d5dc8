package rest_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/rest"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/ops"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// eachRoute calls check with every operation's method, and a path that it serves.
func eachRoute(operations *ops.Ops, check func(method, path string)) {
	for _, operation := range operations.Table() {
		method, path, _ := strings.Cut(operation.Route, " ")
		check(method, rest.Prefix+strings.NewReplacer("{", "", "}", "").Replace(path[1:]))
	}
}

func TestWrongMethodIsToldTheRightOne(t *testing.T) {
	operations := ops.New(ops.Config{})
	handler := rest.New(operations)
	eachRoute(operations, func(method, path string) {
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodTrace, path, http.NoBody))
		if allowed := answer.Header().Get("Allow"); answer.Code != http.StatusMethodNotAllowed || !slices.Contains(strings.Split(allowed, ", "), method) {
			t.Errorf("TRACE %s answers %d and allows %q; want 405 and %s", path, answer.Code, allowed, method)
		}
	})
}

func TestAllowedOriginMayUseEveryRoute(t *testing.T) {
	const origin = "http://localhost:5173"
	handler := rest.CheckOrigin(func() *config.Config { return &config.Config{AllowedOrigins: []string{origin}} }, http.NotFoundHandler())
	eachRoute(ops.New(ops.Config{}), func(method, path string) {
		preflight, answer := httptest.NewRequestWithContext(t.Context(), http.MethodOptions, "http://localhost"+path, http.NoBody), httptest.NewRecorder()
		preflight.Header.Set("Origin", origin)
		handler.ServeHTTP(answer, preflight)
		if allowed := answer.Header().Get("Access-Control-Allow-Methods"); !slices.Contains(strings.Split(allowed, ", "), method) {
			t.Errorf("a browser may not send %s %s; it is allowed %q", method, path, allowed)
		}
	})
}
