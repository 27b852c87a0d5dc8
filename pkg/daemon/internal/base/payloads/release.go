package payloads

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
)

// Release ends uses of payloads and sequences, and deletes each with its last use.
// A use must end exactly once, in the transaction that records its user as gone.
type Release struct {
	// Payloads and Bytes count what has been deleted.
	Payloads, Bytes int64
	// ended counts the ended uses of what is shared, in a dry run alone.
	ended map[string]int64
}

// NewRelease returns a release. In a dry run it only reads, and counts what it would delete.
func NewRelease(dryRun bool) *Release {
	if dryRun {
		return &Release{ended: map[string]int64{}}
	}
	return &Release{}
}

func (r *Release) dryRun() bool { return r.ended != nil }

// Payload undoes one [Put].
func (r *Release) Payload(ctx context.Context, tx *store.Tx, hash string) error {
	if hash == "" {
		return nil
	}
	if last, err := r.endUse(ctx, tx, hash); err != nil || !last {
		return err
	}
	size, err := db.New(tx).GetPayloadSize(ctx, hash)
	if errors.Is(err, sql.ErrNoRows) { // the owner may have deleted it by hand
		return nil
	} else if err != nil {
		return err
	}
	r.Payloads, r.Bytes = r.Payloads+1, r.Bytes+size
	if r.dryRun() {
		return nil
	}
	return db.New(tx).DeletePayload(ctx, hash)
}

// Sequence undoes one [PutSequence]. It deletes from the end, as far back as no other sequence shares.
func (r *Release) Sequence(ctx context.Context, tx *store.Tx, head string) error {
	for head != "" {
		if last, err := r.endUse(ctx, tx, head); err != nil || !last {
			return err
		}
		link, err := db.New(tx).GetLink(ctx, head)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read the link %s: %w", head, err)
		}
		if !r.dryRun() {
			if err := db.New(tx).DeleteLink(ctx, head); err != nil {
				return err
			}
		}
		if err := r.Payload(ctx, tx, link.Payload); err != nil {
			return err
		}
		head = link.Parent
	}
	return nil
}

// endUse takes one user from a payload or a link, and reports whether it was the last.
func (r *Release) endUse(ctx context.Context, tx *store.Tx, hash string) (last bool, err error) {
	shares, err := db.New(tx).GetShares(ctx, hash)
	switch {
	case err != nil:
		return false, err
	case shares == r.ended[hash]:
		return true, nil
	case r.dryRun():
		r.ended[hash]++
		return false, nil
	case shares == 1:
		return false, db.New(tx).DeleteShares(ctx, hash)
	default:
		return false, db.New(tx).SetShares(ctx, db.SetSharesParams{Hash: hash, Shares: shares - 1})
	}
}
