package ops

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/agents"
	"github.com/firefly-bridge/firefly/pkg/internal/atomicfile"
)

// defaultTokenName names the token that `firefly env` prints. To be printed
// again its secret has to be kept, in a file apart from the database.
const defaultTokenName = "firefly-env"

func (o *Ops) tokenOperations() []Operation {
	owner := scopes(api.ScopeOwner)
	return []Operation{
		define(Operation{
			Name: "token_create", Route: "POST /tokens", Status: http.StatusCreated, Scopes: owner, Effect: Starts,
			Summary: "Create a token; its secret is shown only this once",
		}, o.createToken),
		define(Operation{
			Name: "token_list", Route: "GET /tokens", Scopes: owner, Effect: Reads,
			Summary: "List tokens",
		}, o.listTokens),
		define(Operation{
			Name: "token_update", Route: "PATCH /tokens/{id}", Scopes: owner, Effect: Sets,
			Summary: "Change a token's budget or rate",
		}, o.updateToken),
		define(Operation{
			Name: "token_rotate", Route: "POST /tokens/{id}/rotate", Scopes: owner, Effect: Destroys,
			Summary: "Give a token a new secret, keeping its jobs",
		}, o.rotateToken),
		define(Operation{
			Name: "token_revoke", Route: "POST /tokens/{id}/revoke", Scopes: owner, Effect: Destroys,
			Summary: "End a token permanently, and name its agents that can still send messages",
		}, func(ctx context.Context, in Ref) (api.Token, error) {
			return o.changeToken(ctx, "token.revoke", in.ID, revokeToken)
		}),
		define(Operation{
			Name: "token_default", Route: "POST /tokens/default", Scopes: owner, Effect: Sets,
			Summary: "Show the reusable infer token, creating it if need be",
		}, o.showDefaultToken),
	}
}

// Authenticate returns the principal whose token this is.
func (o *Ops) Authenticate(ctx context.Context, secret string) (auth.Principal, error) {
	return store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (auth.Principal, error) {
		return auth.Authenticate(ctx, tx, secret)
	})
}

type createTokenInput struct {
	Keyed
	Body api.CreateToken
}

func (o *Ops) createToken(ctx context.Context, in createTokenInput) (api.Token, error) {
	if err := o.checkRestrictions(in.Body); err != nil {
		return api.Token{}, err
	}
	key, err := in.key(ctx, "token_create", in.Body)
	if err != nil {
		return api.Token{}, err
	}
	actor := auth.Caller(ctx).ID
	return store.Change(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (token api.Token, err error) {
		id, err := key.Once(ctx, tx, func() (string, error) {
			if token, err = auth.Create(ctx, tx, in.Body); err != nil {
				return "", err
			}
			return token.ID, recordToken(ctx, tx, "token.create", actor, token)
		})
		if err != nil || token.ID == id {
			return token, err
		}
		return auth.Find(ctx, tx, id)
	})
}

// checkRestrictions catches a misspelt name, which would make a token that can do nothing.
func (o *Ops) checkRestrictions(request api.CreateToken) error {
	if slices.Contains(request.Profiles, "") || slices.Contains(request.Nodes, "") {
		return api.Errorf(api.CodeInvalidRequest, "a profile or node to keep the token to has an empty name; name it, or leave it out")
	}
	for _, name := range request.Profiles {
		if _, err := o.deps.Profiles.Get(name); err != nil {
			return err
		}
	}
	for _, name := range request.Nodes {
		if _, err := o.deps.Fleet.Get(name); err != nil {
			return err
		}
	}
	return nil
}

func (o *Ops) listTokens(ctx context.Context, page api.Page) (api.List[api.Token], error) {
	return store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.List[api.Token], error) {
		after, limit, err := readPage(page)
		if err != nil {
			return api.List[api.Token]{}, err
		}
		tokens, next, err := auth.List(ctx, tx, after, limit)
		return listOf(tokens, next), err
	})
}

type updateTokenInput struct {
	Ref
	Body api.TokenLimits
}

func (o *Ops) updateToken(ctx context.Context, in updateTokenInput) (api.Token, error) {
	return o.changeToken(ctx, "token.update", in.ID, func(ctx context.Context, tx *store.Tx, token api.Token) (_ api.Token, err error) {
		if token, err = auth.Update(ctx, tx, token, in.Body); err != nil {
			return token, err
		}
		tx.AfterCommit(o.deps.Scheduler.Wake)
		return token, o.deps.Queue.ResumeForToken(ctx, tx, token.ID, auth.Caller(ctx).ID)
	})
}

func (o *Ops) rotateToken(ctx context.Context, in Ref) (api.Token, error) {
	o.defaultToken.Lock()
	defer o.defaultToken.Unlock()
	token, err := o.changeToken(ctx, "token.rotate", in.ID, auth.Rotate)
	if err == nil && token.Name == defaultTokenName {
		err = o.keepDefaultSecret(token)
	}
	return token, err
}

func revokeToken(ctx context.Context, tx *store.Tx, token api.Token) (_ api.Token, err error) {
	if token, err = auth.Revoke(ctx, tx, token); err == nil {
		token.OutlastingAgents, err = agents.Outlasting(ctx, tx, token.ID)
	}
	return token, err
}

type tokenChange func(context.Context, *store.Tx, api.Token) (api.Token, error)

func (o *Ops) changeToken(ctx context.Context, kind, ref string, change tokenChange) (api.Token, error) {
	actor := auth.Caller(ctx).ID
	return store.Change(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.Token, error) {
		token, err := auth.Find(ctx, tx, ref)
		if err == nil {
			token, err = change(ctx, tx, token)
		}
		if err != nil {
			return api.Token{}, err
		}
		return token, recordToken(ctx, tx, kind, actor, token)
	})
}

func recordToken(ctx context.Context, tx *store.Tx, kind, actor string, token api.Token) error {
	token.Secret = ""
	_, err := audit.Append(ctx, tx, audit.Entry{Kind: kind, Actor: actor, Detail: token})
	return err
}

func (o *Ops) showDefaultToken(ctx context.Context, _ none) (api.Token, error) {
	o.defaultToken.Lock()
	defer o.defaultToken.Unlock()
	secret, err := os.ReadFile(o.defaultSecretPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return api.Token{}, err
	}
	token, err := store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.Token, error) {
		principal, err := auth.Authenticate(ctx, tx, string(secret))
		if err != nil {
			return api.Token{}, err
		}
		return auth.Find(ctx, tx, principal.ID)
	})
	if !api.HasCode(err, api.CodeInvalidToken) {
		token.Secret = string(secret)
		return token, err
	}
	token, err = o.createToken(ctx, createTokenInput{Body: api.CreateToken{Name: defaultTokenName}})
	if api.HasCode(err, api.CodeNameTaken) { // the token is there, but its file is not
		token, err = o.changeToken(ctx, "token.rotate", defaultTokenName, auth.Rotate)
	}
	if err != nil {
		return api.Token{}, err
	}
	return token, o.keepDefaultSecret(token)
}

func (o *Ops) defaultSecretPath() string { return filepath.Join(o.deps.Paths.State, "env.token") }

func (o *Ops) keepDefaultSecret(token api.Token) error {
	return atomicfile.Write(o.defaultSecretPath(), []byte(token.Secret))
}
