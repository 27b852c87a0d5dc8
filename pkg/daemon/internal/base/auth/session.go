package auth

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
)

const (
	linkLife    = 2 * time.Minute
	sessionLife = 12 * time.Hour
	// sessionPrefix begins the name of a browser's token.
	sessionPrefix = "console-"
)

// Links holds the one-use codes by which a browser signs in. They are worth
// nothing after a restart. The zero value is ready, and safe for concurrent use.
type Links struct {
	mu sync.Mutex
	// open is keyed by each code's hash.
	open map[string]link
}

type link struct {
	scopes  []api.Scope
	expires time.Time
}

// Issue returns a new code for the scopes, and when it expires.
func (l *Links) Issue(scopes []api.Scope, now time.Time) (code string, expires time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	code, expires = strings.ToLower(rand.Text()), now.Add(linkLife)
	if l.open == nil {
		l.open = map[string]link{}
	}
	maps.DeleteFunc(l.open, func(_ string, earlier link) bool { return !now.Before(earlier.expires) })
	l.open[hashSecret(code)] = link{scopes: scopes, expires: expires}
	return code, expires
}

// Spend returns a code's scopes, once.
func (l *Links) Spend(code string, now time.Time) ([]api.Scope, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	found := l.open[hashSecret(code)]
	delete(l.open, hashSecret(code))
	if !now.Before(found.expires) {
		return nil, api.Errorf(api.CodeInvalidToken, "this sign-in link has been used or has expired; get another with: firefly console")
	}
	return found.scopes, nil
}

// CreateSession stores a browser's short-lived token. With the owner's scope it
// acts in the owner's name, so the agents and workflows that it starts outlive it.
func CreateSession(ctx context.Context, tx *store.Tx, scopes []api.Scope) (api.Token, error) {
	request := api.CreateToken{Name: sessionPrefix + strings.ToLower(rand.Text()[:8]), Scopes: scopes, ExpiresInSeconds: int64(sessionLife.Seconds())}
	return create(ctx, tx, request, slices.Contains(scopes, api.ScopeOwner))
}

// IsSession reports whether a token has the name that [CreateSession] gives.
func IsSession(token api.Token) bool { return strings.HasPrefix(token.Name, sessionPrefix) }
