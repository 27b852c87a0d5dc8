package suite

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// Response is an HTTP response, read to its end.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// Token creates a token and returns its secret. With no scopes it has infer.
func (s *Suite) Token(tb testing.TB, scopes ...api.Scope) string {
	tb.Helper()
	token, err := s.Client.CreateToken(tb.Context(), api.CreateToken{Name: "test-" + strings.ToLower(rand.Text()), Scopes: scopes})
	if err != nil {
		tb.Fatal(err)
	}
	return token.Secret
}

// Do makes a request, which must get a response; see [Suite.Open].
func (s *Suite) Do(tb testing.TB, method, path, token string, body any, header ...string) Response {
	tb.Helper()
	response, err := s.Fetch(tb.Context(), method, path, token, body, header...)
	if err != nil {
		tb.Fatal(err)
	}
	return response
}

// DoAsOwner is [Suite.Do] over the control socket, which needs no token.
func (s *Suite) DoAsOwner(tb testing.TB, method, path string, body any, header ...string) Response {
	tb.Helper()
	owner := *s
	owner.http = &http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", s.ControlSocket())
	}}}
	return owner.Do(tb, method, path, "", body, header...)
}

// Fetch is [Suite.Do] for a request that may get none, or for another goroutine.
func (s *Suite) Fetch(ctx context.Context, method, path, token string, body any, header ...string) (Response, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	response, err := s.Open(ctx, method, path, token, body, header...)
	if err != nil {
		return Response{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return Response{Status: response.StatusCode, Header: response.Header, Body: string(text)}, err
}

// Open makes a request and leaves the body to the caller. A body that is a
// string is sent as it is, and any other as JSON. An empty token is left out.
// The header is given as names and values in turn.
func (s *Suite) Open(ctx context.Context, method, path, token string, body any, header ...string) (*http.Response, error) {
	text, isText := body.(string)
	if !isText && body != nil {
		data, err := json.Marshal(body)
		if err != nil {
			return nil, err
		}
		text = string(data)
	}
	request, err := http.NewRequestWithContext(ctx, method, s.URL+path, strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	// A kept connection would break when a test kills the daemon.
	request.Close = true
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	return s.http.Do(request)
}

// Decode reads the body as JSON.
func (r Response) Decode(tb testing.TB, into any) {
	tb.Helper()
	if err := json.Unmarshal([]byte(r.Body), into); err != nil {
		tb.Fatalf("%v in the body of a %d: %s", err, r.Status, r.Body)
	}
}
