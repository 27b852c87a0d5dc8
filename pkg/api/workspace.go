package api

import "time"

// Diff is what an agent changed in its workspace, committed or not.
type Diff struct {
	// Branch is set for a worktree.
	Branch string `json:"branch,omitempty"`
	// Base is the commit that the changes are measured from: where a worktree started,
	// or the newest commit of yours that the agent has merged since. It is empty for a
	// private folder, which starts with nothing.
	Base  string       `json:"base,omitempty"`
	Files []FileChange `json:"files" nullable:"false"`
	// Patch is in git's unified format.
	Patch string `json:"patch"`
	// Truncated is set when Patch or Files stops short of the whole change.
	Truncated bool `json:"truncated,omitempty"`
	// Warnings name the work that the patch leaves out, and what would stop a merge.
	Warnings []string `json:"warnings,omitempty"`
}

// FileChange counts the changed lines of one file.
type FileChange struct {
	Path string `json:"path"`
	// From is the former path of a renamed file.
	From    string `json:"from,omitempty"`
	Added   int    `json:"added"`
	Deleted int    `json:"deleted"`
	Binary  bool   `json:"binary,omitempty"`
}

// ChangeSize counts the files and the lines that a change touches.
type ChangeSize struct {
	Files   int `json:"files"`
	Added   int `json:"added"`
	Deleted int `json:"deleted"`
}

// MergeOutcome says how a branch was merged.
type MergeOutcome string

// The outcomes of a merge. A conflict is an error, and changes nothing.
const (
	MergeUpToDate    MergeOutcome = "up_to_date"
	MergeFastForward MergeOutcome = "fast_forward"
	MergeCommit      MergeOutcome = "merge_commit"
)

// MergeOptions say where to merge.
type MergeOptions struct {
	FetchInto string `json:"fetch_into,omitempty" doc:"For work on another node: a checkout on this machine to merge it into, in place of the node's own. Owner only."`
	Force     bool   `json:"force,omitempty" doc:"Merge even if the work has not passed its check, or has changed since."`
}

// MergeReport is the result of merging a worktree's branch into the checkout it came from.
type MergeReport struct {
	Outcome MergeOutcome `json:"outcome"`
	Branch  string       `json:"branch"`
	// Into is the branch that Checkout has checked out.
	Into     string `json:"into"`
	Checkout string `json:"checkout"`
	// Commit is where Into now points.
	Commit string `json:"commit"`
	// Warnings name the work that the merge left out, such as changes in a submodule.
	Warnings []string `json:"warnings,omitempty"`
}

// CleanOptions ask for a worktree or private folder to be removed.
type CleanOptions struct {
	Force bool `json:"force,omitempty" doc:"Remove unmerged work too, after saving it in a commit that git keeps for about two weeks."`
}

// CleanReport says what was removed. It is empty when there was nothing to remove.
type CleanReport struct {
	Workspace string `json:"workspace,omitempty"`
	Branch    string `json:"branch,omitempty"`
	// Saved is a commit that holds the work which a forced clean removed, and SavedIn
	// is the git folder that has that commit.
	Saved   string `json:"saved,omitempty"`
	SavedIn string `json:"saved_in,omitempty"`
}

// Fate is what has become of the workspace of a job, a workflow run or an agent.
type Fate struct {
	// Check is set for work that has one, and Landing once the work is to land.
	Check   *Check   `json:"check,omitempty"`
	Landing *Landing `json:"landing,omitempty"`
	// Merged is the latest merge. It is dropped when the work goes on, as after a follow-up.
	Merged *Merged `json:"merged,omitempty"`
	// Cleaned is set once the workspace is removed, after which the work cannot go on.
	Cleaned *Cleaned `json:"cleaned,omitempty"`
}

// IsLanding reports whether the work is in a branch's queue.
func (f Fate) IsLanding() bool { return f.Landing != nil && f.Landing.State.InQueue() }

// Merged says when a worktree was merged, into which branch, and as which commit.
type Merged struct {
	At     time.Time `json:"at"`
	Into   string    `json:"into"`
	Commit string    `json:"commit"`
}

// Cleaned says when a workspace was removed. Saved and SavedIn are as in [CleanReport].
type Cleaned struct {
	At      time.Time `json:"at"`
	Saved   string    `json:"saved,omitempty"`
	SavedIn string    `json:"saved_in,omitempty"`
}

// Orphan is a worktree or private folder whose job, run or agent is not on record, as
// when it was made after the backup that the database was restored from.
type Orphan struct {
	// ID is that of the work which it was made for.
	ID        string `json:"id"`
	Node      string `json:"node"`
	Workspace string `json:"workspace"`
	// Branch and Checkout are empty for a private folder.
	Branch   string `json:"branch,omitempty"`
	Checkout string `json:"checkout,omitempty"`
}

// Orphans are those of every node that answered.
type Orphans struct {
	Data []Orphan `json:"data" nullable:"false"`
	// Warnings name the nodes that did not, and why.
	Warnings []string `json:"warnings,omitempty"`
}
