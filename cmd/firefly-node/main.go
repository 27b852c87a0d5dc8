// Firefly-node finds the CLIs and looks after workspaces on one machine.
package main

import (
	"os"

	"github.com/firefly-bridge/firefly/pkg/node"
)

func main() { os.Exit(node.Main()) }
