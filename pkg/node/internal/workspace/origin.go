package workspace

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/subprocess"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

// checkMirrorable refuses a checkout whose files are not what its commits hold, as with Git LFS or git-crypt.
func checkMirrorable(ctx context.Context, g git) error {
	keys, err := g.records(ctx, "config", "--list", "--name-only", "-z")
	g.maxOutput = 1
	for _, key := range keys {
		if !strings.HasPrefix(key, "filter.") || !strings.HasSuffix(key, ".smudge") && !strings.HasSuffix(key, ".process") {
			continue
		}
		name := strings.TrimPrefix(strings.TrimSuffix(key, filepath.Ext(key)), "filter.")
		used := g.withEnv(userenv.Vars{"GIT_LITERAL_PATHSPECS": "0"}).run(ctx, "ls-files", "--", ":(top,attr:filter="+name+")")
		if errors.Is(used, subprocess.ErrTooMuchOutput) {
			return invalid("worktree", "%s has files that need the git filter %q, so its code cannot be sent to a node; "+
				"clone the repository there, and name that folder with --workspace", g.dir, name)
		}
	}
	return err
}

// DescribeOrigin returns what a worktree's mirror is to copy from the user's checkout.
func (a Area) DescribeOrigin(ctx context.Context, ws nodeproto.Workspace) (likeness nodeproto.Likeness, _ error) {
	g, err := a.repositoryOf(ctx, ws.Origin)
	if err != nil {
		return likeness, err
	}
	repo, err := readRepository(ctx, g)
	if err != nil {
		return likeness, err
	}
	likeness = nodeproto.Likeness{ObjectFormat: cmp.Or(repo.ObjectFormat, "sha1"), Config: repo.mirrorConfig()}
	ownExcludes, err := g.optional(ctx, "config", "--type=path", "core.excludesFile")
	if err != nil {
		return likeness, err
	}
	env := a.source.Env(ctx)
	ownExcludes = cmp.Or(ownExcludes, filepath.Join(cmp.Or(env.Get("XDG_CONFIG_HOME"), filepath.Join(env.Home(), ".config")), "git", "ignore"))
	// Like git, this takes a file that it cannot read for an empty one.
	read := func(path string) string {
		text, _ := os.ReadFile(path)
		return string(text) + "\n"
	}
	likeness.Exclude = read(ownExcludes) + read(filepath.Join(repo.CommonDir, "info", "exclude"))
	likeness.Shallow = strings.Fields(read(filepath.Join(repo.CommonDir, "shallow")))

	starts := []string{ws.Base}
	if likeness.Refs = map[string]string{}; ws.Target != "" {
		tip, err := g.commit(ctx, heads+ws.Target)
		if err != nil {
			return likeness, err
		}
		// An empty value takes away a branch that the user has deleted.
		likeness.Refs[ws.TargetRef()], starts = tip, distinct(ws.Base, tip)
	}
	if repo.isPartial() {
		if err := a.withCredentials(ctx, g).fetchFilesOf(ctx, starts); err != nil {
			return likeness, err
		}
	}
	args := []string{"refs/tags"}
	for _, start := range starts {
		args = append(args, "--merged="+start)
	}
	tags, err := g.references(ctx, args...)
	maps.Copy(likeness.Refs, tags)
	return likeness, err
}

func (r repository) mirrorConfig() map[string]string {
	config := map[string]string{"core.autocrlf": cmp.Or(r.Settings["core.autocrlf"], "false"), "core.eol": cmp.Or(r.Settings["core.eol"], "native")}
	if len(r.Identity) > 0 {
		// The node's own author.name would count before a user.name.
		for section, role := range map[string]string{"user": "GIT_AUTHOR", "author": "GIT_AUTHOR", "committer": "GIT_COMMITTER"} {
			config[section+".name"], config[section+".email"] = r.Identity[role+"_NAME"], r.Identity[role+"_EMAIL"]
		}
	}
	return config
}

// fetchFilesOf has a partial clone get all the files of some commits.
func (g git) fetchFilesOf(ctx context.Context, commits []string) error {
	nothing, err := g.line(ctx, "hash-object", "-t", "tree", "--stdin")
	for _, commit := range commits {
		err = cmp.Or(err, g.run(ctx, "diff-tree", "-r", "--shortstat", nothing, commit))
	}
	return err
}

// references returns the object of each reference that for-each-ref selects.
func (g git) references(ctx context.Context, selection ...string) (map[string]string, error) {
	words, err := g.words(ctx, append([]string{"for-each-ref", "--format=%(refname) %(objectname)"}, selection...)...)
	refs := map[string]string{}
	for pair := range slices.Chunk(words, 2) {
		refs[pair[0]] = pair[len(pair)-1]
	}
	return refs, err
}

// ReadIncluded returns the ignored files that a checkout names for its worktrees.
func (a Area) ReadIncluded(ctx context.Context, checkout string) (files []nodeproto.IncludedFile, _ error) {
	g, err := a.repositoryOf(ctx, checkout)
	if err != nil || !exists(filepath.Join(checkout, includeFile)) {
		return nil, err
	}
	paths, err := g.includedFiles(ctx)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(checkout)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var size int64
	for _, path := range paths {
		info, err := root.Lstat(path)
		if err != nil {
			return nil, notCopied(err)
		}
		if size += info.Size(); size > nodeproto.MaxPackBytes {
			return nil, api.Errorf(api.CodeLimitExceeded, "the files that %s names take over %d MiB, which is too much to send to a node; have the project's setup make them",
				includeFile, nodeproto.MaxPackBytes>>20)
		}
		file := nodeproto.IncludedFile{Path: path, Mode: info.Mode()}
		switch file.Mode.Type() {
		case 0:
			file.Data, err = root.ReadFile(path)
		case fs.ModeSymlink:
			var target string
			target, err = root.Readlink(path)
			file.Data = []byte(target)
		default:
			continue
		}
		if files = append(files, file); err != nil {
			return nil, notCopied(err)
		}
	}
	return files, nil
}
