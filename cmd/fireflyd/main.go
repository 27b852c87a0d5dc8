// Fireflyd is Firefly's daemon, the only owner of its state.
package main

import (
	"os"

	"github.com/firefly-bridge/firefly/pkg/daemon"
)

func main() { os.Exit(daemon.Main()) }
