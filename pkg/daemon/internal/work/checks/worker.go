package checks

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

// outputKept is how much of the end of a command's output is audited.
const outputKept = 1 << 20

// Owner returns the attempt or the trial that a worker belongs to. Its commands' IDs add "-" and a name to the owner's.
func Owner(workerID string) string {
	owner, _, _ := strings.Cut(workerID, "-")
	return owner
}

// Release ends an owner's commands, and deletes their output.
func Release(ctx context.Context, spawner *spawnerproto.Client, owner string) error {
	workers, err := spawner.List(ctx)
	for _, worker := range workers {
		if worker.ID != owner && Owner(worker.ID) == owner {
			err = errors.Join(err, spawner.Release(ctx, worker.ID))
		}
	}
	return err
}

// Follow starts a command unless it has been started, and returns once it has ended. It stops the command when wait ends.
func Follow(ctx, wait context.Context, spawner *spawnerproto.Client, id string, spec spawnerproto.Spec) (output []byte, _ spawnerproto.Exit, _ error) {
	return converse(ctx, wait, spawner, id, spec, nil, outputKept)
}

// converse is [Follow] for a command that is given input, and of whose output so many bytes are kept.
func converse(ctx, wait context.Context, spawner *spawnerproto.Client, id string, spec spawnerproto.Spec, input []byte, kept int) (output []byte, _ spawnerproto.Exit, _ error) {
	if _, err := spawner.Spawn(ctx, id, spec); err != nil {
		return nil, spawnerproto.Exit{}, err
	}
	if err := spawner.Send(ctx, id, spawnerproto.Input{Seq: 1, Data: input, Close: true}); err != nil {
		return nil, spawnerproto.Exit{}, err
	}
	for offset := int64(0); ; {
		chunk, err := spawner.Read(wait, id, offset)
		if err != nil && wait.Err() != nil {
			// If it has ended by itself meanwhile, that is what counts.
			if _, err = spawner.Stop(ctx, id); err == nil {
				wait = ctx
				continue
			}
		}
		if err != nil {
			return nil, spawnerproto.Exit{}, err
		}
		offset += int64(len(chunk.Data))
		output = append(output, chunk.Data...)
		output = output[max(0, len(output)-kept):]
		if spec.MaxOutput > 0 && offset > spec.MaxOutput {
			exit, err := spawner.Stop(ctx, id)
			exit.Cause = spawnerproto.OutputLimit
			return output, exit, err
		}
		if chunk.Exit != nil {
			chunk.Exit.EndedAt = time.Now().Add(-chunk.SinceExit) // by this machine's clock
			return output, *chunk.Exit, nil
		}
	}
}
