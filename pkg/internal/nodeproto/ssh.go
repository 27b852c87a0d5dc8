package nodeproto

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// The local helper runs ssh for its daemon, whose sandbox lets it run nothing.
const (
	// ConnectStream carries a [Connected], and then a [transport.Link].
	ConnectStream transport.Stream[Remote]                 = "/v1/ssh/connect"
	UpgradeMethod transport.Method[Remote, transport.None] = "/v1/ssh/upgrade"
)

// Remote says how to reach another machine.
type Remote struct {
	// Name is the node's, for messages.
	Name        string `json:"name"`
	Destination string `json:"destination"`
	// HostKeys are the only keys to accept. With none, those that the user's own
	// ssh knows for the host are taken, or else the one that it presents.
	HostKeys []HostKey `json:"host_keys,omitempty"`
	AuthSock string    `json:"auth_sock,omitempty"`
}

// HostKey is a line of a known_hosts file, without its host.
type HostKey struct {
	// Marker is empty, "@cert-authority" or "@revoked".
	Marker string `json:"marker,omitempty"`
	Type   string `json:"type"`
	Key    []byte `json:"key"`
}

// Greeting begins the line on which `firefly-node stdio` prints its [Hello]. Both
// stay as they are in every protocol version, so that a mismatch can be told.
const Greeting = "firefly-node hello "

// Hello is what a machine says of itself. It is untrusted.
type Hello struct {
	Protocol int    `json:"protocol"`
	Version  string `json:"version"`
	User     string `json:"user"`
	Host     string `json:"host"`
	Home     string `json:"home"`
	HasTmux  bool   `json:"has_tmux"`
	// EndsAtLogout is set when systemd runs the services, for a user without linger.
	EndsAtLogout bool `json:"ends_at_logout"`
	// NoSystemd is set when `firefly serve` runs the services.
	NoSystemd bool `json:"no_systemd,omitempty"`
	// Problem says why the machine's services cannot be reached, if they cannot.
	Problem string `json:"problem,omitempty"`
}

// Connected describes a connection that has been made.
type Connected struct {
	Hello    Hello     `json:"hello"`
	HostKeys []HostKey `json:"host_keys"`
}

// Connect opens a link to another machine. The context bounds only that.
func (c *Client) Connect(ctx context.Context, remote Remote) (*transport.Link, Connected, error) {
	var connected Connected
	conn, err := ConnectStream.Open(ctx, c.rpc, remote)
	if err != nil {
		return nil, connected, err
	}
	// Nothing follows until the link has spoken, so the decoder cannot read too far.
	keep := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err = json.NewDecoder(conn).Decode(&connected)
	if keep(); err != nil {
		return nil, connected, errors.Join(api.Errorf(api.CodeUnavailable, "%s stopped while it connected; try again", transport.Node), conn.Close())
	}
	link, err := transport.NewLink(ctx, conn)
	return link, connected, err
}

// Upgrade has another machine run this one's helper and spawner.
func (c *Client) Upgrade(ctx context.Context, remote Remote) error {
	_, err := UpgradeMethod.Call(ctx, c.rpc, remote)
	return err
}
