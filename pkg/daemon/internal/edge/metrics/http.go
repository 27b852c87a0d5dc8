package metrics

import (
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const otherRoute = "other"

// routeLabels each stand for all the paths below them. The first that matches wins.
func routeLabels() []string {
	return []string{
		"/v1/chat/completions", "/v1/responses", "/v1/messages", "/v1/models", "/v1/embeddings",
		"/v1/bridge/events", "/v1/bridge", "/mcp", "/metrics", "/healthz",
	}
}

// Instrument counts and times the requests that next answers, refusals included.
func (m *Metrics) Instrument(next http.Handler) http.Handler {
	measured := func(route string) http.Handler {
		label := prometheus.Labels{"route": route}
		return promhttp.InstrumentHandlerDuration(m.requestDuration.MustCurryWith(label),
			promhttp.InstrumentHandlerCounter(m.requests.MustCurryWith(label), next))
	}
	routes := routeLabels()
	handlers := make([]http.Handler, len(routes))
	for i, route := range routes {
		handlers[i] = measured(route)
	}
	other := measured(otherRoute)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for i, route := range routes {
			if rest, ok := strings.CutPrefix(r.URL.Path, route); ok && (rest == "" || rest[0] == '/') {
				handlers[i].ServeHTTP(w, r)
				return
			}
		}
		other.ServeHTTP(w, r)
	})
}
