package nodeproto

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/keylock"
	"github.com/firefly-bridge/firefly/pkg/internal/retry"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// Request is the argument of every method.
type Request[T any] struct {
	Controller string `json:"controller"`
	Args       T      `json:"args"`
}

// The methods. [Client] describes each.
const (
	FindCLIsMethod       transport.Method[Request[transport.None], Inventory]             = "/v1/clis/find"
	CheckCLIMethod       transport.Method[Request[CLISpec], transport.None]               = "/v1/clis/check"
	PrepareCLIMethod     transport.Method[Request[CLISpec], Installation]                 = "/v1/clis/prepare"
	DeleteSessionsMethod transport.Method[Request[DeleteSessionsRequest], transport.None] = "/v1/clis/sessions/delete"

	ListWorkspacesMethod transport.Method[Request[transport.None], []Workspace]   = "/v1/workspaces/list"
	ResolveMethod        transport.Method[Request[ResolveRequest], Resolved]      = "/v1/workspaces/resolve"
	PrepareMethod        transport.Method[Request[Workspace], Prepared]           = "/v1/workspaces/prepare"
	NoteSetupMethod      transport.Method[Request[Workspace], transport.None]     = "/v1/workspaces/setup"
	CommitMethod         transport.Method[Request[CommitRequest], Committed]      = "/v1/workspaces/commit"
	DiffMethod           transport.Method[Request[DiffRequest], api.Diff]         = "/v1/workspaces/diff"
	MergeMethod          transport.Method[Request[MergeRequest], api.MergeReport] = "/v1/workspaces/merge"
	CleanMethod          transport.Method[Request[CleanRequest], api.CleanReport] = "/v1/workspaces/clean"
)

// retries is how often a call that the helper drops by restarting is made again. The pauses come to 0.6 seconds.
const retries = 5

// Client uses one machine's helper on behalf of one controller. It is safe for
// concurrent use.
type Client struct {
	rpc        *transport.Client
	controller string

	// node and home are set for another machine: its name, and the controller's own helper.
	node      string
	home      *Client
	supplying keylock.Locks
}

// NewClient returns a client that connects on first use.
func NewClient(dial transport.Dialer, controller string) *Client {
	return &Client{rpc: transport.NewClient(transport.Node, dial), controller: controller}
}

// NewRemoteClient is [NewClient] for another machine, which its refusals name. Home is the
// controller's own helper. Between the two, the client carries whatever a mirrored worktree needs.
func NewRemoteClient(node string, dial transport.Dialer, controller string, home *Client) *Client {
	return &Client{rpc: transport.NewRemoteClient(node, transport.Node, dial), controller: controller, node: node, home: home}
}

func (c *Client) isRemote() bool { return c.home != nil }

// CheckPulse fails if the helper is stuck.
func (c *Client) CheckPulse(ctx context.Context) error { return c.rpc.CheckPulse(ctx) }

// Close drops idle connections.
func (c *Client) Close() { c.rpc.CloseIdleConnections() }

// FindCLIs forgets what the helper has learned of the machine, and searches again.
func (c *Client) FindCLIs(ctx context.Context) (Inventory, error) {
	return call(ctx, c, FindCLIsMethod, transport.None{})
}

// CheckCLI refuses if a CLI is missing or has no sign-in. It runs nothing. A node that is too old to tell refuses nothing.
func (c *Client) CheckCLI(ctx context.Context, spec CLISpec) error {
	if _, err := call(ctx, c, CheckCLIMethod, spec); !transport.IsOutdated(err) {
		return err
	}
	return nil
}

// PrepareCLI makes a CLI ready to start. It runs the CLI only if that has changed.
func (c *Client) PrepareCLI(ctx context.Context, spec CLISpec) (Installation, error) {
	return call(ctx, c, PrepareCLIMethod, spec)
}

// DeleteSessions deletes what a CLI has saved of some sessions. One that is gone is no error.
func (c *Client) DeleteSessions(ctx context.Context, request DeleteSessionsRequest) error {
	_, err := call(ctx, c, DeleteSessionsMethod, request)
	return err
}

// ListWorkspaces returns the worktrees and private folders that have not been cleaned.
func (c *Client) ListWorkspaces(ctx context.Context) ([]Workspace, error) {
	workspaces, err := call(ctx, c, ListWorkspacesMethod, transport.None{})
	for i := range workspaces {
		workspaces[i].Origin = "" // only the controller names a checkout of its own
	}
	return workspaces, err
}

