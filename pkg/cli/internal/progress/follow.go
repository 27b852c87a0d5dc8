// Package progress shows a job as it works, and how it came out.
//
// Following changes nothing but what the user decides there: ending it, by Ctrl-C or by an error, never affects the job.
package progress

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/client"
)

// frameInterval is how often the passing line is redrawn.
const frameInterval = 125 * time.Millisecond

// Options say what to show, and where.
type Options struct {
	Out *render.Output
	// JSON prints the events themselves.
	JSON bool
	// After is the event to start after. Empty means the oldest that is retained.
	After string
}

// Follow shows job's progress until it has ended or waits for a person, and returns it as it then is.
func Follow(ctx context.Context, env *command.Env, c *client.Client, job api.Job, opts Options) (api.Job, error) {
	f := follower{env: env, client: c, asked: make(chan struct{}, 1), view: newView(job, opts), filter: api.EventFilter{Subject: job.ID, After: opts.After}}
	defer opts.Out.ClearStatus()
	if f.filter.After == "" {
		f.filter.After = api.OldestEvent
	}
	settled, err := f.live(ctx)
	if err != nil {
		return job, err
	}
	// The job's end may have overtaken its last events.
	f.filter.Stored = true
	if err := f.read(ctx); err != nil {
		return job, err
	}
	f.view.finish(settled)
	return settled, nil
}

type follower struct {
	env    *command.Env
	client *client.Client
	// asked receives when the job's request for approval may have changed.
	asked chan struct{}
	view  *view
	// filter.After is the last event shown.
	filter api.EventFilter
}

var errSettled = errors.New("the job has settled")

// live shows events as they come, until the job settles.
func (f *follower) live(ctx context.Context) (api.Job, error) {
	var settled api.Job
	group, ctx := errgroup.WithContext(ctx)
	id := f.filter.Subject
	group.Go(func() (err error) {
		if settled, err = f.client.WaitJob(ctx, id); err != nil {
			return err
		}
		return errSettled
	})
	group.Go(func() error { return f.read(ctx) })
	if f.env.CanAsk() && !f.view.json {
		group.Go(func() error { return f.oversee(ctx, id) })
	}
	if f.view.out.Animates() {
		group.Go(func() error { return f.animate(ctx) })
	}
	if err := group.Wait(); !errors.Is(err, errSettled) {
		return settled, err
	}
	return settled, nil
}

func (f *follower) read(ctx context.Context) error {
	for event, err := range f.client.Events(ctx, f.filter) {
		if api.HasCode(err, api.CodeEventCursorExpired) && f.filter.After != api.OldestEvent {
			f.view.gap()
			f.filter.After = api.OldestEvent
			return f.read(ctx)
		}
		if err != nil {
			return err
		}
		f.filter.After = event.ID
		if err := f.view.show(event); err != nil {
			return err
		}
		if event.Type == api.EventJobApproval || event.Type == api.EventJobState {
			f.lookForRequest()
		}
	}
	return nil
}

func (f *follower) animate(ctx context.Context) error {
	ticker := time.NewTicker(frameInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case now := <-ticker.C:
			f.view.frame(now)
		}
	}
}
