// Package version is "firefly version". It never contacts the service.
package version

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/internal/buildinfo"
)

type options struct {
	JSON bool
}

// Command returns "firefly version".
func Command(env *command.Env) *cobra.Command {
	var opts options
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print this program's version",
		Long:    `Print this program's version. "firefly status" shows that of the running service.`,
		Example: `  firefly version --json`,
		Args:    command.Args(),
		RunE:    func(*cobra.Command, []string) error { return run(env, opts) },
	}
	command.JSONFlag(cmd, &opts.JSON)
	return cmd
}

func run(env *command.Env, opts options) error {
	if opts.JSON {
		return env.Out.JSON(map[string]any{"version": buildinfo.Version, "protocol": api.ProtocolVersion, "go": runtime.Version()})
	}
	env.Out.Linef("firefly %s (protocol %d, %s)", buildinfo.Version, api.ProtocolVersion, runtime.Version())
	return nil
}
