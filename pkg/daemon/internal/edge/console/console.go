// Package console serves the browser console, which is built from web/ into dist/.
//
// The page has no powers of its own: it calls the public API with a token. The
// token is never a cookie, which every other port on localhost would be sent too.
package console

import (
	"context"
	"io"
	"net/http"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
)

// codeBytes bounds what a stranger can have read.
const codeBytes = 256

// SignIn spends a link's code on a token.
type SignIn func(ctx context.Context, code string) (api.Token, error)

// With serves the page and its sign-in, neither of which takes a token, and passes on the rest.
func With(signIn SignIn, next http.Handler) http.Handler {
	own := http.NewServeMux()
	own.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { serveFile(w, r, "index.html") })
	own.HandleFunc("GET /console/{file}", func(w http.ResponseWriter, r *http.Request) { serveFile(w, r, r.PathValue("file")) })
	own.HandleFunc("POST /console/sign-in", func(w http.ResponseWriter, r *http.Request) {
		code, _ := io.ReadAll(io.LimitReader(r.Body, codeBytes)) // Part of a code matches no link.
		token, err := signIn(r.Context(), string(code))
		w.Header().Set("Cache-Control", "no-store")
		if err == nil {
			err = compat.WriteJSON(w, http.StatusCreated, token)
		}
		if err != nil {
			compat.WriteError(w, r, err)
		}
	})
	own.Handle("/", next)
	return own
}
