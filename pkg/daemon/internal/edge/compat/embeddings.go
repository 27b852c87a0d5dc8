package compat

import (
	"bytes"
	"io"
	"net/http"
)

// embed translates nothing: the owner's server reads the request, and its answer is the reply.
func (g *Gateway) embed(w http.ResponseWriter, r *http.Request) error {
	body, err := readBounded(w, r, g.service.Limits().RequestBody)
	if err != nil {
		return err
	}
	response, err := g.service.Embed(r.Context(), bytes.TrimPrefix(body, []byte("\ufeff")))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	// Another type could be a page, which a browser would run as Firefly's own.
	w.Header().Set("Content-Type", "application/json")
	w.Header()["Retry-After"] = response.Header["Retry-After"]
	w.WriteHeader(response.StatusCode)
	if _, err := io.Copy(w, response.Body); err != nil {
		panic(http.ErrAbortHandler) // so that half an answer does not pass for a whole one
	}
	return nil
}
