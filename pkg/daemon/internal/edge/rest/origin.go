package rest

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// CheckOrigin keeps web pages out. Host stops one that has pointed its own name
// at this machine, and Origin one that calls from another site. Only the origins
// that the owner lists get CORS.
func CheckOrigin(settings func() *config.Config, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		cfg, host, origin := settings(), hostname(r.Host), r.Header.Get("Origin")
		switch {
		case !allowedHost(cfg, host):
			compat.WriteError(w, r, api.Errorf(api.CodeForbidden, "requests for the host %q are not served; add it to allowed_hosts", host))
		case origin == "" || strings.EqualFold(origin, "http://"+r.Host):
			next.ServeHTTP(w, r)
		case !containsFold(cfg.AllowedOrigins, origin):
			compat.WriteError(w, r, api.Errorf(api.CodeForbidden, "requests from the origin %q are not served; add it to allowed_origins", origin))
		default:
			serveCrossOrigin(w, r, next)
		}
	})
}

func hostname(hostPort string) string {
	return strings.TrimSuffix((&url.URL{Host: hostPort}).Hostname(), ".")
}

func allowedHost(cfg *config.Config, host string) bool {
	address, err := netip.ParseAddr(host)
	named := func(entry string) bool {
		return strings.EqualFold(entry, host) || strings.EqualFold(hostname(entry), host)
	}
	// 0.0.0.0 is how a page reaches loopback without naming it, so listening there does not allow it.
	listenedOn := err == nil && !address.IsUnspecified() && slices.ContainsFunc(cfg.Listen, named)
	return named("localhost") || address.IsLoopback() || listenedOn || slices.ContainsFunc(cfg.AllowedHosts, named)
}

func containsFold(list []string, text string) bool {
	return slices.ContainsFunc(list, func(entry string) bool { return strings.EqualFold(entry, text) })
}

func serveCrossOrigin(w http.ResponseWriter, r *http.Request, next http.Handler) {
	header := w.Header()
	header.Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
	header.Set("Access-Control-Expose-Headers", "*")
	header.Add("Vary", "Origin")
	if r.Method != http.MethodOptions {
		next.ServeHTTP(w, r)
		return
	}
	header.Set("Access-Control-Allow-Methods", strings.Join(methods(), ", "))
	header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	header.Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
}
