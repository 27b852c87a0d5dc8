package probe

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/subprocess"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

// Inspect describes the command of an agent profile. Nothing is remembered: a
// wrapper script stays the same when the runtime behind it is updated.
func (p *Prober) Inspect(ctx context.Context, spec nodeproto.CommandSpec) (nodeproto.Command, error) {
	if len(spec.Argv) == 0 || !filepath.IsAbs(spec.Argv[0]) {
		return nodeproto.Command{}, api.Errorf(api.CodeInvalidRequest,
			"the first argument must be the absolute path of an executable, as `command -v` prints it on the node").WithParam("argv")
	}
	program := spec.Argv[0]
	executable, err := filepath.EvalSymlinks(program)
	if err != nil || !userenv.IsProgram(executable) {
		return nodeproto.Command{}, api.Errorf(api.CodeInvalidRequest,
			"%s is not an executable file on the node; Firefly installs nothing, so install it there or correct the path", program).WithParam("argv")
	}
	env := p.source.Env(ctx)
	if err := checkScript(spec, env.Path()); err != nil {
		return nodeproto.Command{}, err
	}
	command := nodeproto.Command{
		Executable: executable, Account: account(),
		Env: env.ForChild(env.Path().With(filepath.Dir(program)), interactiveSettings(spec.Adapter)...).List(),
	}
	if spec.Adapter == api.AdapterGeneric {
		command.Version, err = contentDigest(executable)
	} else {
		// Not in the workspace, whose files an interpreter might load.
		command.Version, err = runtimeVersion(ctx, spec.Adapter, subprocess.Command{Argv: spec.Argv, Env: command.Env, Dir: env.Home()})
	}
	return command, err
}

// interactiveSettings let an agent find the user's own config and sign-in, and hold no API key.
func interactiveSettings(adapter api.Adapter) []string {
	names := []string{"PI_CODING_AGENT_DIR", "PI_CONFIG_DIR", "BUN_INSTALL", "EDITOR", "VISUAL", "PAGER", "NO_COLOR"}
	for _, provider := range config.Providers() {
		cli := provider.Describe()
		names = slices.Concat(names, cli.Settings, cli.Certificates, []string{cli.HomeVariable})
		if string(adapter) == string(provider) {
			names = append(names, cli.LoginVariable)
		}
	}
	return slices.Concat(names, userenv.Toolchains(), userenv.Git())
}

func account() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return strconv.Itoa(os.Getuid())
}

// contentDigest stands for the version of a command that might do anything if it were asked.
func contentDigest(executable string) (string, error) {
	sum := sha256.New()
	file, err := os.Open(executable)
	if err == nil {
		defer file.Close()
		_, err = io.Copy(sum, file)
	}
	if err != nil {
		return "", api.Errorf(api.CodeInvalidRequest, "the executable cannot be read, so its version is unknown (%v); make it readable", err).WithParam("argv")
	}
	return fmt.Sprintf("sha256:%.6x", sum.Sum(nil)), nil
}

func runtimeVersion(ctx context.Context, adapter api.Adapter, runtime subprocess.Command) (string, error) {
	runtime.MaxOutput = 64 << 10
	out, err := query(ctx, runtime, "--version")
	problem := "printed no version"
	if err != nil {
		problem = fmt.Sprintf("failed (%v)", err)
	} else if version := versionNumber.Find(out); version != nil {
		return string(version), nil
	}
	return "", api.Errorf(api.CodeInvalidRequest,
		"the command with --version added %s; check that it is %s and that its arguments suit it, or use the generic adapter", problem, adapter).WithParam("argv")
}
