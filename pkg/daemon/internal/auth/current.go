package auth

import (
	"context"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
)

// Current returns the authority that p has now, for work that p started earlier.
// It refuses once p's token has expired or been revoked, but not for a rotation.
func Current(ctx context.Context, tx *store.Tx, p Principal) (Principal, error) {
	if !strings.HasPrefix(p.ID, tokenKind+"_") {
		return p, nil
	}
	token, err := Find(ctx, tx, p.ID)
	if err != nil {
		return Principal{}, err
	}
	if why := lapsed(token, tx.Now); why != "" {
		return Principal{}, api.Errorf(api.CodeInvalidToken, "the token %q %s", token.Name, why)
	}
	return Principal{ID: token.ID, Scopes: token.Scopes, Profiles: token.Profiles, Nodes: token.Nodes}, nil
}
