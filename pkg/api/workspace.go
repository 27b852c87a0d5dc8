package api

// Diff is what an agent changed in its workspace, committed or not.
type Diff struct {
	// Branch is set for a worktree.
	Branch string `json:"branch,omitempty"`
	// Base is the commit that the changes are measured from. It is empty for a
	// private folder, which starts with nothing.
	Base  string       `json:"base,omitempty"`
	Files []FileChange `json:"files" nullable:"false"`
	// Patch is in git's unified format.
	Patch string `json:"patch"`
	// Truncated is set when Patch or Files stops short of the whole change.
	Truncated bool `json:"truncated,omitempty"`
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
}

// CleanOptions ask for a worktree or private folder to be removed.
type CleanOptions struct {
	Force bool `json:"force,omitempty" doc:"Remove it even if that loses work."`
}

// CleanReport says what was removed. It is empty when there was nothing to remove.
type CleanReport struct {
	Workspace string `json:"workspace,omitempty"`
	Branch    string `json:"branch,omitempty"`
}
