package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/firefly-bridge/firefly/pkg/internal/paths"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
	"github.com/firefly-bridge/firefly/pkg/node/internal/relay"
)

// overSSH runs a command for a controller, which shows its user the last line of stderr.
func overSSH(command func(context.Context, paths.Paths) error) int {
	where, err := paths.FromEnv()
	if err == nil {
		err = command(context.Background(), where)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func relayStdio(ctx context.Context, where paths.Paths) error {
	// Only then can closing them interrupt a read or a write on a link that has died.
	if err := errors.Join(syscall.SetNonblock(syscall.Stdin, true), syscall.SetNonblock(syscall.Stdout, true)); err != nil {
		return err
	}
	return relay.Run(ctx, where, transport.Join(os.NewFile(uintptr(syscall.Stdin), "stdin"), os.NewFile(uintptr(syscall.Stdout), "stdout")))
}
