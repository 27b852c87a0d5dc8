package nodeproto

import (
	"cmp"
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// The steps that carry a branch from one machine to another, in order.
const (
	ListCommitsMethod transport.Method[Request[ListCommitsRequest], []string]      = "/v1/branches/commits"
	ExportMethod      transport.Method[Request[ExportRequest], Export]             = "/v1/branches/export"
	ImportMethod      transport.Method[Request[ImportRequest], api.MergeReport]    = "/v1/branches/import"
	NoteMergedMethod  transport.Method[Request[NoteMergedRequest], transport.None] = "/v1/branches/merged"
	HoldMethod        transport.Method[Request[HoldRequest], transport.None]       = "/v1/branches/hold"
	// DropFetchedMethod takes a workspace's ID, and removes the references that [ImportMethod] and [HoldMethod] have made for it.
	DropFetchedMethod transport.Method[Request[string], transport.None] = "/v1/branches/drop"
)

// MaxPackBytes bounds the objects that one transfer carries.
const MaxPackBytes = 48 << 20

// ListCommitsRequest asks which commits the checkout around Dir already has.
type ListCommitsRequest struct {
	Dir string `json:"dir"`
	// Base is one to look for, however old.
	Base string `json:"base"`
}

// ExportRequest asks for a worktree's work, less the history of the commits in Have.
type ExportRequest struct {
	Workspace Workspace `json:"workspace"`
	Have      []string  `json:"have"`
	// Checked is as in [MergeRequest].
	Checked string `json:"checked,omitempty"`
}

// Export is a branch in transit. It is untrusted.
type Export struct {
	Branch string `json:"branch"`
	Head   string `json:"head"`
	// Bases are the newest commits in Head's history that are not the work's own.
	Bases []string `json:"bases,omitempty"`
	// Warnings name the work that Head leaves out.
	Warnings []string `json:"warnings,omitempty"`
	// Pack is in git's pack format.
	Pack []byte `json:"pack"`
}

// ImportRequest asks for a node's branch to be merged into the checkout around Dir.
type ImportRequest struct {
	// ID is the workspace's.
	ID     string `json:"id"`
	Dir    string `json:"dir"`
	Node   string `json:"node"`
	Export Export `json:"export"`
}

// HoldRequest asks for a commit of a workspace's to be kept in a checkout's repository, on no branch.
type HoldRequest struct {
	ID       string `json:"id"`
	Checkout string `json:"checkout"`
	Commit   string `json:"commit"`
}

// NoteMergedRequest tells a worktree's machine that a commit was merged elsewhere.
type NoteMergedRequest struct {
	Workspace Workspace `json:"workspace"`
	Commit    string    `json:"commit"`
}

// MergeInto fetches a worktree's work from this client's node, and merges it into the checkout
// around dir on the controller. A conflict changes nothing there but the remote-tracking branch.
func (c *Client) MergeInto(ctx context.Context, request MergeRequest, dir string) (api.MergeReport, error) {
	workspace := request.Workspace
	have, err := c.home.ListCommits(ctx, ListCommitsRequest{Dir: dir, Base: workspace.Base})
	if err != nil {
		return api.MergeReport{}, err
	}
	export, err := call(ctx, c, ExportMethod, ExportRequest{Workspace: workspace, Have: have, Checked: request.Checked})
	if err != nil {
		return api.MergeReport{}, err
	}
	if len(export.Bases) == 0 { // the first release sends none
		export.Bases = []string{workspace.Base}
	}
	merge, err := call(ctx, c.home, ImportMethod, ImportRequest{ID: workspace.ID, Dir: dir, Node: c.node, Export: export})
	if err == nil {
		c.noteMerged(ctx, workspace, export.Head)
	}
	return merge, err
}

// noteMerged may be lost. Then clean refuses until the merge is repeated, which changes nothing.
func (c *Client) noteMerged(ctx context.Context, workspace Workspace, commit string) {
	_, _ = call(ctx, c, NoteMergedMethod, NoteMergedRequest{Workspace: workspace, Commit: commit})
}

// ListCommits returns enough of a checkout's commits to find what another shares with it.
func (c *Client) ListCommits(ctx context.Context, request ListCommitsRequest) ([]string, error) {
	return call(ctx, c, ListCommitsMethod, request)
}

// BringHome keeps a commit of a worktree in the user's repository on the controller, from where any
// node can be given it. The commit stays there until the worktree is cleaned.
func (c *Client) BringHome(ctx context.Context, ws Workspace, commit string) error {
	if err := c.fetch(ctx, ws, commit); err != nil {
		return err
	}
	_, err := call(ctx, cmp.Or(c.home, c), HoldMethod, HoldRequest{ID: ws.ID, Checkout: ws.UserCheckout(), Commit: commit})
	return err
}

// fetch copies a commit from a worktree's mirror to its origin, if it has one.
func (c *Client) fetch(ctx context.Context, ws Workspace, commit string) error {
	if !IsObjectID(commit) {
		return c.nonsense()
	}
	if !ws.IsMirrored() {
		return nil
	}
	_, err := copyObjects(ctx, repository{c, ws.Checkout}, repository{c.home, ws.Origin}, []string{commit})
	return err
}

func (c *Client) nonsense() error {
	return api.Errorf(api.CodeProtocolMismatch, "the node %s answered with something other than the work that it was asked about", c.node)
}
