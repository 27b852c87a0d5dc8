package nodeproto

import (
	"context"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// Both methods answer with the commit that has the fork's work, or with "" if none has.
const (
	MergeForkMethod    transport.Method[Request[MergeForkRequest], string] = "/v1/workspaces/merge-fork"
	MergeFarForkMethod transport.Method[Request[MergeForkRequest], string] = "/v1/workspaces/merge-far-fork"
)

// MergeForkRequest asks for a fork's work to become one commit in the worktree that it was forked from.
type MergeForkRequest struct {
	Workspace Workspace `json:"workspace"`
	Fork      Workspace `json:"fork"`
	Message   string    `json:"message"`
	// Head is the work of a fork that is on another machine. Without it, such a fork is only asked about.
	Head string `json:"head,omitempty"`
}

// ForkBranches begins the name of the branch of each fork of the worktree. The fork's ID ends it.
func (w Workspace) ForkBranches() string { return "firefly/" + w.ID + "-fork-" }

// Fork returns another worktree, which starts from a commit of this one.
func (w Workspace) Fork(id, commit string) Workspace {
	fork := w
	fork.ID, fork.Base, fork.Branch, fork.AgentsBase = id, commit, w.ForkBranches()+id, w.AgentsBase || commit != w.Base
	fork.Dir = strings.Replace(w.Dir, "/"+w.ID, "/"+id, 1)
	return fork
}

// MergeFork changes nothing if there is a conflict, or if the fork has been merged. Holder is the helper that has the fork.
func (c *Client) MergeFork(ctx context.Context, holder *Client, request MergeForkRequest) (commit string, _ error) {
	if holder == c {
		return call(ctx, c, MergeForkMethod, request)
	}
	if commit, err := call(ctx, c, MergeFarForkMethod, request); commit != "" || err != nil {
		return commit, err
	}
	committed, err := holder.CommitWorkspace(ctx, CommitRequest{Workspace: request.Fork})
	if err != nil {
		return "", err
	}
	request.Head = committed.Head
	if err := holder.fetch(ctx, request.Fork, request.Head); err != nil {
		return "", err
	}
	if _, err := c.supply(ctx, request.Workspace, request.Head); err != nil {
		return "", err
	}
	return call(ctx, c, MergeFarForkMethod, request)
}
