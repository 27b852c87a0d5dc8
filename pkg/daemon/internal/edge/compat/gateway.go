// Package compat is what the model APIs share: reading a request, running it,
// streaming its answer and reporting its failure. Its subpackages each translate
// one wire format to and from the inference model, and know no provider.
//
// A failure is never served as an answer. It is an error status for as long as
// the headers can be held back, and an error event after that.
package compat

import (
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// Gateway serves the model APIs. Host, Origin and token are checked before it.
type Gateway struct {
	service Service
	log     *slog.Logger
	mux     *http.ServeMux
	// methods lists, for each path, the methods that it is served with.
	methods map[string][]string
	started time.Time
}

// Handler serves one route. It returns an error only if it has written nothing.
type Handler func(w http.ResponseWriter, r *http.Request) error

// New returns a gateway that lists models and passes on embeddings. Each format adds its own routes.
func New(service Service, log *slog.Logger) *Gateway {
	g := &Gateway{service: service, log: log, mux: http.NewServeMux(), methods: map[string][]string{}, started: time.Now()}
	g.mux.HandleFunc("/", g.unserved)
	g.Handle(http.MethodGet, "/v1/models", g.listModels)
	g.Handle(http.MethodGet, "/v1/models/{name...}", g.getModel)
	g.Handle(http.MethodPost, "/v1/embeddings", g.embed)
	return g
}

// Service returns the operations behind the gateway.
func (g *Gateway) Service() Service { return g.service }

// Handle adds a route. It must not be called once the gateway is serving.
func (g *Gateway) Handle(method, path string, handler Handler) {
	g.methods[path] = append(g.methods[path], method)
	g.mux.HandleFunc(method+" "+path, func(w http.ResponseWriter, r *http.Request) {
		if err := handler(w, r); err != nil {
			WriteError(w, r, g.explain(r, err))
		}
	})
}

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) { g.mux.ServeHTTP(w, r) }

// explain turns err into what the caller is told, and logs Firefly's own faults.
func (g *Gateway) explain(r *http.Request, err error) *api.Error {
	failure := api.AsError(err)
	if failure.Code != api.CodeInternal {
		return failure
	}
	if r.Context().Err() != nil {
		// A caller that is still there to read this was cut off by a shutdown.
		return api.Errorf(api.CodeUnavailable, "Firefly stopped before the answer was ready; send the request again")
	}
	g.log.ErrorContext(r.Context(), "model request failed", "route", r.Pattern, "error", err)
	return failure
}

// speaksAnthropic reports whether the caller expects Anthropic's shapes. On the
// routes that both APIs have, only its version header tells.
func speaksAnthropic(r *http.Request) bool {
	if strings.HasPrefix(r.URL.Path, "/v1/chat/") || strings.HasPrefix(r.URL.Path, "/v1/responses") {
		return false
	}
	return strings.HasPrefix(r.URL.Path, "/v1/messages") || r.Header.Get("Anthropic-Version") != ""
}
