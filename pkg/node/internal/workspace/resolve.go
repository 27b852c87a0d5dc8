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
	"unicode/utf8"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
	"github.com/firefly-bridge/firefly/pkg/internal/project"
	"github.com/firefly-bridge/firefly/pkg/node/internal/subprocess"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

// Resolve checks a place and pins what it means. It changes nothing, since the
// submission may yet be refused, or turn out to be a repeat.
func (a Area) Resolve(ctx context.Context, request nodeproto.ResolveRequest) (nodeproto.Resolved, error) {
	if err := checkID(request.ID); err != nil {
		return nodeproto.Resolved{}, err
	}
	place := request.Place
	switch {
	case place.Base != "" && !place.Worktree:
		return nodeproto.Resolved{}, invalid("base", "a base is where a worktree starts; ask for a worktree too, or leave the base out")
	case place.Branch != "" && !place.Worktree:
		return nodeproto.Resolved{}, invalid("branch", "only a worktree starts from another branch; ask for one too, or leave the branch out")
	case place.Workspace == "" && place.Worktree:
		return nodeproto.Resolved{}, invalid("workspace", "a worktree needs a repository; give a directory in one as the workspace")
	case place.Workspace == "":
		return nodeproto.Resolved{Workspace: nodeproto.Workspace{ID: request.ID, Kind: nodeproto.Private, Dir: a.folder(request.ID)}}, nil
	}
	dir, err := a.canonicalDir(ctx, place.Workspace)
	if err != nil {
		return nodeproto.Resolved{}, err
	}
	if err := checkRoots(dir, request.Roots); err != nil {
		return nodeproto.Resolved{}, err
	}
	var resolved nodeproto.Resolved
	if !place.Worktree {
		resolved.Workspace = a.resolveDirectory(ctx, request.ID, dir)
	} else if resolved, err = a.resolveWorktree(ctx, request, dir); err != nil {
		return resolved, err
	}
	checkout := resolved.Workspace.Checkout
	resolved.Project, resolved.Includes = readProjectFile(checkout), checkout != "" && exists(filepath.Join(checkout, includeFile))
	return resolved, ctx.Err()
}

// readProjectFile takes a file that cannot be read for one that is not there, and reads
// just past the limit of one that is too long.
func readProjectFile(checkout string) *[]byte {
	root, err := os.OpenRoot(checkout)
	if err != nil {
		return nil
	}
	defer root.Close()
	text, err := readStart(root, api.ProjectFile, project.MaxFileBytes+1)
	if err != nil {
		return nil
	}
	return new([]byte(text))
}

func invalid(param, format string, args ...any) error {
	return api.Errorf(api.CodeInvalidWorkspace, format, args...).WithParam(param)
}

// canonicalDir gives a directory its one true name, so that two ways to spell it
// can neither pass for two workspaces nor slip past the allowed roots.
func (a Area) canonicalDir(ctx context.Context, named string) (string, error) {
	if named == "~" || strings.HasPrefix(named, "~/") {
		named = a.source.Env(ctx).Home() + named[1:]
	}
	if !filepath.IsAbs(named) {
		return "", invalid("workspace", "the workspace %q is a relative path; give it from the root, as `pwd` prints it", named)
	}
	dir, err := filepath.EvalSymlinks(named)
	if errors.Is(err, fs.ErrNotExist) {
		return "", invalid("workspace", "the workspace %q does not exist; create it, or name another", named)
	} else if err != nil {
		return "", invalid("workspace", "the workspace %q cannot be used: %v", named, err)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", invalid("workspace", "the workspace %q is not a directory; name the directory that holds it", named)
	}
	if !utf8.ValidString(dir) {
		return "", invalid("workspace", "the workspace's path %q is not UTF-8; rename it", dir)
	}
	return dir, nil
}

func checkRoots(dir string, roots []string) error {
	if len(roots) == 0 || slices.ContainsFunc(roots, func(root string) bool {
		canonical, err := filepath.EvalSymlinks(root)
		return err == nil && paths.Within(canonical, dir)
	}) {
		return nil
	}
	return api.Errorf(api.CodeForbidden, "%s lies outside the directories that the profile allows (%s); add it to the profile's workspace_roots",
		dir, strings.Join(roots, ", ")).WithParam("workspace")
}

// resolveDirectory notes the checkout around a directory, for a later diff. Work
// in a directory needs no git, so nothing here is an error.
func (a Area) resolveDirectory(ctx context.Context, id, dir string) nodeproto.Workspace {
	ws := nodeproto.Workspace{ID: id, Kind: nodeproto.Directory, Dir: dir}
	g, err := a.git(ctx, dir)
	if err != nil {
		return ws
	}
	if checkout, err := checkoutOf(ctx, g); err == nil {
		ws.Checkout = checkout
		ws.Base, _ = g.commit(ctx, "HEAD")
		ws.Target, _ = g.currentBranch(ctx)
	}
	return ws
}

