package node

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/client"
)

func listCommand(env *command.Env) *cobra.Command {
	return command.List(env, &cobra.Command{
		Use:     "list",
		Short:   "List the nodes, and what is wrong with any",
		Long:    `List the nodes. Below them is why any is disconnected or lacks something, and the fix.`,
		Example: `  firefly node list`,
	}, (*client.Client).Nodes, printNodes)
}

func printNodes(env *command.Env, nodes []api.Node) {
	now, table := time.Now(), env.Out.Table("NAME", "STATE", "SINCE", "SSH", "ACCOUNT", "VERSION")
	for _, node := range nodes {
		table.Row(node.Name, state(node), render.Relative(node.Since, now), node.SSH, node.Account, node.Version)
	}
	table.Print()
	for _, node := range nodes {
		if node.Error != nil {
			env.Out.Linef("%s %s", render.Bad(node.Name+":"), node.Error.Message)
		}
		for _, warning := range node.Warnings {
			env.Out.Linef("%s %s", render.Warn(node.Name+":"), warning)
		}
	}
}

func state(node api.Node) render.Styled {
	switch node.State {
	case api.NodeConnected:
		return render.Good(string(node.State))
	case api.NodeDisconnected:
		return render.Bad(string(node.State))
	default:
		return render.Busy(string(node.State))
	}
}
