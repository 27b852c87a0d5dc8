package notifier

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

// runCommand gives a command the notification as one line, in the user's own environment.
func (n *Notifier) runCommand(ctx context.Context, argv []string, body []byte) error {
	// The shell only looks the program up on the user's PATH, and reads none of the words.
	argv = append([]string{"/bin/sh", "-c", `exec "$@"`, "sh"}, argv...)
	found, err := n.Local.Helper.InspectCommand(ctx, nodeproto.CommandSpec{Adapter: api.AdapterGeneric, Argv: argv})
	if err != nil {
		return err
	}
	spec := spawnerproto.Spec{Argv: argv, Env: found.Env, Dir: "/"}
	if address := sessionBus(); address != "" { // for a command such as notify-send
		spec.Env = append(spec.Env, busVariable+"="+address)
	}
	process, err := n.Local.Spawner.Start(ctx, spec)
	if err != nil {
		return err
	}
	defer process.Close()
	defer context.AfterFunc(ctx, func() { _ = process.Close() })()

	var writer sync.WaitGroup
	defer writer.Wait()
	// A command need not read its input, so only its exit status counts.
	writer.Go(func() {
		_, _ = process.Write(append(body, '\n'))
		_ = process.CloseWrite()
	})
	_, _ = io.Copy(io.Discard, process)
	if exit := process.Wait(); !exit.Success() {
		return errors.New(exit.Failure("it").Message)
	}
	return nil
}
