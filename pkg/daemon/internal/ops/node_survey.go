package ops

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/agents"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/scheduler"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/retry"
)

// surveyTimeout keeps a node whose link has just gone silent from holding up a list.
const surveyTimeout = 2 * time.Second

// surveyNodes describes the caller's nodes, with their loads and their CLIs.
func (o *Ops) surveyNodes(ctx context.Context) ([]api.Node, error) {
	caller := auth.Caller(ctx)
	listed := slices.DeleteFunc(o.deps.Fleet.List(), func(node api.Node) bool { return caller.RequireNode(node.Name) != nil })
	spread, err := store.Get(ctx, o.deps.Store, o.deps.Scheduler.Spread)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	var asking sync.WaitGroup
	for i := range listed {
		node := &listed[i]
		node.Slots = o.deps.Settings().Nodes[node.Name].Slots
		node.Running, node.Queued = jobs.LoadOf(spread.Counts, node.Name)
		if node.State == api.NodeConnected {
			asking.Go(func() { node.CLIs = o.surveyCLIs(ctx, node.Name, spread) })
		}
	}
	asking.Wait()
	return listed, nil
}

// surveyCLIs returns nothing for a node that does not answer.
func (o *Ops) surveyCLIs(ctx context.Context, name string, spread *scheduler.Spread) (clis []api.NodeCLI) {
	node, err := o.deps.Fleet.Get(name)
	if err != nil {
		return nil
	}
	for _, profile := range o.deps.Profiles.All() {
		if !auth.Caller(ctx).MayUse(profile.Name) {
			continue
		}
		cli := api.NodeCLI{Profile: profile.Name, Listed: slices.Contains(profile.Config.Nodes, name), Error: spread.Refusal(name, profile.Name)}
		if err := profile.CheckOn(ctx, node); ctx.Err() != nil || retry.IsOutage(err) {
			return nil
		} else if err != nil {
			cli.Error = api.AsError(err)
		}
		clis = append(clis, cli)
	}
	return clis
}

// listNodeWork goes by the records, so that it can be asked about a node that is gone. Only a connected node tells of its orphans.
func (o *Ops) listNodeWork(ctx context.Context, in RefPage) (api.List[api.NodeWork], error) {
	node, err := o.deps.Fleet.Get(strings.TrimSpace(in.ID))
	if err != nil || node.IsLocal() { // which cannot be forgotten
		return listOf([]api.NodeWork{}, 0), err
	}
	var all []api.NodeWork
	add := func(work api.NodeWork, n namesake) {
		hasFiles := n.hasUnmergedWork() || n.workspace == nodeproto.Private && !n.untouched && n.Cleaned == nil
		if work.Unfinished = !n.ended; work.Unfinished || hasFiles {
			all = append(all, work)
		}
	}
	err = o.deps.Store.Read(ctx, func(ctx context.Context, tx *store.Tx) error {
		onNode, jobsErr := jobs.OnNode(ctx, tx, node.Name, "")
		for _, job := range onNode {
			n := namesakeOf(job)
			if job.Place.ID == job.ID { // a step has a worktree of its own if it is a fork
				n.workspace = job.Place.Kind
			}
			add(api.NodeWork{ID: job.ID, Name: job.Name, Kind: "job", State: string(job.State), Workspace: job.Place.Dir}, n)
		}
		runs, runsErr := workflow.OnNode(ctx, tx, node.Name)
		for _, run := range runs {
			n := namesakeOfRun(run)
			n.untouched = !run.Writes()
			add(api.NodeWork{ID: run.ID, Name: run.Name, Kind: "workflow", State: string(run.State), Workspace: run.Place.Dir}, n)
		}
		retained, err := agents.All(ctx, tx)
		for _, agent := range slices.DeleteFunc(retained, func(agent agents.Agent) bool { return agent.Node != node.Name }) {
			n := namesake{Fate: agent.Fate, workspace: agent.Place.Kind, ended: agent.State.Ended()}
			add(api.NodeWork{ID: agent.ID, Name: agent.Name, Kind: "agent", State: string(agent.State), Workspace: agent.Place.Dir}, n)
		}
		return cmp.Or(jobsErr, runsErr, err)
	})
	if err != nil {
		return api.List[api.NodeWork]{}, err
	}
	orphans, _, err := o.orphans(ctx, api.Node{Name: node.Name, State: o.deps.Fleet.Link(node.Name).State})
	if err != nil {
		return api.List[api.NodeWork]{}, err
	}
	for _, at := range orphans {
		all = append(all, api.NodeWork{ID: at.workspace.ID, Kind: "orphan", State: "left behind", Workspace: at.workspace.Dir})
	}
	return pageOf(all, in.Page)
}
