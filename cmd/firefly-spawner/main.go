// Firefly-spawner starts and ends Firefly's workers.
package main

import (
	"os"

	"github.com/firefly-bridge/firefly/pkg/spawner"
)

func main() { os.Exit(spawner.Main()) }
