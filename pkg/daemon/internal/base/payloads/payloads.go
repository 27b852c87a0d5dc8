// Package payloads stores prompts, answers and tool output as JSON, each once,
// under its SHA-256. What is read back has been checked against that hash.
// A payload counts its users, and goes with the last of them.
package payloads

import (
	"bytes"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
)

// Why a payload cannot be read.
var (
	ErrMissing = errors.New("is no longer stored")
	ErrAltered = errors.New("does not match its hash, so the database is damaged; " + store.RestoreAdvice)
)

// Payload is a JSON value and its hash. The zero value is no payload.
type Payload struct {
	Hash string
	Data json.RawMessage
}

// Of encodes and hashes value. For a large one, call it before the transaction,
// so that the one writer is not kept waiting.
func Of(value any) (Payload, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false) // people read commands and code in the audit trail
	if err := encoder.Encode(value); err != nil {
		return Payload{}, fmt.Errorf("encode a payload: %w", err)
	}
	data := bytes.TrimSuffix(encoded.Bytes(), []byte("\n"))
	return Payload{Hash: Hash(data), Data: data}, nil
}

// Hash returns the SHA-256 of data, in hexadecimal.
func Hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Put stores p for one more user, unless it is the zero value. The payload stays
// until a [Release] has ended each such use.
func Put(ctx context.Context, tx *store.Tx, p Payload) error {
	if p.Hash == "" {
		return nil
	}
	added, err := db.New(tx).PutPayload(ctx, db.PutPayloadParams{Hash: p.Hash, Data: p.Data})
	if err != nil || added > 0 {
		return err
	}
	return db.New(tx).AddShare(ctx, p.Hash)
}

// Get returns the payload with the given hash.
func Get(ctx context.Context, tx *store.Tx, hash string) (json.RawMessage, error) {
	data, err := db.New(tx).GetPayload(ctx, hash)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		err = ErrMissing
	case err == nil && Hash(data) != hash:
		err = ErrAltered
	}
	if err != nil {
		return nil, fmt.Errorf("payload %s %w", hash, err)
	}
	return data, nil
}

// Load decodes the payload with the given hash.
func Load[T any](ctx context.Context, tx *store.Tx, hash string) (T, error) {
	var value T
	data, err := Get(ctx, tx, hash)
	if err != nil {
		return value, err
	}
	err = json.Unmarshal(data, &value)
	return value, err
}

// Hashes lists up to limit of the stored hashes that sort after the given one.
func Hashes(ctx context.Context, tx *store.Tx, after string, limit int) ([]string, error) {
	return db.New(tx).ListPayloadHashes(ctx, db.ListPayloadHashesParams{Hash: after, Limit: int64(limit)})
}
