package doctor

import (
	"cmp"
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/progress"
	"github.com/firefly-bridge/firefly/pkg/client"
)

// nodeChecks leaves out the local node, which all the other checks are about.
func nodeChecks(ctx context.Context, c *client.Client) []check {
	var checks []check
	for node, err := range c.Nodes(ctx) {
		name := "node " + node.Name
		switch {
		case err != nil:
			return append(checks, fail("nodes", err.Error(), logFix))
		case node.SSH == "":
		case node.Error != nil:
			checks = append(checks, fail(name, node.Error.Message, ""))
		case node.State != api.NodeConnected:
			checks = append(checks, warn(name, string(node.State), "try again in a moment"))
		default:
			checks = append(checks, pass(name, "connected to %s, Firefly %s; %s; %s",
				node.Account, node.Version, progress.NodeLoad(node), cmp.Or(progress.NodeCLIs(node), "its CLIs are not known")))
		}
		for _, fault := range progress.NodeFaults(node) {
			checks = append(checks, warn(name, fault, ""))
		}
		for _, warning := range node.Warnings {
			checks = append(checks, warn(name, warning, ""))
		}
	}
	return checks
}
