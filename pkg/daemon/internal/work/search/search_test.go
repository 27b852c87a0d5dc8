package search

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store/storetest"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/testing/assert"
)

type rig struct {
	*Index
	t      *testing.T
	events *events.Log
	queue  *jobs.Queue
}

func newRig(t *testing.T, db *store.Store) rig {
	limits := func() config.Limits { return config.Default().Limits }
	log := events.NewLog(db, limits)
	return rig{Index: New(db), t: t, events: log, queue: jobs.NewQueue(log, gates.New(log), limits)}
}

// admit names each job after its prompt.
func (r rig) admit(principal string, prompts ...string) (last jobs.Job) {
	storetest.Write(r.t, r.store, func(ctx context.Context, tx *store.Tx) (err error) {
		for i := 0; i < len(prompts) && err == nil; i++ {
			last, err = r.queue.Admit(ctx, tx, jobs.Job{ID: jobs.NewID(), Name: prompts[i], Principal: principal, Execution: api.ExecutionAgent}, prompts[i])
		}
		return err
	})
	return last
}

// find reads every page, three jobs at a time.
func (r rig) find(principal, text string) (names []string) {
	r.t.Helper()
	among, err := r.Match(r.t.Context(), text)
	assert.NoError(r.t, err)
	filter := jobs.Filter{Principal: principal, Executions: api.Executions(), Among: among, Limit: 3}
	for more := true; more; more = filter.Before != 0 {
		for _, job := range storetest.Get(r.t, r.store, func(ctx context.Context, tx *store.Tx) (page []jobs.Job, err error) {
			page, filter.Before, err = jobs.List(ctx, tx, filter)
			return page, err
		}) {
			names = append(names, job.Name)
		}
	}
	return names
}

func TestTextIsWordsAndNeverAQuery(t *testing.T) {
	r := newRig(t, storetest.Open(t))
	const (
		code   = "panic in parse_range(): \x1b[31mConnection\x1b[0m\n  refused"
		logic  = `cats OR "dogs" NEAR words:mice`
		abroad = "Die GRÖSSE des Café, 修复解析器错误, ΟΔΟΣ"
	)
	blob := strings.Repeat("0123456789abcdef", 10)
	r.admit("a", code, logic, abroad, blob, "dogs")
	for text, want := range map[string][]string{
		"connection REFUSED": {code}, "parse_range(": {code}, "connection ref": {code}, "refused connection": nil, "onnection": nil, "connection re": nil,
		"cats OR dogs": {logic}, `"dogs" NEAR`: {logic}, "words:mice": {logic}, "-dogs*": {"dogs", logic}, "panic OR dogs": nil, "dogs' --\x00": {"dogs", logic},
		"grösse": {abroad}, "cafe\u0301": {abroad}, "解析器": {abroad}, "器解": nil, "οδος": {abroad}, blob: {blob},
	} {
		if got := r.find("", text); !slices.Equal(got, want) {
			t.Errorf("%q finds %q, want %q", text, got, want)
		}
	}
	_, err := r.Match(t.Context(), `*"()`)
	assert.Refused(t, err, api.CodeInvalidRequest, "no letter or digit")
}

func TestPagesAndPurgesWorkAcrossShards(t *testing.T) {
	r := newRig(t, storetest.Open(t))
	var prompts, want []string
	for seq := 1; seq <= 2*shardJobs+2; seq++ {
		prompts = append(prompts, "hay")
		if edge := seq % shardJobs; edge <= 2 || edge >= shardJobs-2 {
			prompts[seq-1] = fmt.Sprint("needle ", seq)
			want = slices.Insert(want, 0, prompts[seq-1])
		}
	}
	r.admit("a", prompts...)
	other := r.admit("b", "needle zeppelin")
	if got := r.find("a", "needle"); !slices.Equal(got, want) {
		t.Errorf("found %q, want %q", got, want)
	}

	pieces := func(ctx context.Context, tx *store.Tx) (n int, err error) {
		err = tx.QueryRowContext(ctx, `SELECT count(*) FROM (SELECT root AS piece FROM search_words_segdir UNION ALL SELECT block FROM search_words_segments)
			WHERE instr(piece, CAST('zeppelin' AS BLOB))`).Scan(&n)
		return n, err
	}
	before := storetest.Get(t, r.store, pieces)
	storetest.Write(t, r.store, func(ctx context.Context, tx *store.Tx) error {
		return errors.Join(Forget(ctx, tx, other), Purge(ctx, tx))
	})
	if after := storetest.Get(t, r.store, pieces); before == 0 || after > 0 || !slices.Equal(r.find("", "needle"), want) {
		t.Errorf("the word is in %d pieces of the index before a purge, and in %d after it", before, after)
	}
}

func TestAJobThatIsPrunedWhileItsBatchWaitsIsNotIndexed(t *testing.T) {
	r := newRig(t, storetest.Open(t))
	job := r.admit("a", "secret")
	var b batch
	assert.NoError(t, r.store.Read(t.Context(), func(ctx context.Context, tx *store.Tx) error { return b.read(ctx, tx, 1) }))
	storetest.Write(t, r.store, func(ctx context.Context, tx *store.Tx) error { return jobs.Prune(ctx, tx, job) })
	storetest.Write(t, r.store, b.write)
	if got := r.find("", "secret"); len(b.documents) != 1 || len(got) > 0 {
		t.Errorf("of %d documents, found %q", len(b.documents), got)
	}
}
