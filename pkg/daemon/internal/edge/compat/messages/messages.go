// Package messages serves Anthropic's Messages API. It only translates: what a
// request means, and whether its answer is valid, is decided behind the gateway.
package messages

import (
	"net/http"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
)

// Register adds the API's routes to the gateway.
func Register(gateway *compat.Gateway) {
	routes := routes{gateway}
	gateway.Handle(http.MethodPost, "/v1/messages", routes.create)
	gateway.Handle(http.MethodPost, "/v1/messages/count_tokens", routes.countTokens)
}

type routes struct{ gateway *compat.Gateway }

// read returns r's request, with all of its history.
func (s routes) read(w http.ResponseWriter, r *http.Request) (compat.Body, compat.CompletionRequest, error) {
	body, err := s.gateway.ReadBody(w, r)
	if err != nil {
		return body, compat.CompletionRequest{}, err
	}
	request, previous := readRequest(body)
	if err := body.Err(); err != nil || previous == "" {
		return body, request, err
	}
	err = continueThread(r.Context(), s.gateway.Service(), previous, &request.Request)
	return body, request, err
}

func (s routes) create(w http.ResponseWriter, r *http.Request) error {
	body, request, err := s.read(w, r)
	if err != nil {
		return err
	}
	return s.gateway.Complete(w, r, body, request, newRenderer(body))
}

func (s routes) countTokens(w http.ResponseWriter, r *http.Request) error {
	_, request, err := s.read(w, r)
	if err != nil {
		return err
	}
	tokens, err := s.gateway.CountTokens(r, request)
	if err != nil {
		return err
	}
	return compat.WriteJSON(w, http.StatusOK, map[string]int{"input_tokens": tokens})
}
