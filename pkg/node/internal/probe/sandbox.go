package probe

import (
	"context"
	"regexp"
	"slices"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/bubblewrap"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/subprocess"
)

// sandboxTrust is how long a sandbox that has started is taken to work, except by a job that is about to use it.
const sandboxTrust = time.Minute

// checkSandbox tries the CLI's sandbox, if the spec asks for that.
func (e *examined) checkSandbox(ctx context.Context, spec nodeproto.CLISpec, cli subprocess.Command, mark string) *api.Error {
	try := upkeepOf(spec.Provider).trySandbox
	if try == nil || !spec.TrySandbox || !spec.Starting && time.Since(e.sandboxWorkedAt) < sandboxTrust {
		return nil
	}
	if mark != "" {
		cli.Env = append(slices.Clip(cli.Env), mark)
	}
	failure := try(ctx, cli, spec.Profile)
	if e.sandboxWorkedAt = time.Now(); failure != nil {
		e.sandboxWorkedAt = time.Time{}
	}
	return failure
}

// sandboxFault tells a sandbox that cannot start from a version of Codex that cannot be asked.
var sandboxFault = regexp.MustCompile(`(?i)bwrap|bubblewrap|namespace|landlock|seccomp`)

// tryCodexSandbox finds out what a job would not: Codex reports each command as failed, and the turn as a success.
func tryCodexSandbox(ctx context.Context, cli subprocess.Command, profile string) *api.Error {
	_, err := query(ctx, cli, "sandbox", "--", "/bin/sh", "-c", ":")
	if err == nil || !sandboxFault.MatchString(err.Error()) {
		return nil
	}
	return api.Errorf(api.CodeSandboxUnavailable,
		"Codex's sandbox cannot start, so an agent job could run no command (%.300v). %s. "+
			"In a container that may be thrown away, set profiles.%s.bypass = true instead", err, bubblewrap.Advice, profile)
}

// tryClaudeSandbox does the same for Claude Code, which looks only whether the two programs are there.
func tryClaudeSandbox(ctx context.Context, cli subprocess.Command, profile string) *api.Error {
	cli.Argv = []string{"/bin/sh", "-c", `command -v socat >/dev/null || { echo socat is not installed >&2; exit 1; }; exec "$@"`, "sh", bubblewrap.Program}
	if _, err := query(ctx, cli, bubblewrap.Trial()...); err != nil {
		return api.Errorf(api.CodeSandboxUnavailable,
			"Claude Code's sandbox cannot start (%.300v). %s. It also needs socat. To do without commands, remove profiles.%s.sandbox", err, bubblewrap.Advice, profile)
	}
	return nil
}
