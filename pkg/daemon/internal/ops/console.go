package ops

import (
	"context"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
)

func (o *Ops) consoleOperations() []Operation {
	return []Operation{
		define(Operation{
			Name: "console_link", Route: "POST /console/links", Status: http.StatusCreated,
			Scopes: scopes(api.ScopeOwner), Effect: Starts, ControlOnly: true,
			Summary: "Make a one-use link that signs a browser in to the console",
		}, o.createConsoleLink),
		define(Operation{
			Name: "console_sign_out", Route: "DELETE /console/session", Scopes: api.Scopes(), Effect: Destroys,
			Summary: "End the console sign-in that makes this request",
		}, o.signOut),
	}
}

type consoleLinkInput struct{ Body api.CreateConsoleLink }

func (o *Ops) createConsoleLink(_ context.Context, in consoleLinkInput) (api.ConsoleLink, error) {
	granted, err := auth.ParseScopes(in.Body.Scopes)
	if err != nil {
		return api.ConsoleLink{}, err
	}
	if len(granted) == 0 {
		granted = scopes(api.ScopeOwner)
	}
	if len(o.deps.URLs) == 0 {
		return api.ConsoleLink{}, api.Errorf(api.CodeUnavailable, "the service holds no TCP port, so no browser can reach it; `firefly doctor` names the fix")
	}
	base := o.deps.URLs[0]
	for _, url := range o.deps.URLs {
		if held, err := netip.ParseAddrPort(strings.TrimPrefix(url, "http://")); err == nil && held.Addr().IsLoopback() {
			base = url
			break
		}
	}
	// A browser sends the part after # to no server, and puts it in no Referer.
	code, expires := o.links.Issue(granted, time.Now().UTC())
	return api.ConsoleLink{URL: base + "/#/sign-in/" + code, ExpiresAt: expires}, nil
}

// SignIn spends a link's code on a token. The code is the caller's only authority.
func (o *Ops) SignIn(ctx context.Context, code string) (token api.Token, err error) {
	granted, err := o.links.Spend(code, time.Now())
	if err != nil {
		return token, err
	}
	err = o.deps.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if token, err = auth.CreateSession(ctx, tx, granted); err != nil {
			return err
		}
		_, err := audit.Append(ctx, tx, audit.Entry{Kind: "console.sign_in", Actor: auth.Owner().ID, Detail: map[string]any{"token": token.ID, "scopes": granted}})
		return err
	})
	return token, err
}

func (o *Ops) signOut(ctx context.Context, _ none) (api.Token, error) {
	return o.changeToken(ctx, "console.sign_out", auth.Caller(ctx).Token, func(ctx context.Context, tx *store.Tx, token api.Token) (api.Token, error) {
		// Other tokens may be shared, and one of their holders must not shut the rest out.
		if !auth.IsSession(token) {
			return token, api.Errorf(api.CodeForbidden, "this token is no console sign-in; end it with: firefly token revoke %s", token.ID)
		}
		return auth.Revoke(ctx, tx, token)
	})
}
