package job

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/client"
)

func pathCommand(env *command.Env) *cobra.Command {
	return inspect(env, &cobra.Command{
		Use:   "path [flags] ID",
		Short: "Print the path of a job's workspace",
		Long: `Print the directory in which a job works. If that is on another machine, a warning
says so; "firefly job exec" runs a command there.`,
		Example: `  cd "$(firefly job path docs)"`,
	}, func(_ context.Context, _ *client.Client, job api.Job, asJSON bool) error {
		switch {
		case job.Workspace == "":
			return fmt.Errorf("%s is %s work, which has no workspace", job.ID, job.Execution)
		case job.Cleaned != nil:
			return fmt.Errorf("the workspace of %s has been cleaned; see what became of its work with: firefly job show %[1]s", job.ID)
		case asJSON:
			return env.Out.JSON(job)
		case isRemote(job):
			env.Warnf("this path is on the node %s; run a command there with: firefly job exec %s -- COMMAND", job.Node, job.ID)
		case env.URL != "":
			env.Warnf("this path is on the service's machine; run a command there with: firefly job exec %s -- COMMAND", job.ID)
		}
		if job.AttemptCount == 0 {
			env.Warnf("%s has not started, so the directory may not exist yet", job.ID)
		}
		env.Out.Text(job.Workspace)
		return nil
	})
}
