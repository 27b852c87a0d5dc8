package status

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/internal/buildinfo"
)

type versionOptions struct {
	JSON bool
}

// VersionCommand returns "firefly version".
func VersionCommand(env *command.Env) *cobra.Command {
	var opts versionOptions
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print this program's version",
		Long: `Print this program's version. "firefly status" shows the version of the running
service.`,
		Example: `  firefly version --json`,
		Args:    command.Args(),
		RunE:    func(*cobra.Command, []string) error { return runVersion(env, opts) },
	}
	command.JSONFlag(cmd, &opts.JSON)
	return cmd
}

func runVersion(env *command.Env, opts versionOptions) error {
	if opts.JSON {
		return env.Out.JSON(map[string]any{"version": buildinfo.Version, "protocol": api.ProtocolVersion, "go": runtime.Version()})
	}
	env.Out.Linef("firefly %s (protocol %d, %s)", buildinfo.Version, api.ProtocolVersion, runtime.Version())
	return nil
}