func checkoutOf(ctx context.Context, g git) (string, error) {
	checkout, err := g.line(ctx, "rev-parse", "--show-toplevel")
	if err == nil && !paths.Within(checkout, g.dir) {
		err = fmt.Errorf("its repository keeps its files in %s", checkout)
	}
	return checkout, err
}

func (a Area) resolveWorktree(ctx context.Context, request nodeproto.ResolveRequest, dir string) (nodeproto.Resolved, error) {
	var none nodeproto.Resolved
	g, err := a.git(ctx, dir)
	if err != nil {
		return none, err
	}
	checkout, err := checkoutOf(ctx, g)
	if err != nil {
		return none, invalid("worktree", "%s is not in a git checkout (%s); run `git init` and commit, or do without a worktree", dir, complaint(err))
	}
	// The agent gets all of the repository, and a merge may change any of it.
	if err := checkRoots(checkout, request.Roots); err != nil {
		return none, err
	}
	if request.ForMirror {
		if err := checkMirrorable(ctx, g); err != nil {
			return none, err
		}
	}
	target, revision := strings.TrimSpace(request.Place.Branch), request.Place.Base
	if target != "" {
		if found, err := g.optional(ctx, "for-each-ref", "--format=%(refname)", heads+target); err != nil || found != heads+target {
			return none, cmp.Or(err, invalid("branch", "%s has no branch %q; make it, or name another", checkout, target))
		}
		revision = cmp.Or(revision, heads+target)
	}
	base, err := resolveBase(ctx, g, revision)
	if err != nil {
		return none, err
	}
	branch, err := freeBranch(ctx, g, request.ID, branchName(request.ID, request.Name))
	if err != nil {
		return none, err
	}
	resolved := nodeproto.Resolved{Workspace: nodeproto.Workspace{
		ID: request.ID, Kind: nodeproto.Worktree, Dir: filepath.Join(a.folder(request.ID), relative(checkout, dir)),
		Checkout: checkout, Base: base, Branch: branch,
	}}
	ws := &resolved.Workspace
	if ws.Target, err = g.currentBranch(ctx); err != nil {
		return none, err
	}
	if ws.Target = cmp.Or(target, ws.Target); request.Place.Base != "" || paths.Within(branchFolder, ws.Target) {
		if ws.AgentsBase, err = hasAgentsCommits(ctx, g, base); err != nil {
			return none, err
		}
	}
	dirty, err := isDirty(ctx, g)
	if dirty {
		resolved.Warnings = []string{fmt.Sprintf(
			"%s has uncommitted changes, which the worktree will not have; commit them first if the work needs them", checkout)}
	}
	return resolved, err
}

func resolveBase(ctx context.Context, g git, revision string) (string, error) {
	revision = strings.TrimSpace(revision)
	base, err := g.commit(ctx, cmp.Or(revision, "HEAD"))
	switch {
	case err == nil && base != "" && !strings.HasPrefix(base, "^"):
		return base, nil
	case revision != "":
		return "", invalid("base", "%q names no commit in %s; give a branch, a tag or a commit's ID", revision, g.dir)
	case err != nil:
		return "", err
	default:
		return "", invalid("worktree", "%s has no commit for a worktree to start from; make a first commit", g.dir)
	}
}

// hasAgentsCommits reports whether only Firefly's branches have a commit.
func hasAgentsCommits(ctx context.Context, g git, commit string) (bool, error) {
	const ours = branchFolder + "/*"
	unreviewed, err := g.line(ctx, "rev-list", "-1", commit, "--not", "--exclude="+ours, "--branches", "--exclude=*/"+ours, "--remotes", "--tags")
	if unreviewed == "" {
		return false, err
	}
	holder, err := g.line(ctx, "for-each-ref", "--count=1", "--contains", commit, heads+branchFolder, "refs/remotes/**/"+ours)
	return holder != "", err
}

func isDirty(ctx context.Context, g git) (bool, error) {
	g.maxOutput = 1
	// The project's file is read from the checkout, so no worktree misses it.
	err := g.withEnv(userenv.Vars{"GIT_LITERAL_PATHSPECS": "0"}).run(ctx, "status", "--porcelain", "--ignore-submodules=dirty", "--", ":(top,exclude)"+api.ProjectFile)
	if errors.Is(err, subprocess.ErrTooMuchOutput) {
		return true, nil
	}
	return false, err
}
