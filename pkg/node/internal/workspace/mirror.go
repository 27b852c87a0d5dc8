package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/atomicfile"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// mostPacks is how many transfers a mirror keeps apart before it joins them.
const mostPacks = 50

// Layout says where the area's workspaces and mirrors lie.
func (a Area) Layout(context.Context, transport.None) (nodeproto.Layout, error) {
	return nodeproto.Layout{Work: a.folder(""), Mirrors: a.mirrors()}, nil
}

func (a Area) mirrors() string { return filepath.Join(a.dir, "mirrors") }

// IsMade reports whether a worktree is past the stage at which it needs its first commit.
func (a Area) IsMade(_ context.Context, ws nodeproto.Workspace) (bool, error) {
	w, err := a.loadWorktree(ws)
	return w.isMade(), cmp.Or(checkID(ws.ID), err)
}

// OpenMirror makes a mirror if there is none, and gives it its origin's settings.
func (a Area) OpenMirror(ctx context.Context, request nodeproto.OpenMirrorRequest) error {
	dir, likeness := request.Workspace.Checkout, request.Likeness
	if filepath.Dir(dir) != a.mirrors() {
		return api.Errorf(api.CodeWorkspaceMissing, "Firefly's state folder on the node is no longer at %s; submit the work again", dir)
	}
	unlock, err := a.lock(ctx, request.Workspace)
	if err != nil {
		return err
	}
	defer unlock()
	if err := os.MkdirAll(filepath.Join(dir, ".git", "info"), 0o700); err != nil {
		return err
	}
	g, err := a.git(ctx, dir)
	if err != nil {
		return err
	}
	// The branch never has a commit, so the mirror has no files and every real branch is free.
	err = g.run(ctx, "init", "--quiet", "--template=", "--initial-branch=firefly-mirror", "--object-format="+likeness.ObjectFormat)
	if err != nil {
		return err
	}
	settings, err := g.records(ctx, "config", "--local", "--list", "-z")
	for key, value := range likeness.Config {
		if err == nil && !slices.Contains(settings, key+"\n"+value) {
			err = g.run(ctx, "config", "--", key, value)
		}
	}
	return errors.Join(err, atomicfile.Write(filepath.Join(dir, ".git", "info", "exclude"), []byte(likeness.Exclude)), markShallow(dir, likeness.Shallow))
}

// markShallow keeps the earlier marks, since the history below them has never been sent.
func markShallow(mirror string, commits []string) error {
	if len(commits) == 0 {
		return nil
	}
	path := filepath.Join(mirror, ".git", "shallow")
	earlier, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return atomicfile.Write(path, []byte(strings.Join(distinct(append(strings.Fields(string(earlier)), commits...)...), "\n")+"\n"))
}

// PointMirror sets a mirror's references, and removes those with an empty value.
func (a Area) PointMirror(ctx context.Context, request nodeproto.PointRequest) error {
	unlock, err := a.lock(ctx, request.Workspace)
	if err != nil {
		return err
	}
	defer unlock()
	g, err := a.repositoryOf(ctx, request.Workspace.Checkout)
	if err != nil {
		return err
	}
	present, err := g.references(ctx)
	if err != nil {
		return err
	}
	var removals, updates []string
	for ref, object := range request.Refs {
		if present[ref] == object {
			continue
		}
		// A branch "a" that the user has deleted would stand in the way of their "a/b".
		for other := range present {
			if other == ref && object == "" || other != ref && (paths.Within(ref, other) || paths.Within(other, ref)) {
				removals = append(removals, "delete "+other+"\n")
			}
		}
		if object != "" {
			updates = append(updates, fmt.Sprintf("update %s %s\n", ref, object))
		}
	}
	for _, orders := range [][]string{distinct(removals...), updates} {
		if len(orders) > 0 && err == nil {
			err = g.withInput(strings.Join(orders, "")).run(ctx, "update-ref", "-m", "firefly: mirror", "--stdin")
		}
	}
	// Unlike gc, this removes no object and packs no reference, so agents can work meanwhile. If it fails, git is only slower.
	if packs, _ := fs.Glob(os.DirFS(g.dir), ".git/objects/pack/*.pack"); len(packs) > mostPacks {
		_ = g.run(ctx, "repack", "--quiet", "-d", "--geometric=2")
	}
	return err
}
