package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// maxErrorBytes bounds what is read of a failed request's body.
const maxErrorBytes = 1 << 20

// Option adjusts a request that creates something.
type Option func(*request)

// IdempotencyKey makes a request safe to repeat: the same key and arguments give
// what the first request created, and other arguments give
// [api.CodeIdempotencyConflict].
func IdempotencyKey(key string) Option {
	return func(r *request) { r.idempotencyKey = key }
}

type request struct {
	method string
	path   string
	query  url.Values
	// body is sent as JSON unless it is nil.
	body           any
	idempotencyKey string
}

// route returns the path of a management route. Each segment stays one, whatever a name holds.
func route(segments ...string) string {
	path := []string{"/v1/bridge"}
	for _, segment := range segments {
		escaped := url.PathEscape(segment)
		if strings.Trim(segment, ".") == "" {
			escaped = strings.ReplaceAll(segment, ".", "%2E")
		}
		path = append(path, escaped)
	}
	return strings.Join(path, "/")
}

func get[T any](ctx context.Context, c *Client, path string, query url.Values) (T, error) {
	return call[T](ctx, c, request{method: http.MethodGet, path: path, query: query})
}

func post[T any](ctx context.Context, c *Client, path string, body any, options ...Option) (T, error) {
	r := request{method: http.MethodPost, path: path, body: body}
	for _, option := range options {
		option(&r)
	}
	return call[T](ctx, c, r)
}

// call sends r and decodes the answer.
func call[T any](ctx context.Context, c *Client, r request) (T, error) {
	var answer T
	response, err := c.send(ctx, r)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return answer, c.unreachable(ctx, err)
	}
	if response.StatusCode != http.StatusNoContent && json.Unmarshal(body, &answer) != nil {
		return answer, c.stranger()
	}
	return answer, nil
}

// send returns only a successful response, whose body the caller closes.
func (c *Client) send(ctx context.Context, r request) (*http.Response, error) {
	outgoing, err := c.build(ctx, r)
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(outgoing)
	if err != nil {
		return nil, c.unreachable(ctx, err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response, nil
	}
	defer response.Body.Close()
	var refusal api.ErrorResponse
	err = json.NewDecoder(io.LimitReader(response.Body, maxErrorBytes)).Decode(&refusal)
	if err != nil || refusal.Error == nil || refusal.Error.Code == "" {
		return nil, fmt.Errorf("%w (%s)", c.stranger(), response.Status)
	}
	return nil, refusal.Error
}

func (c *Client) build(ctx context.Context, r request) (*http.Request, error) {
	if strings.HasSuffix(r.path, "/") || strings.Contains(r.path, "//") {
		return nil, api.Errorf(api.CodeInvalidRequest, "the ID or name is empty")
	}
	var body bytes.Buffer
	if r.body != nil {
		encoder := json.NewEncoder(&body)
		// Escaping markup would make a prompt up to six times its size against the body limit.
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(r.body); err != nil {
			return nil, err
		}
	}
	outgoing, err := http.NewRequestWithContext(ctx, r.method, c.base+r.path, &body)
	if err != nil {
		return nil, err
	}
	outgoing.URL.RawQuery = r.query.Encode()
	if r.body != nil {
		outgoing.Header.Set("Content-Type", "application/json")
	}
	if r.idempotencyKey != "" {
		outgoing.Header.Set(api.HeaderIdempotencyKey, r.idempotencyKey)
	}
	if c.token != "" {
		outgoing.Header.Set("Authorization", "Bearer "+c.token)
	}
	return outgoing, nil
}

// unreachable explains a failed connection, unless the caller's context ended it.
func (c *Client) unreachable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if stuck, ok := errors.AsType[*api.Error](err); ok {
		return stuck
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return api.Errorf(api.CodeUnavailable,
			"no service answers at %s (%v); start it with `systemctl --user start firefly` or `firefly serve`", c.address, failed.Err)
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return api.Errorf(api.CodeUnavailable, "lost the connection to the service at %s: %v", c.address, err)
}
