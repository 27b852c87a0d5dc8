// Package client calls Firefly's management API from Go.
//
// A [Client] exists only for a service that has identified itself as Firefly and
// speaks this package's protocol, so no token or prompt goes to another program
// that holds the address. Every refusal, and every failure to reach the service,
// is an [*api.Error]. Wherever a method takes an ID, a unique prefix of it or a
// name will do. A name that was used twice stands for the newest job or run.
//
// For completions, point an OpenAI or Anthropic SDK at the service instead.
package client

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// Client is a connection to one service. It is safe for concurrent use, and
// keeps working across a restart of the service.
type Client struct {
	http *http.Client
	// base has no trailing slash.
	base string
	// address is what messages call the service's place.
	address string
	token   string
}

// DialLocal connects, as the owner, to the service of the user who runs this program.
func DialLocal(ctx context.Context) (*Client, error) {
	p, err := paths.FromEnv()
	if err != nil {
		return nil, err
	}
	return DialSocket(ctx, p.ControlSocket())
}

// DialSocket connects, as the owner, to the control socket at path. A call to a service
// that is stuck fails with [api.CodeUnavailable] after ten seconds.
func DialSocket(ctx context.Context, path string) (*Client, error) {
	dial := func(ctx context.Context) (net.Conn, error) { return transport.DialUnix(ctx, path) }
	return connect(ctx, &Client{
		http:    &http.Client{Transport: transport.NewPulse(transport.Daemon, "", dial)},
		base:    "http://localhost",
		address: path,
	})
}

// Dial connects to the service at an address such as "http://127.0.0.1:8766",
// with the authority of token. The "/v1" of an OpenAI base URL may be left on.
func Dial(ctx context.Context, address, token string) (*Client, error) {
	base := strings.TrimSuffix(strings.TrimRight(strings.TrimSpace(address), "/"), "/v1")
	if u, err := url.Parse(base); err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, api.Errorf(api.CodeInvalidRequest, "%q is not an address like http://127.0.0.1:8766", address)
	}
	return connect(ctx, &Client{
		http:    &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment}},
		base:    base,
		address: base,
		token:   strings.TrimSpace(token),
	})
}

func connect(ctx context.Context, c *Client) (*Client, error) {
	// A redirect would lead to a listener that has not been identified.
	c.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	if err := c.identify(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Client) identify(ctx context.Context) error {
	anonymous := *c
	anonymous.token = ""
	health, err := call[api.Health](ctx, &anonymous, request{method: http.MethodGet, path: "/healthz"})
	switch {
	case err != nil:
		return err
	case health.Service != api.ServiceName:
		return c.stranger()
	case health.Protocol != api.ProtocolVersion:
		return api.Errorf(api.CodeProtocolMismatch,
			"the service at %s speaks protocol %d and this program speaks %d; restart the service, or upgrade the older of the two",
			c.address, health.Protocol, api.ProtocolVersion)
	}
	return nil
}

func (c *Client) stranger() error {
	return api.Errorf(api.CodeProtocolMismatch, "the program at %s does not answer as Firefly does; check the address", c.address)
}

// Close releases the idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }
