package workspace

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

// repository is what Firefly takes from the user's repository and its configuration.
type repository struct {
	// Checkout is the user's, where their filters run. It is stored with the workspace.
	Checkout string `json:"-"`
	// CommonDir is the .git folder that all worktrees share.
	CommonDir    string `json:"common_dir"`
	ObjectFormat string `json:"object_format"`
	// Settings decide how files are read and which are ignored. None names a program.
	Settings map[string]string `json:"settings"`
	// Filters are the filter.* keys, which do name programs.
	Filters map[string]string `json:"filters"`
	// Identity holds the GIT_AUTHOR_* and GIT_COMMITTER_* variables. It is empty if
	// the user has not told git who they are.
	Identity userenv.Vars `json:"identity"`
}

func inertSettings() []string {
	return []string{
		"core.autocrlf", "core.eol", "core.filemode", "core.symlinks", "core.ignorecase", "core.trustctime",
		"core.checkstat", "core.excludesfile", "core.attributesfile", "core.sharedrepository", "lfs.storage",
	}
}

// readRepository describes the repository at the top of whose checkout g runs.
func readRepository(ctx context.Context, g git) (repository, error) {
	repo := repository{Checkout: g.dir, Settings: map[string]string{}, Filters: map[string]string{}, Identity: readIdentity(ctx, g)}
	var err error
	if repo.CommonDir, err = g.line(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir"); err != nil {
		return repo, err
	}
	entries, err := g.records(ctx, "config", "--list", "-z")
	for _, entry := range entries {
		key, value, hasValue := strings.Cut(entry, "\n")
		if !hasValue {
			value = "true"
		}
		switch {
		case key == "extensions.objectformat":
			repo.ObjectFormat = value
		case strings.HasPrefix(key, "filter."):
			repo.Filters[key] = value
		case slices.Contains(inertSettings(), key):
			repo.Settings[key] = value
		}
	}
	return repo, err
}

// repositoryNow is for a checkout in whose repository no agent has run.
func (m *Manager) repositoryNow(ctx context.Context, checkout string) (repository, error) {
	g, err := m.git(ctx, checkout)
	if err != nil {
		return repository{}, err
	}
	return readRepository(ctx, g)
}

func readIdentity(ctx context.Context, g git) userenv.Vars {
	identity := userenv.Vars{}
	for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		ident, err := g.line(ctx, "var", role+"_IDENT") // "Name <email> time zone"
		if err != nil {
			return nil
		}
		name, rest, _ := strings.Cut(ident, " <")
		identity[role+"_NAME"] = name
		identity[role+"_EMAIL"], _, _ = strings.Cut(rest, ">")
	}
	return identity
}

// committer is the user, or a stand-in, so that work is never left uncommitted for
// want of a name.
func (r repository) committer() userenv.Vars {
	if len(r.Identity) > 0 {
		return r.Identity
	}
	const name, email = "Firefly", "firefly@localhost"
	return userenv.Vars{"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email, "GIT_COMMITTER_NAME": name, "GIT_COMMITTER_EMAIL": email}
}

// isPartial reports whether the repository was cloned without some of its objects.
func (r repository) isPartial() bool {
	promised, _ := fs.Glob(os.DirFS(r.CommonDir), "objects/pack/*.promisor") // the pattern is well formed
	return len(promised) > 0
}
