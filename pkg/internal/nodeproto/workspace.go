package nodeproto

import (
	"fmt"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// WorkspaceKind says who owns a workspace's files.
type WorkspaceKind string

// The kinds of workspace.
const (
	// Directory is the user's own. Firefly never commits in it or removes it.
	Directory WorkspaceKind = "directory"
	// Private is a folder made for the work.
	Private WorkspaceKind = "private"
	// Worktree is a git worktree made for the work, on a branch of its own.
	Worktree WorkspaceKind = "worktree"
)

// Workspace is a place as it was resolved at submission. The daemon stores it
// with the work and passes it back unchanged.
type Workspace struct {
	// ID is that of the job or workflow run that the workspace belongs to.
	ID   string        `json:"id"`
	Kind WorkspaceKind `json:"kind"`
	// Dir is the canonical path in which the agent works.
	Dir string `json:"dir"`
	// Checkout is the top of the user's git checkout, if the place lies in one,
	// and Base the commit that the work starts from.
	Checkout string `json:"checkout,omitempty"`
	Base     string `json:"base,omitempty"`
	// Branch is the name intended for a worktree's branch. [Prepared] has the last word.
	Branch string `json:"branch,omitempty"`
}

// NotCommitted is the warning for a commit that failed, which loses nothing: the files are still in the worktree.
func (w Workspace) NotCommitted(cause error) string {
	return fmt.Sprintf("the changes in %s are not committed: %v", w.Dir, cause)
}

// ResolveRequest asks what a place means right now.
type ResolveRequest struct {
	// ID and Name are the job's or the workflow run's. The branch is named after
	// Name, or after ID without one.
	ID    string    `json:"id"`
	Name  string    `json:"name,omitempty"`
	Place api.Place `json:"place"`
	// Roots are the only trees that Place may name. Empty means any.
	Roots []string `json:"roots,omitempty"`
}

// Resolved is a checked place. Nothing has been created yet.
type Resolved struct {
	Workspace Workspace `json:"workspace"`
	Warnings  []string  `json:"warnings,omitempty"`
}

// Prepared is a workspace that an agent can start in.
type Prepared struct {
	Dir string `json:"dir"`
	// Branch differs from the intended one if that was taken after submission.
	Branch string `json:"branch,omitempty"`
	// WritableRoots are what a sandbox must allow besides Dir for git to commit
	// in a worktree. They leave out hooks, config and the user's own branches.
	WritableRoots []string `json:"writable_roots,omitempty"`
	// AgentsMD and ClaudeMD are the project's instructions for Codex and for
	// Claude Code: the files from the top of the checkout down to Dir, joined.
	AgentsMD string   `json:"agents_md,omitempty"`
	ClaudeMD string   `json:"claude_md,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// CommitRequest asks for whatever is uncommitted in a worktree to be committed.
type CommitRequest struct {
	Workspace Workspace `json:"workspace"`
	Message   string    `json:"message"`
}

// Committed is the state of a worktree's branch. It is empty for other kinds.
type Committed struct {
	// Head is where the branch points.
	Head string `json:"head,omitempty"`
	// Created reports that there was something to commit.
	Created  bool     `json:"created,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// DiffRequest asks what has changed in a workspace.
type DiffRequest struct {
	Workspace Workspace `json:"workspace"`
	// MaxBytes bounds the patch. Zero, or anything larger, means [MaxPatchBytes].
	MaxBytes int `json:"max_bytes,omitempty"`
}

// MaxPatchBytes is the longest patch that a diff carries.
const MaxPatchBytes = 8 << 20

// CleanRequest asks for a worktree and its branch, or a private folder, to be removed.
type CleanRequest struct {
	Workspace Workspace `json:"workspace"`
	Force     bool      `json:"force,omitempty"`
}
