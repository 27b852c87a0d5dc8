// Package idempotency makes a creating request safe to repeat. A key belongs to
// one principal, operation and body, and commits with what the request created.
package idempotency

import (
	"context"
	"database/sql"
	"errors"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/idempotency/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
)

const maxNameBytes = 255

// Key identifies a request. The zero value is for one that carries no key.
type Key struct {
	principal, operation, name, bodyHash string
}

// NewKey binds the name that a caller chose, which may be empty, to its request.
func NewKey(principal, operation, name string, body []byte) (Key, error) {
	if name == "" {
		return Key{}, nil
	}
	if len(name) > maxNameBytes {
		return Key{}, api.Errorf(api.CodeInvalidRequest, "an %s may be at most %d bytes long", api.HeaderIdempotencyKey, maxNameBytes)
	}
	return Key{principal: principal, operation: operation, name: name, bodyHash: payloads.Hash(body)}, nil
}

// Find returns the ID of what the same request created before, or "".
func (k Key) Find(ctx context.Context, tx *store.Tx) (string, error) {
	if k.name == "" {
		return "", nil
	}
	row, err := db.New(tx).GetKey(ctx, db.GetKeyParams{Principal: k.principal, Operation: k.operation, Name: k.name})
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return "", nil
	case err != nil:
		return "", err
	case row.BodyHash != k.bodyHash:
		return "", api.Errorf(api.CodeIdempotencyConflict,
			"this %s was used for a different request, which created %s; send that request again, or use a new key",
			api.HeaderIdempotencyKey, row.ResourceID)
	}
	return row.ResourceID, nil
}

// Once returns the ID of what the same request created before, or else calls
// create and binds the key to the ID that it returns.
func (k Key) Once(ctx context.Context, tx *store.Tx, create func() (string, error)) (string, error) {
	id, err := k.Find(ctx, tx)
	if id != "" || err != nil {
		return id, err
	}
	if id, err = create(); err != nil || k.name == "" {
		return id, err
	}
	return id, db.New(tx).InsertKey(ctx, db.InsertKeyParams{
		Principal: k.principal, Operation: k.operation, Name: k.name, BodyHash: k.bodyHash, ResourceID: id,
	})
}
