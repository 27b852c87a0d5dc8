package jobs

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// slotNode is the machine that the job's worker runs on, or "" for work that takes no node's slot.
func (j Job) slotNode() string {
	if !j.Kind().RunsOnNode {
		return ""
	}
	return cmp.Or(j.Node, api.LocalNode)
}

// IsRemote reports whether the line's workers run on another machine.
func (l Line) IsRemote() bool { return l.Node != "" && l.Node != api.LocalNode }

// Directory is what two jobs may not share. The same path on two machines is two.
func (j Job) Directory() string {
	if j.Place.Dir == "" || j.Node == "" || j.Node == api.LocalNode {
		return j.Place.Dir
	}
	return j.Node + ":" + j.Place.Dir
}

// LoadOf sums the counts of one node.
func LoadOf(counts []Count, node string) (live, queued int64) {
	for _, count := range counts {
		if count.Node == node && count.State.Live() {
			live += count.Jobs
		} else if count.Node == node && count.State == api.JobQueued {
			queued += count.Jobs
		}
	}
	return live, queued
}

// OnNode returns a node's agent jobs and commands, newest first. An empty state selects all.
func OnNode(ctx context.Context, tx *store.Tx, node string, state api.JobState) ([]Job, error) {
	found, _, err := List(ctx, tx, Filter{Node: node, State: state, Executions: Executions(func(k Kind) bool { return k.RunsOnNode }), Limit: math.MaxInt32})
	return found, err
}

// RequireIdle is a [nodes.Veto] for a node with an agent job that has not ended.
func RequireIdle(ctx context.Context, tx *store.Tx, node string) error {
	counts, err := Counts(ctx, tx)
	var unfinished int64
	for _, count := range counts {
		if count.Node == node && !count.State.Ended() {
			unfinished += count.Jobs
		}
	}
	if unfinished > 0 {
		return api.Errorf(api.CodeNodeBusy, "the node %s has jobs that have not ended (%d); see `firefly job list --node %[1]s`, then wait for them, cancel them or move them", node, unfinished)
	}
	return err
}

// RequireCertain is a [nodes.Veto] for a node with an interrupted job, whose effects can be checked only there.
func RequireCertain(ctx context.Context, tx *store.Tx, node string) error {
	lost, err := OnNode(ctx, tx, node, api.JobInterrupted)
	if len(lost) > 0 {
		return api.Errorf(api.CodeNodeBusy,
			"%s was interrupted on the node %s, so what it did there is unknown; check that, then resume or retry it, or forget the node with --force", lost[0].ID, node)
	}
	return err
}

const moveKind = "job.move"

// nodeMove is the detail of a move's audit entry. The attempts up to Fence were made before the move.
type nodeMove struct {
	From   string `json:"from"`
	To     string `json:"to"`
	Commit string `json:"commit"`
	Fence  int64  `json:"fence"`
}

// NodeHistory returns a function that names the node of each of a job's attempts.
func NodeHistory(ctx context.Context, tx *store.Tx, job Job) (func(fence int64) string, error) {
	var moves []nodeMove
	if job.MovedAtSeq > 0 {
		entries, _, err := audit.List(ctx, tx, audit.Query{JobID: job.ID, Kinds: []string{moveKind}, Through: job.MovedAtSeq, Limit: math.MaxInt32})
		moves = make([]nodeMove, len(entries))
		for i, entry := range entries {
			err = cmp.Or(err, json.Unmarshal(entry.Detail, &moves[i]))
		}
		if err != nil {
			return nil, err
		}
	}
	return func(fence int64) string {
		for _, move := range moves {
			if fence <= move.Fence {
				return move.From
			}
		}
		return job.slotNode()
	}, nil
}

// Move gives a job that has no attempt a new workspace on another node, and leaves its state as it is.
func (q *Queue) Move(ctx context.Context, tx *store.Tx, job Job, node string, place nodeproto.Workspace, actor string, warnings []string) (Job, error) {
	detail := nodeMove{From: job.Node, To: node, Commit: place.Start, Fence: job.Fence}
	seq, err := audit.Append(ctx, tx, audit.Entry{Kind: moveKind, Actor: actor, JobID: job.ID, Detail: detail})
	if err != nil {
		return job, err
	}
	notice := api.JobNotice{Message: fmt.Sprintf("moved from the node %s to %s", job.Node, node)}
	if err := q.events.Publish(ctx, tx, events.Event{Type: api.EventJobNotice, Subject: job.ID, Audience: job.Audience(), Data: notice}); err != nil {
		return job, err
	}
	q.tellWatchers(tx, job.ID)
	return Edit(ctx, tx, job, func(d *Detail) {
		// The session stays behind. A turn that begins with a merge runs no setup, so its check must.
		d.Node, d.Place, d.SessionID, d.Continuing, d.SetupDue = node, place, "", false, d.BringIn != ""
		d.Unproven, d.CheckRun, d.Unbriefed, d.MovedAtSeq = Text{}, CheckRun{}, job.Fence > 0, seq
		d.Warn(warnings...)
	})
}
