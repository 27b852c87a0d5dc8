// Package responses serves OpenAI's Responses API. It keeps no state: a response
// is a view of its job, and the ID of a response or of an item names that job.
package responses

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
)

// Register adds the API's routes to the gateway.
func Register(gateway *compat.Gateway) {
	routes := routes{gateway: gateway, archive: archive{gateway.Service()}}
	gateway.Handle(http.MethodPost, "/v1/responses", routes.create)
	gateway.Handle(http.MethodGet, "/v1/responses/{id}", routes.retrieve)
	gateway.Handle(http.MethodDelete, "/v1/responses/{id}", routes.delete)
	gateway.Handle(http.MethodPost, "/v1/responses/{id}/cancel", routes.cancel)
	gateway.Handle(http.MethodGet, "/v1/responses/{id}/input_items", routes.inputItems)
	gateway.Handle(http.MethodPost, "/v1/responses/input_tokens", routes.countTokens)
	gateway.Handle(http.MethodPost, "/v1/responses/compact", func(http.ResponseWriter, *http.Request) error {
		return api.Errorf(api.CodeUnsupportedEndpoint,
			"compaction is not served, since it gives an encrypted summary that only OpenAI can read; ask the model for a summary in a message instead")
	})
}

type routes struct {
	gateway *compat.Gateway
	archive archive
}

// read returns r's request, with all of its history.
func (s routes) read(w http.ResponseWriter, r *http.Request) (body compat.Body, request compat.CompletionRequest, settings echo, err error) {
	if body, err = s.gateway.ReadBody(w, r); err == nil {
		request, settings = readRequest(body)
		err = readHistory(r.Context(), s.archive, body, &request.Request, &settings)
	}
	return body, request, settings, err
}

func (s routes) countTokens(w http.ResponseWriter, r *http.Request) error {
	_, request, _, err := s.read(w, r)
	if err != nil {
		return err
	}
	tokens, err := s.gateway.CountTokens(r, request)
	if err != nil {
		return err
	}
	return compat.WriteJSON(w, http.StatusOK, map[string]any{"object": "response.input_tokens", "input_tokens": tokens})
}

func (s routes) create(w http.ResponseWriter, r *http.Request) error {
	body, request, echo, err := s.read(w, r)
	if err != nil {
		return err
	}
	if request.Echo, err = json.Marshal(echo); err != nil {
		return fmt.Errorf("encoding a response's settings: %w", err)
	}
	reply := newRenderer(echo, request.Request)
	if !echo.Background || request.Bridge.Background {
		return s.gateway.Complete(w, r, body, request, reply)
	}

	streamed := request.Live
	request.Bridge.Background, request.Live = true, false
	completion, err := s.gateway.Start(w, r, body, request)
	if err != nil {
		return err
	}
	defer completion.Close()
	if streamed {
		s.gateway.StreamWhole(w, r, completion, reply)
		return nil
	}
	job := completion.Job()
	if job.State.Ended() {
		// Only the stored job has the answer, as when an idempotency key is repeated.
		return s.show(w, r, responsePrefix+compat.NewHead(job, "").Key)
	}
	return compat.WriteJSON(w, http.StatusOK, reply.stored(compat.StoredCompletion{Job: job, Model: completion.Model()}))
}

func (s routes) retrieve(w http.ResponseWriter, r *http.Request) error {
	streamed, _ := strconv.ParseBool(r.URL.Query().Get("stream"))
	if r.ContentLength > 0 {
		// openai-go asks for a stream in the body of its GET.
		body, err := s.gateway.ReadBody(w, r)
		if err != nil {
			return err
		}
		streamed = body.Bool("stream", streamed)
	}
	if streamed {
		return s.resume(w, r)
	}
	return s.show(w, r, r.PathValue("id"))
}

func (s routes) show(w http.ResponseWriter, r *http.Request, id string) error {
	saved, err := s.archive.load(r.Context(), id)
	if err != nil {
		return err
	}
	return compat.WriteJSON(w, http.StatusOK, newRenderer(saved.echo, saved.request).stored(saved.StoredCompletion))
}

// resume streams a stored response again, from its start or after a given event.
func (s routes) resume(w http.ResponseWriter, r *http.Request) error {
	saved, err := s.archive.load(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	reply := newRenderer(saved.echo, saved.request)
	if after := r.URL.Query().Get("starting_after"); after != "" {
		last, err := strconv.ParseUint(after, 10, 30)
		if err != nil || !saved.echo.Background {
			return api.Errorf(api.CodeInvalidRequest,
				"starting_after must be a sequence number of a background response; leave it out to stream from the start").WithParam("starting_after")
		}
		reply.firstEvent = int(last) + 1
	}
	completion, err := s.gateway.Service().FollowCompletion(r.Context(), saved.Job.ID)
	if err != nil {
		return err
	}
	defer completion.Close()
	s.gateway.StreamWhole(w, r, completion, reply)
	return nil
}

// cancel is idempotent: a response that has ended is returned as it is.
func (s routes) cancel(w http.ResponseWriter, r *http.Request) error {
	id := r.PathValue("id")
	stored, err := s.archive.find(r.Context(), id)
	if err != nil {
		return err
	}
	if err := s.gateway.Service().CancelCompletion(r.Context(), stored.Job.ID); err != nil && !api.HasCode(err, api.CodeInvalidState) {
		return err
	}
	return s.show(w, r, id)
}

func (s routes) delete(w http.ResponseWriter, r *http.Request) error {
	id := r.PathValue("id")
	stored, err := s.archive.find(r.Context(), id)
	if err != nil {
		return err
	}
	if err := s.gateway.Service().ForgetCompletion(r.Context(), stored.Job.ID); err != nil {
		return err
	}
	return compat.WriteJSON(w, http.StatusOK, map[string]any{"id": id, "object": "response", "deleted": true})
}
