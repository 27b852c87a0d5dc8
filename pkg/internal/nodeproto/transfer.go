package nodeproto

import (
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
	// Warning names the work that Head leaves out.
	Warning string `json:"warning,omitempty"`
	// Pack is in git's pack format.
	Pack []byte `json:"pack"`
}

// ImportRequest asks for a node's branch to be merged into the checkout around Dir.
type ImportRequest struct {
	Dir    string `json:"dir"`
	Node   string `json:"node"`
	Export Export `json:"export"`
}

// NoteMergedRequest tells a worktree's machine that a commit was merged elsewhere.
type NoteMergedRequest struct {
	Workspace Workspace `json:"workspace"`
	Commit    string    `json:"commit"`
}

// MergeFrom fetches a worktree's work from another node's helper, and merges it into
// the checkout around dir on this one's machine. A conflict changes nothing there but
// the remote-tracking branch.
func (c *Client) MergeFrom(ctx context.Context, node string, from *Client, request MergeRequest, dir string) (api.MergeReport, error) {
	workspace := request.Workspace
	have, err := call(ctx, c, ListCommitsMethod, ListCommitsRequest{Dir: dir, Base: workspace.Base})
	if err != nil {
		return api.MergeReport{}, err
	}
	export, err := call(ctx, from, ExportMethod, ExportRequest{Workspace: workspace, Have: have, Checked: request.Checked})
	if err != nil {
		return api.MergeReport{}, err
	}
	if len(export.Bases) == 0 { // the first release sends none
		export.Bases = []string{workspace.Base}
	}
	merge, err := call(ctx, c, ImportMethod, ImportRequest{Dir: dir, Node: node, Export: export})
	if err == nil {
		// If this is lost, clean refuses until the merge is repeated, which then changes nothing.
		_, _ = call(ctx, from, NoteMergedMethod, NoteMergedRequest{Workspace: workspace, Commit: export.Head})
	}
	return merge, err
}
