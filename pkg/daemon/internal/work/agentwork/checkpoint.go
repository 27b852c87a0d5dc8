package agentwork

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/agentwork/internal/db"
	"github.com/firefly-bridge/firefly/pkg/internal/retry"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

// checkpoint is where a worker stands. A later release may be the one to read
// it, so its JSON form, like that of the task and the driver's state, is kept.
type checkpoint struct {
	// Offset is the end of the last line that State has seen.
	Offset int64 `json:"offset"`
	State  any   `json:"state"`
	// MaxOutput is the limit that the worker was started under. Its shim keeps to it, but a node is not trusted to.
	MaxOutput int64 `json:"max_output,omitempty"`
	// Outbox holds the inputs that may not have been sent, and Inputs counts all that there have been.
	Outbox []spawnerproto.Input `json:"outbox,omitempty"`
	Inputs int64                `json:"inputs"`
	Closed bool                 `json:"closed,omitempty"`
	// Stopping is why the driver was asked to stop, which a later daemon may learn only after the fact.
	Stopping *api.Error `json:"stopping,omitempty"`
	// UsingTools is set while the agent's latest act is a tool call, after which it will call the model again.
	UsingTools bool `json:"using_tools,omitempty"`
	// Waiting is set while the node has been told that the agent waits for a person.
	Waiting bool `json:"waiting,omitempty"`
	// EndedAt is set if the turn ended well before the daemon read of it.
	EndedAt time.Time `json:"ended_at,omitzero"`
}

func (c *checkpoint) enqueue(input spawnerproto.Input) {
	if c.Closed {
		return
	}
	c.Inputs++
	input.Seq, c.Closed = c.Inputs, input.Close
	c.Outbox = append(c.Outbox, input)
}

// attach returns the worker as it was last committed, or nil if the attempt has none yet.
func (r *run) attach(ctx context.Context) (*worker, error) {
	return store.Get(ctx, r.Store, func(ctx context.Context, tx *store.Tx) (*worker, error) {
		row, err := db.New(tx).GetWorker(ctx, r.Job.AttemptID)
		if errors.Is(err, sql.ErrNoRows) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		var task driver.Task
		if err := json.Unmarshal([]byte(row.Task), &task); err != nil {
			return nil, retry.Permanent(fmt.Errorf("its task cannot be read (%w)", err))
		}
		if err := r.addPrompt(ctx, tx, &task); err != nil {
			return nil, err
		}
		w := newWorker(r, task)
		if err := json.Unmarshal([]byte(row.Checkpoint), &w.checkpoint); err != nil {
			return nil, retry.Permanent(fmt.Errorf("its checkpoint cannot be read (%w)", err))
		}
		return w, nil
	})
}

// commit stores a step, and puts its inputs in the outbox. A step with no effects is
// not worth a commit: reading its lines again leads to the same state.
func (w *worker) commit(ctx context.Context, step driver.Step, writes ...write) error {
	for _, message := range step.Inputs {
		line, err := json.Marshal(message)
		if err != nil {
			return err
		}
		w.enqueue(spawnerproto.Input{Data: append(line, '\n')})
	}
	if w.driver.Outcome().Done {
		w.enqueue(spawnerproto.Input{Close: true})
	}
	for _, observation := range step.Observations {
		writes = append(writes, w.observed(observation)...)
		switch observation.(type) {
		case driver.Call:
			w.UsingTools = true
		case driver.Text:
			w.UsingTools = false
		}
	}
	if used := w.driver.Outcome().Usage; used != w.metered {
		w.metered, writes = used, append(writes, func(ctx context.Context, tx *store.Tx) (err error) {
			w.overdrawn, err = w.Queue.Meter(ctx, tx, w.Job.Claim(), used)
			return err
		})
	}
	if len(writes) == 0 && len(w.Outbox) == 0 {
		return nil
	}
	saved, err := json.Marshal(w.checkpoint)
	if err != nil {
		return err
	}
	return w.write(ctx, slices.Insert(writes, 0, func(ctx context.Context, tx *store.Tx) error {
		return db.New(tx).SaveCheckpoint(ctx, db.SaveCheckpointParams{AttemptID: w.Job.AttemptID, Checkpoint: string(saved)})
	})...)
}

func (w *worker) saveTask(ctx context.Context, tx *store.Tx) error {
	task, err := json.Marshal(w.task)
	if err != nil {
		return err
	}
	return db.New(tx).InsertTask(ctx, db.InsertTaskParams{AttemptID: w.Job.AttemptID, Task: string(task)})
}
