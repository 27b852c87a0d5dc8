package shim

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// command prepares the worker's process. The shim briefly adopts the worker's
// folder and PATH, so that the program is found as the worker's own shell would.
func command(o order, stdio Stdio) (*exec.Cmd, error) {
	if o.Spec.Dir != "" {
		if err := os.Chdir(o.Spec.Dir); err != nil {
			return nil, api.Errorf(api.CodeWorkerFailed, "the worker's folder cannot be entered (%v); restore it, or name another", err)
		}
	}
	own := os.Getenv("PATH")
	defer func() { _ = os.Setenv("PATH", own) }()
	_ = os.Unsetenv("PATH")
	for _, variable := range o.Spec.Env {
		if path, ok := strings.CutPrefix(variable, "PATH="); ok {
			_ = os.Setenv("PATH", path)
		}
	}
	program := o.Spec.Argv[0]
	path, err := exec.LookPath(program)
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return nil, api.Errorf(api.CodeCLINotInstalled,
			"the program %s was not found; install it or correct its path in the config file, then run `firefly reload`", program)
	}
	if err != nil {
		return nil, api.Errorf(api.CodeCLINotInstalled, "the program %s cannot be run: %v", program, err)
	}
	// Without its shim a worker has nobody to report to, so it must not go on.
	attributes := &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setsid: !stdio.isTerminal, Foreground: stdio.isTerminal}
	return &exec.Cmd{
		Path:        path,
		Args:        o.Spec.Argv,
		Env:         append(o.Spec.Env, o.Marker),
		Stdin:       stdio.In,
		Stdout:      stdio.Out,
		Stderr:      stdio.Err,
		SysProcAttr: attributes,
	}, nil
}

func explainStart(cmd *exec.Cmd, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Path == cmd.Path && errors.Is(err, fs.ErrNotExist) {
		return api.Errorf(api.CodeCLINotInstalled,
			"%s exists, but the interpreter or loader that it names does not; reinstall it, then run `firefly reload`", cmd.Path)
	}
	return err
}
