// Package omp adapts OMP, through one extension that is named on its command line.
// Nothing is written to the workspace or to the user's settings.
package omp

import (
	_ "embed"
	"path/filepath"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/internal/atomicfile"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/adapter"
)

//go:embed firefly.ts
var extension []byte

// Prepare writes the extension, and returns the command that loads it.
func Prepare(launch adapter.Launch) (nodeproto.AdapterLaunch, error) {
	file := filepath.Join(launch.Dir, "firefly.ts")
	// Without direct delivery, the extension only adds the tool.
	argv := slices.Concat(launch.Argv, []string{"--append-system-prompt", launch.Instructions, "--extension", file})
	if !launch.Support.Available && launch.Prompt != "" {
		// The space keeps the prompt from being read as a flag, a subcommand or an @file.
		argv = append(argv, " "+launch.Prompt)
	}
	return nodeproto.AdapterLaunch{Argv: argv, Env: []string{"FIREFLY_AGENT_LAUNCH=" + launch.File()}}, atomicfile.Write(file, extension)
}
