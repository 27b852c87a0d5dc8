package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/ids"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

const tokenKind = "tok"

// authority is the stored form of what a token may do.
type authority struct {
	Scopes   []api.Scope `json:"scopes"`
	Profiles []string    `json:"profiles,omitempty"`
	Nodes    []string    `json:"nodes,omitempty"`
	api.TokenLimits
	// AsOwner makes the token's work the owner's own.
	AsOwner bool `json:"as_owner,omitempty"`
}

func newSecret() string { return nodeproto.TokenPrefix + strings.ToLower(rand.Text()) }

// hashSecret needs no salt or stretching, since a secret is 128 random bits.
func hashSecret(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// ParseScopes checks scopes as a person typed them, and drops repeats.
func ParseScopes(typed []api.Scope) ([]api.Scope, error) {
	var scopes []api.Scope
	for _, text := range typed {
		scope := api.Scope(strings.ToLower(strings.TrimSpace(string(text))))
		if !slices.Contains(api.Scopes(), scope) {
			return nil, api.Errorf(api.CodeInvalidRequest, "there is no scope %q; the scopes are %v", text, api.Scopes()).WithParam("scopes")
		}
		if !slices.Contains(scopes, scope) {
			scopes = append(scopes, scope)
		}
	}
	return scopes, nil
}

// Create stores a new token, and returns it with its secret.
func Create(ctx context.Context, tx *store.Tx, request api.CreateToken) (api.Token, error) {
	return create(ctx, tx, request, false)
}

func create(ctx context.Context, tx *store.Tx, request api.CreateToken, asOwner bool) (api.Token, error) {
	scopes, err := ParseScopes(request.Scopes)
	if err != nil {
		return api.Token{}, err
	}
	if len(scopes) == 0 {
		scopes = []api.Scope{api.ScopeInfer}
	}
	token := api.Token{
		ID: ids.New(tokenKind), Name: strings.TrimSpace(request.Name), Secret: newSecret(),
		Scopes: scopes, Profiles: request.Profiles, Nodes: request.Nodes, CreatedAt: tx.Now,
	}
	if request.ExpiresInSeconds > 0 {
		token.ExpiresAt = tx.Now.Add(time.Duration(request.ExpiresInSeconds) * time.Second)
	}
	if token.TokenLimits, err = overlay(api.TokenLimits{}, request.TokenLimits); err != nil {
		return api.Token{}, err
	}
	if err := checkNameIsFree(ctx, tx, token.Name); err != nil {
		return api.Token{}, err
	}
	granted, err := json.Marshal(authority{Scopes: token.Scopes, Profiles: token.Profiles, Nodes: token.Nodes, TokenLimits: token.TokenLimits, AsOwner: asOwner})
	if err != nil {
		return api.Token{}, err
	}
	return token, db.New(tx).InsertToken(ctx, db.InsertTokenParams{
		ID: token.ID, Name: token.Name, SecretHash: hashSecret(token.Secret), Authority: string(granted),
		CreatedAt: store.Stamp(token.CreatedAt), ExpiresAt: store.Stamp(token.ExpiresAt),
	})
}

func checkNameIsFree(ctx context.Context, tx *store.Tx, name string) error {
	if name == "" {
		return api.Errorf(api.CodeInvalidRequest, "a token needs a name, such as that of the program that will use it").WithParam("name")
	}
	_, err := db.New(tx).GetTokenByName(ctx, name)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return nil
	case err != nil:
		return err
	}
	return api.Errorf(api.CodeNameTaken, "there is already a token named %q; rotate or revoke it, or choose another name", name).WithParam("name")
}

// Find returns the token with the given name, ID or unique ID prefix.
func Find(ctx context.Context, tx *store.Tx, ref string) (api.Token, error) {
	row, err := db.New(tx).GetTokenByName(ctx, strings.TrimSpace(ref))
	if err == nil {
		return publicToken(row)
	} else if !errors.Is(err, sql.ErrNoRows) {
		return api.Token{}, err
	}
	low, high := ids.PrefixRange(tokenKind, ref)
	rows, err := db.New(tx).ListTokensInRange(ctx, db.ListTokensInRangeParams{Low: low, High: high})
	if err == nil {
		row, err = ids.Only(rows, func(row db.Token) string { return row.ID }, ref, "tokens",
			api.Errorf(api.CodeNotFound, "there is no token %q; see them with: firefly token list", ref))
	}
	if err != nil {
		return api.Token{}, err
	}
	return publicToken(row)
}

// List returns up to limit tokens, oldest first, and the place to go on from if there are more.
func List(ctx context.Context, tx *store.Tx, after int64, limit int) (tokens []api.Token, next int64, err error) {
	rows, err := db.New(tx).ListTokens(ctx, db.ListTokensParams{Seq: after, Limit: int64(limit) + 1})
	if err != nil {
		return nil, 0, err
	}
	if len(rows) > limit {
		rows, next = rows[:limit], rows[limit-1].Seq
	}
	tokens = make([]api.Token, len(rows))
	for i, row := range rows {
		if tokens[i], err = publicToken(row); err != nil {
			return nil, 0, err
		}
	}
	return tokens, next, nil
}

// Rotate gives a token a new secret. The old one stops working.
func Rotate(ctx context.Context, tx *store.Tx, token api.Token) (api.Token, error) {
	if why := lapsed(token, tx.Now); why != "" {
		return api.Token{}, api.Errorf(api.CodeInvalidState, "the token %q %s, so it cannot be rotated; create another", token.Name, why)
	}
	token.Secret = newSecret()
	return token, db.New(tx).SetTokenSecret(ctx, db.SetTokenSecretParams{ID: token.ID, SecretHash: hashSecret(token.Secret)})
}

// Revoke ends a token for good, and frees its name.
func Revoke(ctx context.Context, tx *store.Tx, token api.Token) (api.Token, error) {
	if token.RevokedAt.IsZero() {
		token.RevokedAt = tx.Now
	}
	return token, db.New(tx).RevokeToken(ctx, db.RevokeTokenParams{ID: token.ID, RevokedAt: store.Stamp(token.RevokedAt)})
}

func publicToken(row db.Token) (api.Token, error) {
	var granted authority
	err := json.Unmarshal([]byte(row.Authority), &granted)
	return api.Token{
		ID: row.ID, Name: row.Name, Scopes: granted.Scopes, Profiles: granted.Profiles, Nodes: granted.Nodes, TokenLimits: granted.TokenLimits,
		CreatedAt: store.Time(row.CreatedAt), ExpiresAt: store.Time(row.ExpiresAt), RevokedAt: store.Time(row.RevokedAt),
	}, err
}
