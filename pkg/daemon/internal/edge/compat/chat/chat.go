// Package chat serves OpenAI's Chat Completions API. It only translates: what a
// request means, and whether its answer is valid, is decided behind the gateway.
package chat

import (
	"net/http"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
)

// Register adds the API's route to the gateway.
func Register(gateway *compat.Gateway) {
	gateway.Handle(http.MethodPost, "/v1/chat/completions", func(w http.ResponseWriter, r *http.Request) error {
		body, err := gateway.ReadBody(w, r)
		if err != nil {
			return err
		}
		request, renderer := readRequest(body)
		return gateway.Complete(w, r, body, request, renderer)
	})
}
