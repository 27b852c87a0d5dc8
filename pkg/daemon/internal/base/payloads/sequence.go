package payloads

import (
	"context"
	"fmt"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
)

// Sequence is a list of payloads, each linked by hash to those before it. One
// that extends a stored sequence costs only what it adds, in disk and in time.
type Sequence []link

type link struct {
	hash, parent string
	item         Payload
}

// SequenceOf encodes and hashes items.
func SequenceOf[T any](items []T) (Sequence, error) {
	sequence := make(Sequence, 0, len(items))
	for _, item := range items {
		payload, err := Of(item)
		if err != nil {
			return nil, err
		}
		parent := sequence.Head()
		sequence = append(sequence, link{hash: linkHash(parent, payload.Hash), parent: parent, item: payload})
	}
	return sequence, nil
}

func linkHash(parent, item string) string { return Hash([]byte(parent + item)) }

// Head is the hash that stands for the whole sequence. It is empty for an empty one.
func (s Sequence) Head() string {
	if len(s) == 0 {
		return ""
	}
	return s[len(s)-1].hash
}

// PutSequence stores s for one more user. Only what is new is written: each link
// is a user of its payload and of the link before it.
func PutSequence(ctx context.Context, tx *store.Tx, s Sequence) error {
	for _, l := range slices.Backward(s) {
		added, err := db.New(tx).PutLink(ctx, db.PutLinkParams{Hash: l.hash, Parent: l.parent, Payload: l.item.Hash})
		if err != nil {
			return err
		}
		if added == 0 {
			return db.New(tx).AddShare(ctx, l.hash)
		}
		if err := Put(ctx, tx, l.item); err != nil {
			return err
		}
	}
	return nil
}

// LoadSequence decodes the sequence with the given head.
func LoadSequence[T any](ctx context.Context, tx *store.Tx, head string) ([]T, error) {
	return LoadTail(ctx, tx, head, func(T) bool { return false })
}

// LoadTail decodes the items after the last one that is a boundary, and reads none before that.
func LoadTail[T any](ctx context.Context, tx *store.Tx, head string, isBoundary func(T) bool) ([]T, error) {
	var items []T
	for head != "" {
		l, err := db.New(tx).GetLink(ctx, head)
		if err != nil {
			return nil, fmt.Errorf("read the link %s: %w", head, err)
		}
		if linkHash(l.Parent, l.Payload) != head {
			return nil, fmt.Errorf("link %s %w", head, ErrAltered)
		}
		item, err := Load[T](ctx, tx, l.Payload)
		if err != nil {
			return nil, err
		}
		if isBoundary(item) {
			break
		}
		items, head = append(items, item), l.Parent
	}
	slices.Reverse(items)
	return items, nil
}
