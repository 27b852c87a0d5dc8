// Firefly-node handles the files of one machine's workers: CLIs, workspaces and messages.
package main

import (
	"os"

	"github.com/firefly-bridge/firefly/pkg/node"
)

func main() { os.Exit(node.Main()) }
