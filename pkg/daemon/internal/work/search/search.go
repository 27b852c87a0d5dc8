// Package search finds jobs by the words of their transcripts.
//
// The index follows the audit trail in transactions of its own, so storing work costs nothing more,
// and a search first waits for it to catch up. It holds nothing of a job that is pruned or unrecorded.
//
// It is split into shards of consecutive jobs. A search reads the newest shards until it has a page,
// and a prune rewrites only those that it touches.
package search

import (
	"context"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
)

// These are part of the stored format.
const (
	shardJobs = 1024
	entryBits = 32
)

// shortestPrefix keeps a search from reading the entries of a large part of all words.
const shortestPrefix = 3

// The SQL is here since sqlc cannot read an FTS4 table.
const (
	getProgress = `SELECT audit_seq, shard FROM search_progress`
	setProgress = `UPDATE search_progress SET audit_seq = ?, shard = ?`
	insertWords = `INSERT INTO search_words (docid, shard, words) VALUES (?, ?, ?)`
	deleteWords = `DELETE FROM search_words WHERE docid >= ? AND docid < ?`
	// mergeShards rewrites each shard that is in several pieces, and leaves the others alone.
	mergeShards = `INSERT INTO search_words (search_words) VALUES ('optimize')`
	matchJobs   = `SELECT json_group_array(DISTINCT docid >> ?) FROM search_words WHERE words MATCH ? AND shard = ?`
)

// Match returns the jobs that have the words of text in a row. The last word may be only the start of one.
func (x *Index) Match(ctx context.Context, text string) (jobs.Candidates, error) {
	phrase := words(text)
	if phrase == "" {
		return nil, api.Errorf(api.CodeInvalidRequest, "%.80q has no letter or digit, and a search finds only words; give at least one", text).WithParam("text")
	}
	if last := phrase[strings.LastIndexByte(phrase, ' ')+1:]; utf8.RuneCountInString(last) >= shortestPrefix {
		phrase += "*"
	}
	phrase = `"` + phrase + `"`
	return func(ctx context.Context, tx *store.Tx, before int64) (seqs string, rest int64, _ error) {
		done, err := readProgress(ctx, tx)
		if err != nil {
			return "", 0, err
		}
		shard := min((before-1)/shardJobs, done.shard)
		err = tx.QueryRowContext(ctx, matchJobs, entryBits, phrase, shard).Scan(&seqs)
		return seqs, shard * shardJobs, err
	}, x.catchUp(ctx, 0)
}

// Forget takes a job's words out of the index. They stay on disk until [Purge].
func Forget(ctx context.Context, tx *store.Tx, job jobs.Job) error {
	_, err := tx.ExecContext(ctx, deleteWords, docID(job, 0), docID(job, math.MaxUint32)+1)
	return err
}

// Purge rewrites the index without the words that it has forgotten.
func Purge(ctx context.Context, tx *store.Tx) error {
	_, err := tx.ExecContext(ctx, mergeShards)
	return err
}

func docID(job jobs.Job, entry int64) int64 { return job.Seq<<entryBits | entry&math.MaxUint32 }

type progress struct{ auditSeq, shard int64 }

func readProgress(ctx context.Context, tx *store.Tx) (p progress, err error) {
	err = tx.QueryRowContext(ctx, getProgress).Scan(&p.auditSeq, &p.shard)
	return p, err
}
