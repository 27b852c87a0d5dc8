// Package messages serves Anthropic's Messages API. It only translates: what a
// request means, and whether its answer is valid, is decided behind the gateway.
package messages

import (
	"net/http"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/compat"
)

// Register adds the API's routes to the gateway.
func Register(gateway *compat.Gateway) {
	routes := routes{gateway}
	gateway.Handle(http.MethodPost, "/v1/messages", routes.create)
	gateway.Handle(http.MethodPost, "/v1/messages/count_tokens", routes.countTokens)
}

type routes struct{ gateway *compat.Gateway }

func (s routes) create(w http.ResponseWriter, r *http.Request) error {
	body, err := s.gateway.ReadBody(w, r)
	if err != nil {
		return err
	}
	request, renderer := readRequest(body)
	return s.gateway.Complete(w, r, body, request, renderer)
}

func (s routes) countTokens(w http.ResponseWriter, r *http.Request) error {
	body, err := s.gateway.ReadBody(w, r)
	if err != nil {
		return err
	}
	request, _ := readRequest(body)
	if err := body.Err(); err != nil {
		return err
	}
	if err := s.gateway.Service().CheckModel(r.Context(), request.Model); err != nil {
		return err
	}
	return compat.WriteJSON(w, http.StatusOK, map[string]int{"input_tokens": estimateTokens(request.Request)})
}
