package workspace

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

const mergeHead = "MERGE_HEAD"

// incoming is a merge that Firefly has begun in a worktree. It is git's own kind, so an agent with
// a shell may commit or abort it. But its conflicts are staged, so that editing the files is enough.
type incoming struct {
	Branch    string   `json:"branch"`
	Commit    string   `json:"commit"`
	Conflicts []string `json:"conflicts,omitempty"`
	// Tree is what the files are to become. It is empty once they have.
	Tree string `json:"tree,omitempty"`
}

// BringIn begins to merge a commit into a worktree, and returns the files that conflict.
func (a Area) BringIn(ctx context.Context, request nodeproto.BringInRequest) (conflicts []string, err error) {
	err = a.withInspection(ctx, request.Workspace, keepObjects, func(i *inspection) error {
		defer func() { conflicts = i.w.Incoming.Conflicts }()
		switch {
		case i.w.Incoming.Tree != "": // no agent has run since this was cut off
			if err := i.files().run(ctx, "read-tree", "--reset", "-u", i.w.Incoming.Tree); err != nil {
				return err
			}
			return i.markMerging()
		case i.w.Incoming.Commit == request.Commit && i.isMerging():
			return nil
		}
		done, err := i.work(ctx, leftoversMessage)
		if err := cmp.Or(err, done.refusal()); err != nil {
			return err
		}
		i.w.Incoming = incoming{}
		if err := i.publish(ctx, done, returnToBranch); err != nil {
			return err
		}
		if has, err := i.contains(ctx, done.commit, request.Commit); has || err != nil {
			return err
		}
		return i.beginMerge(context.WithoutCancel(ctx), done.commit, incoming{Branch: request.Workspace.Target, Commit: request.Commit})
	})
	return conflicts, err
}

func (i *inspection) beginMerge(ctx context.Context, ours string, next incoming) (err error) {
	g, conflicts, err := i.mergeApart(ctx, ours, next.Commit, nil)
	if err != nil {
		return err
	}
	if err := g.withInput(strings.Join(append(conflicts, ""), "\x00")).run(ctx, "update-index", "--add", "--remove", "--replace", "-z", "--stdin"); err != nil {
		return err
	}
	if next.Tree, err = g.writeTree(ctx); err != nil {
		return err
	}
	next.Conflicts = conflicts
	i.w.Incoming = next
	if err := i.w.save(); err != nil {
		return err
	}
	if err := i.files().moveFiles(ctx, ours, next.Tree); err != nil {
		i.w.Incoming = incoming{}
		return errors.Join(err, i.w.save())
	}
	return i.markMerging()
}

func (i *inspection) markMerging() error {
	if err := i.saveIndex(i.w.GitDir); err != nil {
		return err
	}
	root, err := os.OpenRoot(i.w.GitDir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := errors.Join(root.RemoveAll(mergeHead), root.WriteFile(mergeHead, []byte(i.w.Incoming.Commit+"\n"), 0o666)); err != nil {
		return err
	}
	i.w.Incoming.Tree = ""
	return i.w.save()
}

// isMerging reports whether the merge that Firefly began is still under way.
func (i *inspection) isMerging() bool {
	return i.w.Incoming.Commit != "" && readNote(i.w.GitDir, mergeHead) == i.w.Incoming.Commit
}

// canConclude reports whether the files are the result of that merge.
func (i *inspection) canConclude() bool {
	return !i.gone && i.w.Incoming.Tree == "" && i.head.onBranch && i.isMerging() && i.origin == i.parent
}

// unresolvedIncoming finds the markers that Firefly itself wrote, even if the agent has committed them.
func (i *inspection) unresolvedIncoming(ctx context.Context, commit string) (string, error) {
	if len(i.w.Incoming.Conflicts) == 0 {
		return "", nil
	}
	return i.markersAmong(ctx, commit, i.w.Incoming.Conflicts, "resolve them there")
}

// endIncoming is for when the branch has the merge.
func (i *inspection) endIncoming() error {
	if !i.isMerging() {
		return nil
	}
	return os.Remove(filepath.Join(i.w.GitDir, mergeHead))
}
