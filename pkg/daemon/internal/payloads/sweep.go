package payloads

import (
	"context"
	"database/sql"
	"errors"
	"strconv"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/payloads/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
)

// Sweep deletes payloads and links that nothing needs any more. They are shared,
// and nothing stored counts their users, so a sweep counts them in memory: first
// [Sweep.Keep] whatever is cited, then [Sweep.CountLinks], and only then drop. What
// was stored after the counting must be kept in the transaction that drops.
//
// A link goes only after all that follow it, so a stored sequence is whole at
// every commit. After a failed transaction, the sweep must be abandoned.
type Sweep struct {
	// uses goes by the first bits of a hash. A collision only keeps more.
	uses     map[uint64]int32
	walked   map[string]bool
	lastLink string
	// Deleted counts the payloads that have been dropped.
	Deleted int64
}

// NewSweep returns a sweep that keeps nothing yet.
func NewSweep() *Sweep { return &Sweep{uses: map[uint64]int32{}, walked: map[string]bool{}} }

func sweepKey(hash string) uint64 {
	key, _ := strconv.ParseUint(hash[:min(len(hash), 16)], 16, 64) // no hash at all is key 0
	return key
}

// Keep spares payloads, and the sequences with these heads that CountLinks goes on to see.
func (s *Sweep) Keep(hashes ...string) {
	for _, hash := range hashes {
		s.uses[sweepKey(hash)]++
	}
}

// KeepSequence spares a sequence that was stored after the links were counted.
func (s *Sweep) KeepSequence(ctx context.Context, tx *store.Tx, head string) error {
	for head != "" && !s.walked[head] {
		link, err := db.New(tx).GetLink(ctx, head)
		if err != nil {
			return err
		}
		s.Keep(head, link.Payload)
		s.walked[head], head = true, link.Parent
	}
	return nil
}

// CountLinks counts up to limit more links, and reports whether there may be others.
func (s *Sweep) CountLinks(ctx context.Context, tx *store.Tx, limit int) (more bool, err error) {
	links, err := db.New(tx).ListLinks(ctx, db.ListLinksParams{Hash: s.lastLink, Limit: int64(limit)})
	for _, link := range links {
		s.Keep(link.Parent, link.Payload)
		s.lastLink = link.Hash
	}
	return len(links) == limit, err
}

// Drop deletes those of the payloads that nothing uses.
func (s *Sweep) Drop(ctx context.Context, tx *store.Tx, hashes ...string) error {
	for _, hash := range hashes {
		if hash == "" || s.uses[sweepKey(hash)] != 0 {
			continue
		}
		deleted, err := db.New(tx).DeletePayload(ctx, hash)
		if err != nil {
			return err
		}
		s.Deleted += deleted
	}
	return nil
}

// DropSequence deletes a sequence from its end, as far back as no other shares it.
func (s *Sweep) DropSequence(ctx context.Context, tx *store.Tx, head string) error {
	for head != "" && s.uses[sweepKey(head)] == 0 {
		link, err := db.New(tx).DeleteLink(ctx, head)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		} else if err != nil {
			return err
		}
		s.uses[sweepKey(link.Parent)]--
		s.uses[sweepKey(link.Payload)]--
		if err := s.Drop(ctx, tx, link.Payload); err != nil {
			return err
		}
		head = link.Parent
	}
	return nil
}
