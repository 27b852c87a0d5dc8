package search

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/transcript"
	"github.com/firefly-bridge/firefly/pkg/internal/retry"
)

const (
	// The index waits for a lull in the commits, so that no request waits behind it, but not for ever.
	lull        = time.Second
	longestWait = 30 * time.Second
	// One transaction takes at most so many entries, and no more once it has so many bytes of words.
	batchEntries = 500
	batchBytes   = 128 << 10
	// batchGap leaves the writer and the CPU to other work while nobody waits for the index.
	batchGap = 20 * time.Millisecond
)

// Index is the search index of one database. It is safe for concurrent use.
type Index struct {
	store *store.Store
	// turn is held by whoever is adding a batch.
	turn chan struct{}
}

// New returns the index of a database.
func New(database *store.Store) *Index { return &Index{store: database, turn: make(chan struct{}, 1)} }

// Run keeps the index up to date until ctx ends.
func (x *Index) Run(ctx context.Context, log *slog.Logger) error {
	for ctx.Err() == nil {
		x.awaitLull(ctx)
		committed := x.store.Committed()
		_ = retry.Persist(ctx, log, "index the jobs for searching", func() error { return x.catchUp(ctx, batchGap) })
		select {
		case <-committed:
		case <-ctx.Done():
		}
	}
	return nil
}

func (x *Index) awaitLull(ctx context.Context) {
	for range longestWait / lull {
		committed := x.store.Committed()
		pause(ctx, lull)
		select {
		case <-committed:
		default:
			return
		}
	}
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
}

// catchUp returns once all that was stored before the call is indexed.
func (x *Index) catchUp(ctx context.Context, gap time.Duration) error {
	head, err := store.Get(ctx, x.store, audit.Head)
	for more := true; more && err == nil; {
		if more, err = x.addBatch(ctx, head); more {
			pause(ctx, gap)
		}
	}
	return err
}

// document is the words of one audit entry.
type document struct {
	id    int64
	jobID string
	words string
}

type batch struct {
	progress
	documents []document
}

// addBatch reads outside the writer's transaction, which is left with only the inserts.
func (x *Index) addBatch(ctx context.Context, head int64) (more bool, _ error) {
	select {
	case x.turn <- struct{}{}:
		defer func() { <-x.turn }()
	case <-ctx.Done():
		return false, ctx.Err()
	}
	var b batch
	isCurrent := false
	err := x.store.Read(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		b.progress, err = readProgress(ctx, tx)
		if isCurrent = b.auditSeq >= head; err != nil || isCurrent {
			return err
		}
		return b.read(ctx, tx, head)
	})
	if err != nil || isCurrent {
		return false, err
	}
	return b.auditSeq < head, x.store.Write(ctx, b.write)
}

func (b *batch) read(ctx context.Context, tx *store.Tx, head int64) error {
	entries, more, err := audit.List(ctx, tx, audit.Query{After: b.auditSeq, Through: head, Limit: batchEntries})
	if err != nil {
		return err
	}
	known, latest, size := map[string]jobs.Job{}, map[string]string{}, 0
	for _, entry := range entries {
		if size > batchBytes {
			return nil
		}
		if b.auditSeq = entry.Seq; entry.JobID == "" || entry.PayloadHash == "" {
			continue
		}
		job, found := known[entry.JobID]
		if !found {
			if job, err = jobs.Get(ctx, tx, entry.JobID); err != nil {
				return err
			}
			known[job.ID] = job
		}
		text, err := wordsOf(ctx, tx, job, entry)
		if err != nil {
			return err
		}
		// An answer is recorded as the agent's last message, and again as the turn's result.
		if text != "" && text != latest[job.ID] {
			b.documents = append(b.documents, document{id: docID(job, entry.Seq), jobID: job.ID, words: text})
			latest[job.ID], size = text, size+len(text)
		}
	}
	if !more {
		b.auditSeq = head
	}
	return nil
}

func wordsOf(ctx context.Context, tx *store.Tx, job jobs.Job, entry api.AuditEntry) (_ string, err error) {
	// Such a job's payloads are still there if other work shares them.
	if job.Omitted != "" {
		return "", nil
	}
	var line api.LogEntry
	if entry.Payload, err = payloads.Get(ctx, tx, entry.PayloadHash); err == nil {
		line, err = transcript.Read(ctx, tx, job, entry)
	}
	// One lost payload must not stop every search. "firefly audit verify" reports damage.
	if errors.Is(err, payloads.ErrMissing) || errors.Is(err, payloads.ErrAltered) {
		return "", nil
	}
	return words(line.Text + "\n" + line.Output), err
}

func (b *batch) write(ctx context.Context, tx *store.Tx) error {
	// FTS4 writes a new piece of index whenever a docid is lower than the one before.
	slices.SortFunc(b.documents, func(a, b document) int { return cmp.Compare(a.id, b.id) })
	var job jobs.Job
	shard := b.shard
	for _, doc := range b.documents {
		var err error
		if job.ID != doc.jobID { // it may have been pruned since it was read
			job, err = jobs.Get(ctx, tx, doc.jobID)
		}
		if err == nil && job.Omitted == "" {
			shard = max(shard, job.Seq/shardJobs)
			_, err = tx.ExecContext(ctx, insertWords, doc.id, job.Seq/shardJobs, doc.words)
		}
		if err != nil {
			return err
		}
	}
	// Merging each shard as it fills keeps searches quick, and leaves a prune little to rewrite.
	if shard > b.shard {
		if err := Purge(ctx, tx); err != nil {
			return err
		}
	}
	_, err := tx.ExecContext(ctx, setProgress, b.auditSeq, shard)
	return err
}
