package transport

import (
	"context"
	"errors"
	"net/http"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// BaseURL is the origin of every request; the dialer decides where it goes.
const BaseURL = "http://localhost"

const idleConnections = 16

// Client reaches one service. It is safe for concurrent use, and is an
// [http.RoundTripper] for callers with routes of their own.
type Client struct {
	service Service
	// node names the machine of a service that is not on this one.
	node string
	dial Dialer
	pool *Pulse
}

// NewClient returns a client that connects on first use.
func NewClient(service Service, dial Dialer) *Client { return NewRemoteClient("", service, dial) }

// NewRemoteClient is [NewClient] for a service on the named node.
func NewRemoteClient(node string, service Service, dial Dialer) *Client {
	return &Client{service: service, node: node, dial: dial, pool: NewPulse(service, node, dial)}
}

// CheckPulse fails if the service is stuck.
func (c *Client) CheckPulse(ctx context.Context) error { return c.pool.Check(ctx) }

// RoundTrip sends the request and checks who answered it. When the service cannot
// be reached, the error has [api.CodeUnavailable].
func (c *Client) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	c.service.stamp(request.Header)
	response, err := c.pool.RoundTrip(request)
	if err != nil {
		return nil, c.unreachable(request.Context(), err)
	}
	if err := c.service.check(response.Header); err != nil {
		_ = response.Body.Close()
		return nil, err
	}
	return response, nil
}

// CloseIdleConnections closes the connections kept for later calls.
func (c *Client) CloseIdleConnections() { c.pool.CloseIdleConnections() }

func (c *Client) unreachable(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if _, explained := errors.AsType[*api.Error](cause); explained {
		return cause
	}
	explanation := api.Errorf(api.CodeUnavailable, "%s did not answer (%v); see `firefly doctor`", c.service, cause)
	if IsAbsent(cause) {
		explanation = api.Errorf(api.CodeUnavailable,
			"%s is not running; start it with `systemctl --user start firefly` or `firefly serve`", c.service)
	}
	return &unreachableError{explanation, cause}
}

// unreachableError reads as its explanation, and keeps the cause for [IsAbsent].
type unreachableError struct{ explanation, cause error }

func (e *unreachableError) Error() string   { return e.explanation.Error() }
func (e *unreachableError) Unwrap() []error { return []error{e.explanation, e.cause} }
