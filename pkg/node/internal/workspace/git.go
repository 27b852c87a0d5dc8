package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/node/internal/subprocess"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

// gitTimeout bounds one command, which a FIFO named .gitignore would block for good.
const gitTimeout = 10 * time.Minute

// git is a way to run git. Its methods return changed copies.
type git struct {
	program   string
	dir       string
	env       userenv.Vars
	config    map[string]string
	stdin     []byte
	maxOutput int
}

// git returns the user's git, run in dir with the user's own configuration,
// except that it starts no hook, monitor or housekeeping.
func (m *Manager) git(ctx context.Context, dir string) (git, error) {
	env := m.source.Env(ctx)
	path := env.Path()
	program, ok := path.Find("git")
	if !ok {
		return git{}, api.Errorf(api.CodeGitFailed, "git is not installed; install it, for example with `apt install git`")
	}
	return git{program: program, dir: dir}.
		withEnv(env.ForChild(path, userenv.Git()...)).
		withEnv(userenv.Vars{"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1"}).
		withConfig(map[string]string{
			"core.hooksPath":    "/dev/null",
			"core.fsmonitor":    "false",
			"core.quotePath":    "false",
			"gc.auto":           "0",
			"maintenance.auto":  "false",
			"submodule.recurse": "false",
		}), nil
}

func (g git) withEnv(more userenv.Vars) git {
	g.env = union(g.env, more)
	return g
}

func (g git) withConfig(more map[string]string) git {
	g.config = union(g.config, more)
	return g
}

func (g git) withInput(input string) git {
	g.stdin = []byte(input)
	return g
}

func union(first, second map[string]string) map[string]string {
	both := make(map[string]string, len(first)+len(second))
	maps.Copy(both, first)
	maps.Copy(both, second)
	return both
}

// output returns what a command printed, even if it failed.
func (g git) output(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, gitTimeout, fmt.Errorf("it did not finish in %s", gitTimeout))
	defer cancel()
	// Unlike -c, this form cannot mistake an "=" in a key for the start of the value.
	env := append(g.env.List(), fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(g.config)))
	for i, key := range slices.Sorted(maps.Keys(g.config)) {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, g.config[key]))
	}
	out, err := subprocess.Command{
		Argv: append([]string{g.program}, args...), Env: env, Dir: g.dir, Stdin: g.stdin, MaxOutput: g.maxOutput,
	}.Output(ctx)
	if err != nil {
		err = &gitError{api.Errorf(api.CodeGitFailed, "`git %s` failed in %s: %v", args[0], g.dir, err), err}
	}
	return string(out), err
}

// gitError reads as its explanation, and keeps the exit status for callers to
// whom it is an answer.
type gitError struct{ explanation, cause error }

func (e *gitError) Error() string   { return e.explanation.Error() }
func (e *gitError) Unwrap() []error { return []error{e.explanation, e.cause} }

// complaint is git's own account of a failure.
func complaint(err error) string {
	if failure, ok := errors.AsType[*gitError](err); ok {
		err = failure.cause
	}
	return err.Error()
}

func (g git) run(ctx context.Context, args ...string) error {
	_, err := g.output(ctx, args...)
	return err
}

// line returns a command's one line of output.
func (g git) line(ctx context.Context, args ...string) (string, error) {
	out, err := g.output(ctx, args...)
	return strings.TrimSuffix(out, "\n"), err
}

// optional is like line, for a command whose exit status 1 means that there is no answer.
func (g git) optional(ctx context.Context, args ...string) (string, error) {
	out, err := g.line(ctx, args...)
	if subprocess.ExitedWith(err, 1) {
		return "", nil
	}
	return out, err
}

// records returns the NUL-terminated records that a command printed.
func (g git) records(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.output(ctx, args...)
	records := strings.Split(out, "\x00")
	return records[:len(records)-1], err
}

// commit returns the commit that a revision names, or "" if there is none.
func (g git) commit(ctx context.Context, revision string) (string, error) {
	return g.optional(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", revision+"^{commit}")
}

func (g git) tree(ctx context.Context, commit string) (string, error) {
	return g.line(ctx, "rev-parse", "--verify", commit+"^{tree}")
}

// contains reports whether ancestor is part of commit's history.
func (g git) contains(ctx context.Context, commit, ancestor string) (bool, error) {
	err := g.run(ctx, "merge-base", "--is-ancestor", ancestor, commit)
	if subprocess.ExitedWith(err, 1) {
		return false, nil
	}
	return err == nil, err
}
