package nodeproto

import (
	"context"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// Request is the argument of every method.
type Request[T any] struct {
	Controller string `json:"controller"`
	Args       T      `json:"args"`
}

// The methods. [Client] describes each.
const (
	FindCLIsMethod   transport.Method[Request[transport.None], Inventory] = "/v1/clis/find"
	PrepareCLIMethod transport.Method[Request[CLISpec], Installation]     = "/v1/clis/prepare"

	ResolveMethod transport.Method[Request[ResolveRequest], Resolved]      = "/v1/workspaces/resolve"
	PrepareMethod transport.Method[Request[Workspace], Prepared]           = "/v1/workspaces/prepare"
	CommitMethod  transport.Method[Request[CommitRequest], Committed]      = "/v1/workspaces/commit"
	DiffMethod    transport.Method[Request[DiffRequest], api.Diff]         = "/v1/workspaces/diff"
	MergeMethod   transport.Method[Request[Workspace], api.MergeReport]    = "/v1/workspaces/merge"
	CleanMethod   transport.Method[Request[CleanRequest], api.CleanReport] = "/v1/workspaces/clean"
)

// A call that the helper drops by restarting is made again, this many times.
const (
	retries    = 3
	retryDelay = 200 * time.Millisecond
)

// Client uses one machine's helper on behalf of one controller. It is safe for
// concurrent use.
type Client struct {
	rpc        *transport.Client
	controller string
}

// NewClient returns a client that connects on first use.
func NewClient(dial transport.Dialer, controller string) *Client {
	return &Client{rpc: transport.NewClient(transport.Node, dial), controller: controller}
}

// Close drops idle connections.
func (c *Client) Close() { c.rpc.CloseIdleConnections() }

// FindCLIs forgets what the helper has learned of the machine, and searches again.
func (c *Client) FindCLIs(ctx context.Context) (Inventory, error) {
	return call(ctx, c, FindCLIsMethod, transport.None{})
}

// PrepareCLI makes a CLI ready to start. It runs the CLI only if that has changed.
func (c *Client) PrepareCLI(ctx context.Context, spec CLISpec) (Installation, error) {
	return call(ctx, c, PrepareCLIMethod, spec)
}

// ResolveWorkspace checks a place and pins what it means. It changes nothing.
func (c *Client) ResolveWorkspace(ctx context.Context, request ResolveRequest) (Resolved, error) {
	resolved, err := call(ctx, c, ResolveMethod, request)
	if err == nil && resolved.Workspace.ID != request.ID { // the daemon keys its own records by this
		return Resolved{}, api.Errorf(api.CodeProtocolMismatch, "%s answered for a workspace that it was not asked about", transport.Node)
	}
	return resolved, err
}

// PrepareWorkspace creates the workspace on first use, and afterwards leaves its
// files alone. Call it before each attempt.
func (c *Client) PrepareWorkspace(ctx context.Context, workspace Workspace) (Prepared, error) {
	return call(ctx, c, PrepareMethod, workspace)
}

// CommitWorkspace makes a worktree's branch hold what the worktree does. It does
// nothing in other kinds of workspace.
func (c *Client) CommitWorkspace(ctx context.Context, request CommitRequest) (Committed, error) {
	return call(ctx, c, CommitMethod, request)
}

// DiffWorkspace returns what differs from the workspace's base. It changes nothing.
func (c *Client) DiffWorkspace(ctx context.Context, request DiffRequest) (api.Diff, error) {
	return call(ctx, c, DiffMethod, request)
}

// MergeWorkspace merges a worktree into the checkout it came from, or changes nothing.
func (c *Client) MergeWorkspace(ctx context.Context, workspace Workspace) (api.MergeReport, error) {
	return call(ctx, c, MergeMethod, workspace)
}

// CleanWorkspace removes what was made for the work. Without Force it loses nothing.
func (c *Client) CleanWorkspace(ctx context.Context, request CleanRequest) (api.CleanReport, error) {
	return call(ctx, c, CleanMethod, request)
}

func call[In, Out any](ctx context.Context, c *Client, method transport.Method[Request[In], Out], args In) (Out, error) {
	for attempt := 0; ; attempt++ {
		out, err := method.Call(ctx, c.rpc, Request[In]{Controller: c.controller, Args: args})
		if attempt == retries || !api.HasCode(err, api.CodeUnavailable) || transport.IsAbsent(err) {
			return out, err
		}
		select {
		case <-ctx.Done():
			return out, ctx.Err()
		case <-time.After(retryDelay):
		}
	}
}
