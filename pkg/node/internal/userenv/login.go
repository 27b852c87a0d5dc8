package userenv

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/node/internal/subprocess"
)

const (
	shellTimeout   = 10 * time.Second
	maxShellOutput = 4 << 20
	// marker sets the environment apart from whatever the start-up files print.
	marker = "FIREFLY_ENVIRONMENT_FOLLOWS"
)

// loginVars returns what the user's shell exports, or nothing if SHELL is unset.
func loginVars(ctx context.Context, own Vars) (Vars, error) {
	if !filepath.IsAbs(own["SHELL"]) {
		return Vars{}, nil
	}
	// nvm and its kind install themselves where only an interactive shell looks. But
	// that file may also start tmux or another shell, and never reach our command.
	if vars, err := askShell(ctx, own, "-l", "-i"); err == nil {
		return vars, nil
	}
	return askShell(ctx, own, "-l")
}

func askShell(ctx context.Context, own Vars, flags ...string) (Vars, error) {
	ctx, cancel := context.WithTimeout(ctx, shellTimeout)
	defer cancel()
	env := own.Only(append(identity(), "PATH", "ZDOTDIR")...)
	env["TERM"] = "dumb"
	out, err := subprocess.Command{
		Argv:      slices.Concat([]string{own["SHELL"]}, flags, []string{"-c", "echo " + marker + "; /usr/bin/env -0"}),
		Env:       env.List(),
		Dir:       own["HOME"],
		MaxOutput: maxShellOutput,
	}.Output(ctx)
	if err != nil {
		return nil, err
	}
	_, listing, found := strings.Cut(string(out), marker+"\n")
	if !found {
		return nil, errors.New("the shell's start-up files ended it before it ran a command")
	}
	entries := strings.Split(listing, "\x00")
	return Parse(entries[:len(entries)-1]), nil // what follows the last NUL is from a logout file
}
