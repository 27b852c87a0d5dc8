package compat

import (
	"net/http"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// unserved answers a request that matches no route, with the likeliest reason.
func (g *Gateway) unserved(w http.ResponseWriter, r *http.Request) {
	if allowed := g.allowed(r, r.URL.Path); len(allowed) > 0 {
		WriteWrongMethod(w, r, allowed)
		return
	}
	WriteError(w, r, api.Errorf(api.CodeUnsupportedEndpoint, "%q is not served: %s", r.URL.Path, g.whyUnserved(r)))
}

// WriteWrongMethod answers a request for a path that is served only with other methods.
func WriteWrongMethod(w http.ResponseWriter, r *http.Request, methods []string) {
	allowed := strings.Join(methods, ", ")
	w.Header().Set("Allow", allowed)
	writeFailure(w, r, http.StatusMethodNotAllowed,
		api.Errorf(api.CodeInvalidRequest, "%s is not served on %q; use %s", r.Method, r.URL.Path, allowed))
}

// allowed returns the methods with which path is served.
func (g *Gateway) allowed(r *http.Request, path string) []string {
	probe := r.Clone(r.Context())
	probe.URL.Path, probe.URL.RawPath = path, ""
	for _, probe.Method = range []string{http.MethodGet, http.MethodPost} {
		_, pattern := g.mux.Handler(probe)
		if _, route, ok := strings.Cut(pattern, " "); ok {
			return g.methods[route]
		}
	}
	return nil
}

func (g *Gateway) whyUnserved(r *http.Request) string {
	path := r.URL.Path
	switch {
	case strings.HasPrefix(path, "/v1/v1/"):
		return "this client adds /v1 by itself, so remove /v1 from its base URL"
	case g.allowed(r, "/v1"+path) != nil:
		return "add /v1 to the client's base URL"
	case g.allowed(r, strings.TrimSuffix(path, "/")) != nil:
		return "remove the final slash"
	case path == "/v1/messages/batches":
		return noBatches
	}
	resource, _, _ := strings.Cut(strings.TrimPrefix(path, "/v1/"), "/")
	switch resource {
	case "moderations", "rerank", "audio", "images", "videos", "realtime", "fine_tuning":
		return "the coding CLIs behind Firefly only hold conversations in text; send this request to another provider"
	case "completions", "complete":
		return "the coding CLIs behind Firefly cannot continue raw text; use /v1/chat/completions"
	case "files", "uploads", "vector_stores":
		return "Firefly keeps no files; put text, images and documents in the request itself"
	case "assistants", "threads", "conversations":
		return "use /v1/responses, with previous_response_id to continue a conversation"
	case "batches":
		return noBatches
	}
	return "the model APIs are /v1/chat/completions, /v1/responses, /v1/messages and /v1/models, " +
		"and /v1/bridge/openapi.json describes the rest"
}

const noBatches = `Firefly queues single requests instead; add "bridge": {"background": true} to each`
