package workspace

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

const enterCheckout = `cd "$FILTER_CHECKOUT" || exit; ` +
	`unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_CONFIG_GLOBAL GIT_CONFIG_NOSYSTEM GIT_CONFIG_COUNT; `

// filterCommands returns the user's filter commands by key, but for those of Git LFS, which
// works anywhere.
func (r repository) filterCommands() map[string]string {
	commands := maps.Clone(r.Filters)
	maps.DeleteFunc(commands, func(key, command string) bool {
		return command == "" || strings.HasPrefix(key, "filter.lfs.") || strings.HasSuffix(key, ".required")
	})
	return commands
}

// withFiltersInCheckout makes the user's filters run in the user's checkout. There a filter
// finds its key, as git-crypt's does, and any script that it loads is not the agent's.
func (g git) withFiltersInCheckout(r repository) git {
	commands := r.filterCommands()
	for key, command := range commands {
		commands[key] = enterCheckout + command
	}
	return g.withConfig(commands).withEnv(userenv.Vars{"FILTER_CHECKOUT": r.Checkout})
}

// files returns git for the commands that read or write the files of the work tree.
func (s *shadow) files() git {
	filters := maps.Clone(s.repo.Filters)
	maps.DeleteFunc(filters, func(key, _ string) bool { return !strings.HasSuffix(key, ".required") })
	if s.repo.Filters["filter.lfs.process"] != "" || s.repo.Filters["filter.lfs.clean"] != "" {
		filters["filter.lfs.process"] = "git-lfs filter-process"
	}
	return s.withConfig(filters).withFiltersInCheckout(s.repo)
}

// shareFilterKeys lets the agent's own git use a filter that keeps its key in a folder
// named after it, as git-crypt does. git would look in the worktree's git folder alone.
func (r repository) shareFilterKeys(gitDir string) (err error) {
	for key := range r.filterCommands() {
		name := filepath.Base(strings.TrimPrefix(strings.TrimSuffix(key, filepath.Ext(key)), "filter."))
		if keys, link := filepath.Join(r.CommonDir, name), filepath.Join(gitDir, name); exists(keys) && !exists(link) {
			err = errors.Join(err, os.Symlink(keys, link))
		}
	}
	return err
}

// checkoutGit returns git for the user's checkout, with every change undone that has been
// made to the filters since the repository was read.
func (m *Manager) checkoutGit(ctx context.Context, known repository) (git, error) {
	g, err := m.git(ctx, known.Checkout)
	if err != nil {
		return g, err
	}
	keys, err := g.records(ctx, "config", "--list", "--name-only", "-z")
	restored := map[string]string{}
	for _, key := range keys {
		if strings.HasPrefix(key, "filter.") {
			restored[key] = known.Filters[key]
		}
	}
	return g.withConfig(restored).withEnv(known.committer()), err
}
