package transport

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"syscall"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// maxMessage bounds a request or an answer. Larger things travel as streams.
const maxMessage = 256 << 20

// Method is a call's path, typed with its argument and result so that client and
// server cannot disagree:
//
//	const Probe transport.Method[ProbeRequest, CLI] = "/v1/probe"
type Method[In, Out any] string

// None is the argument or result of a method that has none.
type None struct{}

// Call runs the method on the client's service.
func (m Method[In, Out]) Call(ctx context.Context, client *Client, in In) (Out, error) {
	var out Out
	request, err := newRequest(ctx, string(m), in)
	if err != nil {
		return out, err
	}
	response, err := client.RoundTrip(request)
	if err != nil {
		return out, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return out, client.refusal(request, response)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxMessage))
	if err != nil {
		return out, client.unreachable(ctx, err)
	}
	err = json.Unmarshal(body, &out)
	return out, err
}

// Handle serves the method. The context of serve ends when the caller leaves.
func (m Method[In, Out]) Handle(mux *http.ServeMux, serve func(context.Context, In) (Out, error)) {
	mux.HandleFunc("POST "+string(m), func(w http.ResponseWriter, r *http.Request) {
		in, err := readArgument[In](w, r)
		if err != nil {
			writeError(w, err)
			return
		}
		out, err := serve(r.Context(), in)
		if err != nil && r.Context().Err() != nil {
			// If the caller is still there to read this, the service is stopping.
			err = api.Errorf(api.CodeUnavailable, "%s is stopping; try again", w.Header().Get(serviceHeader))
		}
		if err != nil {
			writeError(w, err)
			return
		}
		writeJSON(w, http.StatusOK, out)
	})
}

func newRequest(ctx context.Context, path string, in any) (*http.Request, error) {
	body, err := json.Marshal(in)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, BaseURL+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	return request, nil
}

// readArgument reads to the end of the body, since only from then on does
// net/http notice a caller that leaves.
func readArgument[In any](w http.ResponseWriter, r *http.Request) (In, error) {
	var in In
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxMessage))
	if err == nil {
		err = json.Unmarshal(body, &in)
	}
	if err != nil {
		return in, api.Errorf(api.CodeInvalidRequest, "read the argument of %s: %v", r.URL.Path, err)
	}
	return in, nil
}

func (c *Client) refusal(request *http.Request, response *http.Response) error {
	var body api.ErrorResponse
	if json.NewDecoder(io.LimitReader(response.Body, maxMessage)).Decode(&body) == nil && body.Error != nil {
		return body.Error
	}
	if response.StatusCode == http.StatusNotFound {
		return c.lacks(request.URL.Path)
	}
	return api.Errorf(api.CodeProtocolMismatch, "%s answered %s with %q; see `firefly doctor`", c.service, request.URL.Path, response.Status)
}

// ExplainFullDisk turns a write that found no room into an outage, which callers wait
// out, and returns any other error as it is.
func ExplainFullDisk(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return api.Errorf(api.CodeUnavailable, "the disk is full (%v); free some space, then try again", err)
	}
	return err
}

func writeError(w http.ResponseWriter, err error) {
	known := api.AsError(ExplainFullDisk(err))
	writeJSON(w, known.Code.Type().HTTPStatus(), api.ErrorResponse{Error: known})
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the caller has left
}
