// Package cli is the entry point of the firefly command.
//
// Results go to stdout and everything else to stderr. The exit status is 0 when
// the work is done, 1 when it failed and 2 for wrong usage, which is found before
// the service is contacted.
package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/root"
)

// Main runs the process's command line and returns its exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal asks the command to finish; a second one ends the process.
	context.AfterFunc(ctx, stop)

	env := &command.Env{In: os.Stdin, Out: render.NewOutput(os.Stdout), Err: render.NewOutput(os.Stderr)}
	env.ChooseService(os.Getenv)
	return command.Execute(ctx, env, root.Command(env), os.Args[1:])
}
