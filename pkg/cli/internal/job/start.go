package job

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/progress"
	"github.com/firefly-bridge/firefly/pkg/client"
)

// startOptions are shared by the commands that start a turn.
type startOptions struct {
	Wait           bool
	IdempotencyKey string
	JSON           bool
}

func (o *startOptions) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.Wait, "wait", false, "show progress until the job ends")
	cmd.Flags().StringVar(&o.IdempotencyKey, "idempotency-key", "", "do nothing new if the command is repeated with this `KEY`")
	command.JSONFlag(cmd, &o.JSON)
}

// start makes the request that starts a turn, prints the job's ID and, if asked, follows the turn.
func start(ctx context.Context, env *command.Env, opts startOptions, request func(*client.Client, client.Option) (api.Job, error)) error {
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	// The cursor is taken first, so that the progress is all of this turn and none of an earlier one.
	var before api.List[api.Job]
	if opts.Wait {
		if before, err = c.ListJobs(ctx, api.JobFilter{Page: api.Page{Limit: 1}}); err != nil {
			return err
		}
	}
	job, err := request(c, client.IdempotencyKey(opts.IdempotencyKey))
	if err != nil {
		return err
	}
	if !opts.JSON {
		env.Out.Linef("%s", job.ID)
	}
	printWarnings(env, job)
	if job.Wait != nil && job.Wait.Reason != api.WaitSlot && job.Wait.Reason != api.WaitHost {
		env.Hintf("It waits for %s", progress.Pause(job.Wait, time.Now()))
	}
	command.WarnOfLinger(ctx, env)
	if opts.Wait {
		job, err = follow(ctx, env, c, job, progress.Options{Out: env.Err, After: before.EventCursor})
	} else {
		env.Hintf("Follow it with: firefly job watch %s", job.ID)
	}
	if opts.JSON {
		return errors.Join(err, env.Out.JSON(job))
	}
	return err
}
