package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
	"golang.org/x/sync/errgroup"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/suite"
)

const (
	crowdStreams = 1000
	crowdJobs    = 100_000
)

// crowd fills the queue to its limit, with streams open: half follow the events,
// and half are completions that wait their turn.
func (r *rig) crowd(ctx context.Context) error {
	idle, err := r.statusTime(ctx)
	if err != nil {
		return err
	}
	if _, err := r.suite.Client.PauseScheduler(ctx); err != nil {
		return err
	}
	owner, err := r.suite.Client.CreateToken(ctx, api.CreateToken{Name: "bench", Scopes: []api.Scope{api.ScopeOwner}})
	if err != nil {
		return err
	}
	began := time.Now()
	if err := r.submit(ctx, owner.Secret, crowdJobs-crowdStreams/2); err != nil {
		return err
	}
	rate := (crowdJobs - crowdStreams/2) / time.Since(began).Seconds()

	streams, leave := context.WithCancel(ctx)
	var readers sync.WaitGroup
	defer readers.Wait()
	defer leave()
	if err := r.openStreams(streams, owner.Secret, &readers); err != nil {
		return err
	}
	began = time.Now()
	if _, err := r.suite.Client.SubmitJob(ctx, api.SubmitJob{Prompt: question}); !api.HasCode(err, api.CodeQueueFull) {
		return fmt.Errorf("a job past the limit was not refused: %w", err)
	}
	refused := time.Since(began)
	crowded, err := r.statusTime(ctx)
	if err != nil {
		return err
	}
	daemon, err := r.daemon()
	if err != nil {
		return err
	}
	peak, err := peakMemory(daemon)
	if err != nil {
		return err
	}
	printTable(table.Row{"jobs admitted per second", "status when idle", "status when crowded"},
		[]table.Row{{int(rate), showMillis(idle), showMillis(crowded)}})
	r.atMost("the daemon's peak", "%.0f MiB", float64(peak)/mib, 250)
	r.atMost("status against its idle time", "%.1f×", ratio(crowded, idle), 3)
	r.atMost("refusing one job more", "%.0f ms", millis(refused), 1000)
	return nil
}

func (r *rig) submit(ctx context.Context, token string, jobs int) error {
	queue := newGateway(r.suite.URL, token, "")
	queue.url = r.suite.URL + "/v1/bridge/jobs"
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(submitters)
	for i := 0; i < jobs && ctx.Err() == nil; i++ {
		group.Go(func() error {
			reply, err := queue.send(ctx, suite.Object{"prompt": fmt.Sprint("Task ", i)})
			if err != nil {
				return err
			}
			defer reply.Close()
			_, err = io.Copy(io.Discard, reply)
			return err
		})
	}
	return group.Wait()
}

// openStreams returns once every stream has begun. They are read until ctx ends.
func (r *rig) openStreams(ctx context.Context, token string, readers *sync.WaitGroup) error {
	completion := suite.Chat(string(r.provider), question)
	completion["stream"] = true
	var opening errgroup.Group
	for i := range crowdStreams {
		method, path, body := http.MethodGet, "/v1/bridge/events", any(nil)
		if i%2 == 0 {
			method, path, body = http.MethodPost, suite.ChatPath, completion
		}
		opening.Go(func() error {
			stream, err := r.suite.Open(ctx, method, path, token, body)
			if err != nil {
				return err
			}
			readers.Go(func() {
				defer stream.Body.Close()
				_, _ = io.Copy(io.Discard, stream.Body) // ends when the caller leaves
			})
			if stream.StatusCode != http.StatusOK {
				return fmt.Errorf("%s: %s", path, stream.Status)
			}
			return nil
		})
	}
	return opening.Wait()
}

func (r *rig) statusTime(ctx context.Context) (time.Duration, error) {
	var times []time.Duration
	for range 100 {
		if err := pause(ctx, 20*time.Millisecond); err != nil {
			return 0, err
		}
		began := time.Now()
		if _, err := r.suite.Client.Status(ctx); err != nil {
			return 0, err
		}
		times = append(times, time.Since(began))
	}
	return median(times), nil
}
