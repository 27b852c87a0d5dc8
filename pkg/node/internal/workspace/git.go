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
	"github.com/firefly-bridge/firefly/pkg/internal/grace"
	"github.com/firefly-bridge/firefly/pkg/node/internal/subprocess"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

const (
	// gitTimeout bounds one command, which a FIFO named .gitignore would block for good.
	gitTimeout = 10 * time.Minute
	// gitLinger is how long a command may still run once its caller has gone. A signal can make git
	// leave a lock file in the user's repository, so only a slow command gets one.
	gitLinger = 5 * time.Second
)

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
			"log.showSignature": "false",
		}), nil
}

// gitIn returns git for reading and moving the references in a git folder, which
// involves no files of any checkout.
func (m *Manager) gitIn(ctx context.Context, gitDir string) (git, error) {
	g, err := m.git(ctx, gitDir)
	// The work tree only overrides a configured one, which may be gone.
	return g.withEnv(userenv.Vars{"GIT_DIR": gitDir, "GIT_WORK_TREE": gitDir}), err
}

// withCredentials is for what the user has asked git to do in their name: sign, fetch or push.
func (m *Manager) withCredentials(ctx context.Context, g git) git {
	return g.withEnv(m.source.Env(ctx).Only(userenv.Credentials()...))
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

func (g git) command(args ...string) subprocess.Command {
	// Unlike -c, this form cannot mistake an "=" in a key for the start of the value.
	env := append(g.env.List(), fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(g.config)))
	for i, key := range slices.Sorted(maps.Keys(g.config)) {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, g.config[key]))
	}
	return subprocess.Command{Argv: append([]string{g.program}, args...), Env: env, Dir: g.dir, Stdin: g.stdin, MaxOutput: g.maxOutput}
}

// output returns what a command printed, even if it failed.
func (g git) output(ctx context.Context, args ...string) (string, error) {
	if ctx.Err() != nil {
		return "", g.explain(args[0], context.Cause(ctx))
	}
	ctx, release := grace.Extend(ctx, gitLinger)
	defer release()
	ctx, cancel := context.WithTimeoutCause(ctx, gitTimeout, fmt.Errorf("it did not finish in %s", gitTimeout))
	defer cancel()
	out, err := g.command(args...).Output(ctx)
	if err != nil {
		err = g.explain(args[0], err)
	}
	return string(out), err
}

func (g git) explain(command string, failure error) error {
	return &gitError{api.Errorf(api.CodeGitFailed, "`git %s` failed in %s: %v", command, g.dir, failure), failure}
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
	return strings.Join(strings.Fields(err.Error()), " ")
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

// words returns what a command printed, split at white space.
func (g git) words(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.output(ctx, args...)
	return strings.Fields(out), err
}

// records returns the NUL-terminated records that a command printed.
func (g git) records(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.output(ctx, args...)
	records := strings.Split(out, "\x00")
	return records[:len(records)-1], err
}
