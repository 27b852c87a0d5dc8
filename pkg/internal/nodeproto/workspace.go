package nodeproto

import (
	"cmp"
	"slices"
	"strings"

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

// IsUnmerged reports whether a workspace of this kind is a worktree that has been neither merged nor cleaned.
func (k WorkspaceKind) IsUnmerged(fate api.Fate) bool {
	return k == Worktree && fate.Merged == nil && fate.Cleaned == nil
}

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
	// Target is the branch that the checkout was on at submission, if it was on one.
	Target string `json:"target,omitempty"`
	// AgentsBase says that Base has an agent's commits, which no branch of the user's has.
	AgentsBase bool `json:"agents_base,omitempty"`
	// Origin is set if the user's checkout is on the controller, and the work is not. Checkout is then its mirror.
	Origin string `json:"origin,omitempty"`
	// Moves counts the times that the work has changed machines, and Start is the commit that it had reached by the last.
	Moves int    `json:"moves,omitempty"`
	Start string `json:"start,omitempty"`
}

// IsMirrored reports whether the worktree is made from a mirror of the user's checkout.
func (w Workspace) IsMirrored() bool { return w.Origin != "" }

// UserCheckout is the checkout that the work came from, and is to land in.
func (w Workspace) UserCheckout() string { return cmp.Or(w.Origin, w.Checkout) }

// FirstCommit is where a new worktree's branch begins.
func (w Workspace) FirstCommit() string { return cmp.Or(w.Start, w.Base) }

// atOrigin is a mirrored worktree as the controller's helper is told of it.
func (w Workspace) atOrigin() Workspace {
	w.Checkout = w.Origin
	return w
}

// Subfolder is the way from the top of a worktree to Dir.
func (w Workspace) Subfolder() string {
	_, below, _ := strings.Cut(w.Dir, "/"+w.ID+"/")
	return below
}

// Top is the top of a worktree.
func (w Workspace) Top() string { return strings.TrimSuffix(w.Dir, "/"+w.Subfolder()) }

// LiesIn reports whether the work is done in the worktree or private folder that was made
// for another ID, or takes its own worktree from there.
func (w Workspace) LiesIn(id string) bool {
	return w.ID != id && slices.Contains(w.Folders(), id)
}

// Folders returns the names of the folders that lead to the workspace. A worktree or a
// private folder is named after its ID.
func (w Workspace) Folders() []string { return strings.Split(w.Dir+w.UserCheckout(), "/") }

// ResolveRequest asks what a place means right now.
type ResolveRequest struct {
	// ID and Name are the job's or the workflow run's. The branch is named after
	// Name, or after ID without one.
	ID    string    `json:"id"`
	Name  string    `json:"name,omitempty"`
	Place api.Place `json:"place"`
	// Roots are the only trees that Place may name. Empty means any.
	Roots []string `json:"roots,omitempty"`
	// ForMirror refuses a checkout whose files another machine could not make from its commits.
	ForMirror bool `json:"for_mirror,omitempty"`
}

// Resolved is a checked place. Nothing has been created yet.
type Resolved struct {
	Workspace Workspace `json:"workspace"`
	// Project is the content of the checkout's [api.ProjectFile], or nil if it has none.
	Project *[]byte `json:"project,omitempty"`
	// Includes says that the checkout names ignored files for its worktrees.
	Includes bool     `json:"includes,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Prepared is a workspace that an agent can start in.
type Prepared struct {
	Dir string `json:"dir"`
	// Branch differs from the intended one if that was taken after submission.
	Branch string `json:"branch,omitempty"`
	// WritableRoots are what a sandbox must allow besides Dir for git to commit
	// in a worktree. They leave out hooks, config and the user's own branches.
	WritableRoots []string `json:"writable_roots,omitempty"`
	// GitDir is the repository's common folder, if the workspace lies in a checkout.
	GitDir string `json:"git_dir,omitempty"`
	// Sent is the size in bytes of the git objects that the machine had to be given.
	Sent int64 `json:"-"`
	// Restored says that the folder was made again, without what setup had made.
	Restored bool `json:"restored,omitempty"`
	// AgentsMD and ClaudeMD are the project's instructions for Codex and for
	// Claude Code: the files from the top of the checkout down to Dir, joined.
	AgentsMD string `json:"agents_md,omitempty"`
	ClaudeMD string `json:"claude_md,omitempty"`
	// RulesMD is the files in .claude/rules, which add to either.
	RulesMD  string   `json:"rules_md,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Instructions returns the project's instructions from the files of the preferred name, or else from the others.
func (p Prepared) Instructions(preferred string) string {
	main := cmp.Or(map[string]string{"AGENTS.md": p.AgentsMD, "CLAUDE.md": p.ClaudeMD}[preferred], p.AgentsMD, p.ClaudeMD)
	return strings.TrimSpace(main + "\n\n" + p.RulesMD)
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
	// Size is that of the work's diff, or nil if it is not known.
	Size *api.ChangeSize `json:"size,omitempty"`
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

// MergeRequest asks for a worktree to be merged.
type MergeRequest struct {
	Workspace
	// Checked, if set, is the commit that passed its check. The work must still have the same files.
	Checked string `json:"checked,omitempty"`
}

// CleanRequest asks for a worktree and its branch, or a private folder, to be removed.
type CleanRequest struct {
	Workspace Workspace `json:"workspace"`
	Force     bool      `json:"force,omitempty"`
	// LeftBehind says that the work has moved to another machine, and still needs what the controller keeps for it.
	LeftBehind bool `json:"-"`
}