// ResolveWorkspace checks a place and pins what it means. It changes nothing.
func (c *Client) ResolveWorkspace(ctx context.Context, request ResolveRequest) (Resolved, error) {
	resolved, err := call(ctx, c, ResolveMethod, request)
	if err == nil && resolved.Workspace.ID != request.ID { // the daemon keys its own records by this
		return Resolved{}, api.Errorf(api.CodeProtocolMismatch, "%s answered for a workspace that it was not asked about", transport.Node)
	}
	resolved.Workspace.Origin = "" // only the controller names a checkout of its own
	if branch := strings.TrimSpace(request.Place.Branch); err == nil && branch != "" && resolved.Workspace.Target != branch {
		return Resolved{}, api.Errorf(api.CodeProtocolMismatch, "the node is too old to start from a named branch; run `firefly node upgrade` on it")
	}
	return resolved, err
}

// PrepareWorkspace creates the workspace on first use, and afterwards leaves its
// files alone. Call it before each attempt.
func (c *Client) PrepareWorkspace(ctx context.Context, workspace Workspace) (Prepared, error) {
	sent, err := c.supplyStart(ctx, workspace)
	if err != nil {
		return Prepared{}, err
	}
	prepared, err := call(ctx, c, PrepareMethod, workspace)
	prepared.Sent = sent
	return prepared, err
}

// NoteSetup says that whatever is new in a worktree was made by setup or by a check, and is not the
// agent's work. A node that is too old to tell the two apart is left as it is.
func (c *Client) NoteSetup(ctx context.Context, workspace Workspace) error {
	_, err := call(ctx, c, NoteSetupMethod, workspace)
	if transport.IsOutdated(err) {
		return nil
	}
	return err
}

// CommitWorkspace puts the changes made in a worktree on its branch, and does nothing in
// other kinds of workspace. A failure loses nothing, since the files are still there, so it
// is among the warnings too.
func (c *Client) CommitWorkspace(ctx context.Context, request CommitRequest) (Committed, error) {
	if request.Workspace.Kind != Worktree {
		return Committed{}, nil
	}
	committed, err := call(ctx, c, CommitMethod, request)
	if err != nil {
		committed.Warnings = []string{fmt.Sprintf("the changes in %s are not committed: %v", request.Workspace.Dir, err)}
	}
	return committed, err
}

// DiffWorkspace returns what differs from the workspace's base. It changes nothing.
func (c *Client) DiffWorkspace(ctx context.Context, request DiffRequest) (api.Diff, error) {
	return call(ctx, c, DiffMethod, request)
}

// MergeWorkspace merges a worktree into the checkout it came from, or changes nothing.
func (c *Client) MergeWorkspace(ctx context.Context, request MergeRequest) (api.MergeReport, error) {
	if request.IsMirrored() {
		return c.MergeInto(ctx, request, request.Origin)
	}
	return call(ctx, c, MergeMethod, request)
}

// CleanWorkspace removes what was made for the work, on the controller too. Without Force it loses nothing.
func (c *Client) CleanWorkspace(ctx context.Context, request CleanRequest) (api.CleanReport, error) {
	ws := request.Workspace
	removed, err := call(ctx, c, CleanMethod, request)
	if api.HasCode(err, api.CodeUnmergedWork) && ws.IsMirrored() { // the user may have merged it by hand
		if _, unsent := c.supply(ctx, ws); unsent == nil {
			removed, err = call(ctx, c, CleanMethod, request)
		}
	}
	if err == nil && ws.Kind == Worktree && !request.LeftBehind {
		_, err = call(ctx, cmp.Or(c.home, c), DropFetchedMethod, ws.ID)
	}
	return removed, err
}

func call[In, Out any](ctx context.Context, c *Client, method transport.Method[Request[In], Out], args In) (Out, error) {
	var backoff retry.Backoff
	for attempt := 0; ; attempt++ {
		out, err := method.Call(ctx, c.rpc, Request[In]{Controller: c.controller, Args: args})
		if attempt == retries || !retry.IsOutage(err) || transport.IsAbsent(err) {
			return out, err
		}
		select {
		case <-ctx.Done():
			return out, ctx.Err()
		case <-backoff.Next():
		}
	}
}
