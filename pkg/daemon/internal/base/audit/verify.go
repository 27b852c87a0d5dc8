package audit

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
)

// verifyBatch keeps each snapshot short, so that checkpoints go on meanwhile.
const verifyBatch = 500

// Verify checks the whole chain, and then every payload that is still stored.
func Verify(ctx context.Context, database *store.Store) (api.AuditReport, error) {
	var v verifier
	for _, step := range []store.Func{v.checkEntries, v.checkPayloads} {
		for v.more = true; v.more && v.report.Problem == ""; {
			if err := database.Read(ctx, step); err != nil {
				return api.AuditReport{}, err
			}
		}
	}
	v.report.Intact = v.report.Problem == ""
	return v.report, nil
}

type verifier struct {
	report      api.AuditReport
	lastPayload string
	more        bool
}

func (v *verifier) checkEntries(ctx context.Context, tx *store.Tx) error {
	queries := db.New(tx)
	rows, err := queries.ListEntries(ctx, db.ListEntriesParams{After: v.report.Entries, Through: math.MaxInt64, MaxRows: verifyBatch})
	if err != nil {
		return err
	}
	for _, row := range rows {
		switch {
		case row.Seq != v.report.Entries+1:
			v.broken(v.report.Entries+1, "is missing")
			return nil
		case row.Hash != chainHash(v.report.Head, row):
			v.broken(row.Seq, "has been changed")
			return nil
		}
		v.report.Entries, v.report.Head = row.Seq, row.Hash
	}
	if v.more = len(rows) == verifyBatch; v.more {
		return nil
	}
	head, err := queries.GetHead(ctx)
	switch {
	case err != nil:
		return err
	case head.Seq > v.report.Entries:
		v.broken(v.report.Entries+1, "is missing")
	case head.Hash != v.report.Head:
		v.broken(v.report.Entries, "is not the recorded end of the chain")
	}
	return nil
}

func (v *verifier) broken(seq int64, problem string) {
	v.report.BrokenAt, v.report.Problem = seq, fmt.Sprintf("entry %d %s", seq, problem)
}

func (v *verifier) checkPayloads(ctx context.Context, tx *store.Tx) error {
	hashes, err := payloads.Hashes(ctx, tx, v.lastPayload, verifyBatch)
	if err != nil {
		return err
	}
	v.more = len(hashes) == verifyBatch
	for _, hash := range hashes {
		if _, err := payloads.Get(ctx, tx, hash); errors.Is(err, payloads.ErrAltered) {
			v.report.Problem = fmt.Sprintf("payload %s does not match its hash", hash)
			return nil
		} else if err != nil {
			return err
		}
		v.lastPayload = hash
	}
	return nil
}
