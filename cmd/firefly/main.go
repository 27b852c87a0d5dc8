// Firefly is the command line of the Firefly service.
package main

import (
	"os"

	"github.com/firefly-bridge/firefly/pkg/cli"
)

func main() { os.Exit(cli.Main()) }
