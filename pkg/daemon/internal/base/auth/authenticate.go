package auth

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
)

// Authenticate returns the principal whose token this is.
func Authenticate(ctx context.Context, tx *store.Tx, secret string) (Principal, error) {
	return authenticateHash(ctx, tx, hashSecret(secret))
}

// Recheck refuses once the token that p presented has expired, or been rotated
// or revoked. It is for requests that outlast their first check.
func Recheck(ctx context.Context, tx *store.Tx, p Principal) error {
	if p.secretHash == "" {
		return nil
	}
	_, err := authenticateHash(ctx, tx, p.secretHash)
	return err
}

func authenticateHash(ctx context.Context, tx *store.Tx, secretHash string) (Principal, error) {
	row, err := db.New(tx).GetTokenBySecret(ctx, secretHash)
	if errors.Is(err, sql.ErrNoRows) {
		return Principal{}, api.Errorf(api.CodeInvalidToken, "this is not a current Firefly token; get one with: firefly env")
	} else if err != nil {
		return Principal{}, err
	}
	token, err := publicToken(row)
	if err != nil {
		return Principal{}, err
	}
	if why := lapsed(token, tx.Now); why != "" {
		return Principal{}, api.Errorf(api.CodeInvalidToken, "the token %q %s; make another with: firefly token create NAME", token.Name, why)
	}
	var granted authority
	if json.Unmarshal([]byte(row.Authority), &granted) == nil && granted.AsOwner {
		token.ID = Owner().ID
	}
	return Principal{ID: token.ID, Scopes: token.Scopes, Profiles: token.Profiles, Nodes: token.Nodes, Token: row.ID, Limits: token.TokenLimits, secretHash: secretHash}, nil
}

// lapsed says why a token no longer works, or returns "".
func lapsed(token api.Token, now time.Time) string {
	switch {
	case !token.RevokedAt.IsZero():
		return "was revoked at " + token.RevokedAt.Format(time.RFC3339)
	case !token.ExpiresAt.IsZero() && !now.Before(token.ExpiresAt):
		return "expired at " + token.ExpiresAt.Format(time.RFC3339)
	}
	return ""
}

// Current returns the authority that p has now, for work that p started earlier.
// It refuses once p's token has expired or been revoked, but not for a rotation.
func Current(ctx context.Context, tx *store.Tx, p Principal) (Principal, error) {
	token, err := TokenOf(ctx, tx, p.ID)
	if err != nil || token.ID == "" {
		return p, err
	}
	if why := lapsed(token, tx.Now); why != "" {
		return Principal{}, api.Errorf(api.CodeInvalidToken, "the token %q %s", token.Name, why)
	}
	return Principal{ID: token.ID, Scopes: token.Scopes, Profiles: token.Profiles, Nodes: token.Nodes}, nil
}
