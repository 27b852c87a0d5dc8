package suite

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
)

// Proxy passes requests on to an origin, with their Host header as it was.
//
// It reads each body first. A server closes the body once the answer begins, and a
// proxy that was still reading it would drop the connection in the middle of that answer.
func Proxy(origin *url.URL) http.Handler {
	proxy := httputil.NewSingleHostReverseProxy(origin)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		proxy.ServeHTTP(w, r)
	})
}
