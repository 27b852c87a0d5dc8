package doctor

import (
	"context"
	"errors"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/client"
)

// tryAgent runs a small job in a scratch folder, and removes the folder afterwards.
func tryAgent(ctx context.Context, c *client.Client, profile string) check {
	name, start := profile+" agent job", time.Now()
	job, err := c.SubmitJob(ctx, api.SubmitJob{
		Profile: profile, TimeoutSeconds: int(liveTimeout.Seconds()),
		Prompt: "This is a test of your tools. Write the word ready into a new file, ready.txt. If you may not write, list the folder. Then stop.",
	})
	if err != nil {
		return failure(name, err, "")
	}
	defer discard(ctx, c, job.ID)
	look := "see `firefly job show " + job.ID + "`"

	waiting, cancel := context.WithTimeout(ctx, liveTimeout)
	defer cancel()
	ended, err := c.WaitJob(waiting, job.ID)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return noAnswer(name)
	case err != nil:
		return failure(name, err, look)
	case ended.Error != nil:
		return failure(name, ended.Error, look)
	case ended.Pause != nil:
		return fail(name, ended.Pause.Message, "")
	case ended.Profile != profile:
		return warn(name, "not tried: its fallback "+ended.Profile+" ran the job", "try again once its quota has reset")
	}
	for call, err := range c.JobTools(ctx, job.ID) {
		if err == nil && call.Outcome == api.ToolSucceeded {
			return pass(name, "used %s in %s", call.Tool, time.Since(start).Round(time.Millisecond))
		}
	}
	return fail(name, "the job ended, but none of its tools worked", look)
}

// discard leaves nothing that could spend quota later, even after Ctrl-C. What it cannot remove is harmless.
func discard(ctx context.Context, c *client.Client, id string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), answerTimeout)
	defer cancel()
	if job, err := c.Job(ctx, id); err == nil && !job.State.Ended() {
		_, _ = c.CancelJob(ctx, id)
		_, _ = c.WaitJob(ctx, id)
	}
	_, _ = c.CleanJob(ctx, id, api.CleanOptions{Force: true})
}
