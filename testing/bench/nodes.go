package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/scripted"
)

const (
	waitingJobs = 32
	// modelDelay is how long each of them waits for the model.
	modelDelay = 15 * time.Second
	// newLargeCheckout makes 20,000 files of a kilobyte each, in 200 folders.
	newLargeCheckout = `git config --global user.name Tester; git config --global user.email tester@example.test; git init -q -b main .
		for n in $(seq 200); do mkdir $n; head -c 75000 /dev/urandom | base64 -w 1000 | split -l 1 - $n/; done
		git add .; git -c gc.auto=0 commit -qm Start`
)

func (r *rig) nodes(ctx context.Context) (err error) {
	for _, name := range []string{"one", "two"} {
		node, failure := r.suite.LaunchNode(ctx, name, r.provider)
		if failure != nil {
			return failure
		}
		defer func() {
			_, kept := r.suite.Client.ForgetNode(ctx, name, api.ForgetNode{}) // which ends the connection
			err = errors.Join(err, kept, node.Close())
		}()
		// A node's first job also examines its CLI.
		job, failure := r.suite.Client.SubmitJob(ctx, api.SubmitJob{Prompt: question, Place: api.Place{Node: name}})
		if err := r.succeeds(ctx, job, failure); err != nil {
			return err
		}
	}
	if err := r.transfers(ctx); err != nil {
		return err
	}
	one, err := r.drain(ctx, `["one"]`)
	if err != nil {
		return err
	}
	two, err := r.drain(ctx, `["one", "two"]`)
	printTable(table.Row{fmt.Sprint(waitingJobs, " jobs"), "one node", "two nodes"}, []table.Row{{"four slots each", showMillis(one), showMillis(two)}})
	r.atLeast("speed of two nodes, to one", "%.2fx", ratio(one, two), 1.8)
	return err
}

// transfers compares what a second job's node is sent with the pack that git makes of the one new commit.
func (r *rig) transfers(ctx context.Context) error {
	dir, err := r.sh(ctx, r.suite.Home.Dir, `cd "$(mktemp -dp .)"; `+newLargeCheckout+"; pwd")
	if err != nil {
		return err
	}
	first, err := r.bytesSent(ctx, dir)
	if err != nil {
		return err
	}
	pack, err := r.sh(ctx, dir, `echo more >> 7/aa; git -c gc.auto=0 commit -qam More; printf 'HEAD\n^HEAD~\n' | git pack-objects -q --revs --stdout | wc -c`)
	var fresh int64
	if _, unread := fmt.Sscan(pack, &fresh); err != nil || unread != nil {
		return errors.Join(err, unread)
	}
	second, err := r.bytesSent(ctx, dir)
	printTable(table.Row{"20,000 files", "first job", "second job", "its new objects"}, []table.Row{{"bytes sent", first, second, fresh}})
	r.atMost("sent for a second job, to the size of the new objects", "%.2fx", ratio(second, fresh), 1)
	return err
}

func (r *rig) bytesSent(ctx context.Context, dir string) (int64, error) {
	request := api.SubmitJob{Prompt: r.agent("touch new", new(atomic.Pointer[time.Time])), Place: api.Place{Node: "one", Worktree: true, From: dir}}
	job, err := r.suite.Client.SubmitJob(ctx, request)
	if err := r.succeeds(ctx, job, err); err != nil {
		return 0, err
	}
	for entry, err := range r.suite.Client.JobAudit(ctx, job.ID) {
		if err != nil || entry.Kind == "workspace.send" {
			var detail struct{ Bytes int64 }
			err = errors.Join(err, json.Unmarshal(entry.Detail, &detail))
			return detail.Bytes, err
		}
	}
	return 0, errors.New("nothing was sent to the node")
}

// drain times jobs that mostly wait for the model, as real ones do, spread over some nodes.
func (r *rig) drain(ctx context.Context, nodes string) (time.Duration, error) {
	config := fmt.Sprintf("listen = [%q]\n[profiles.%s]\nnodes = %s\n[nodes.one]\nslots = 4\n[nodes.two]\nslots = 4\n", r.suite.Addr, r.provider, nodes)
	if err := os.WriteFile(r.suite.ConfigFile(), []byte(config), 0o600); err != nil {
		return 0, err
	}
	if _, err := r.suite.Client.Reload(ctx); err != nil {
		return 0, err
	}
	slow := r.suite.Model.ScriptFunc(func(*scripted.Request) scripted.Reply {
		time.Sleep(modelDelay)
		return scripted.Text(answer)
	})
	start, jobs := time.Now(), make([]api.Job, waitingJobs)
	var err error
	for n := 0; n < len(jobs) && err == nil; n++ {
		jobs[n], err = r.suite.Client.SubmitJob(ctx, api.SubmitJob{Prompt: slow.Marker})
	}
	for _, job := range jobs {
		err = r.succeeds(ctx, job, err)
	}
	return time.Since(start), err
}
