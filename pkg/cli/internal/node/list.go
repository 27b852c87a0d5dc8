package node

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/progress"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/client"
)

func listCommand(env *command.Env) *cobra.Command {
	return command.List(env, &cobra.Command{
		Use:   "list",
		Short: "List the nodes, and what is wrong with any",
		Long: `List the nodes, each with its running and queued jobs and the CLIs that it has.
Below the table is why any node is disconnected or lacks something, and the fix.`,
		Example: `  firefly node list`,
	}, (*client.Client).Nodes, printNodes)
}

func printNodes(env *command.Env, nodes []api.Node) {
	now := time.Now()
	progress.PrintNodes(env.Out, nodes, now, []string{"NAME", "STATE", "SINCE", "SSH", "ACCOUNT", "VERSION"}, func(node api.Node) []any {
		return []any{render.Relative(node.Since, now), node.SSH, node.Account, node.Version}
	})
}
