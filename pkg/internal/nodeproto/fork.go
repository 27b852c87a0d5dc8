package nodeproto

import (
	"context"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// MergeForkMethod answers with the commit that has the fork's work.
const MergeForkMethod transport.Method[Request[MergeForkRequest], string] = "/v1/workspaces/merge-fork"

// MergeForkRequest asks for a fork's work to become one commit in the worktree that it was forked from.
type MergeForkRequest struct {
	Workspace Workspace `json:"workspace"`
	Fork      Workspace `json:"fork"`
	Message   string    `json:"message"`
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

// MergeFork changes nothing if there is a conflict, or if the fork has been merged.
func (c *Client) MergeFork(ctx context.Context, request MergeForkRequest) (commit string, _ error) {
	return call(ctx, c, MergeForkMethod, request)
}
