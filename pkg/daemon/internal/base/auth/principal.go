// Package auth says who is asking and what they may do. Only a token's hash is
// stored, and it is looked up for each request, so revocation takes effect at once.
package auth

import (
	"context"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// Principal is a caller and its authority. The zero value may do nothing.
type Principal struct {
	// ID owns the principal's jobs: a token's ID, or a fixed name such as "owner".
	ID     string
	Scopes []api.Scope
	// Profiles and Nodes restrict where its work may run. Empty means anywhere.
	Profiles []string
	Nodes    []string

	// Token is the ID of the token that was presented. For a console sign-in it differs from ID.
	Token string `json:"-"`
	// Limits are those of that token when it was presented.
	Limits api.TokenLimits `json:"-"`
	// secretHash is empty unless the principal presented a token.
	secretHash string
	// watching is set by [Principal.Reading].
	watching bool
}

// Owner is the principal of the control socket.
func Owner() Principal { return Principal{ID: "owner", Scopes: []api.Scope{api.ScopeOwner}} }

// OnControlSocket reports whether p is the owner in person, and not a token that stands for them.
func (p Principal) OnControlSocket() bool { return p.ID == Owner().ID && p.secretHash == "" }

// IsOwner reports whether p holds every scope and sees everyone's work.
func (p Principal) IsOwner() bool { return slices.Contains(p.Scopes, api.ScopeOwner) }

// Has reports whether p holds at least one of the scopes.
func (p Principal) Has(scopes ...api.Scope) bool {
	return p.IsOwner() || slices.ContainsFunc(scopes, func(s api.Scope) bool { return slices.Contains(p.Scopes, s) })
}

// Require refuses unless p holds at least one of the scopes.
func (p Principal) Require(scopes ...api.Scope) error {
	if p.Has(scopes...) {
		return nil
	}
	return api.Errorf(api.CodeForbidden,
		"this needs the scope %s; make a token that has it with: firefly token create NAME --scope %[1]s", scopes[0])
}

// Sees reports whether p may know of work that belongs to the given principal.
func (p Principal) Sees(principal string) bool { return p.SeesAll() || p.ID == principal }

// SeesAll reports whether p may know of everyone's work.
func (p Principal) SeesAll() bool { return p.IsOwner() || p.watching }

// Reading returns p as it stands for an operation that changes nothing. Only there does [api.ScopeWatch] count.
func (p Principal) Reading() Principal {
	if p.watching = slices.Contains(p.Scopes, api.ScopeWatch); p.watching {
		p.Scopes = append(slices.Clip(p.Scopes), api.ScopeJobsRead, api.ScopeWorkflowsRead, api.ScopeAgentsRead, api.ScopeBusRead)
	}
	return p
}

// MayUse reports whether p's work may run on the profile.
func (p Principal) MayUse(profile string) bool { return permits(p.Profiles, profile) }

// RequireProfile refuses unless p's work may run on the profile.
func (p Principal) RequireProfile(profile string) error {
	return requireListed(p.Profiles, "profile", profile)
}

// RequireNode refuses unless p's work may run on the node.
func (p Principal) RequireNode(node string) error { return requireListed(p.Nodes, "node", node) }

func permits(restriction []string, name string) bool {
	return len(restriction) == 0 || slices.Contains(restriction, name)
}

func requireListed(restriction []string, kind, name string) error {
	if permits(restriction, name) {
		return nil
	}
	return api.Errorf(api.CodeForbidden, "this token may not use the %s %q, only %s; use one of those, or make a token with --%[1]s %[2]s",
		kind, name, strings.Join(restriction, ", "))
}

type contextKey struct{}

// WithPrincipal returns a context in which p is the caller.
func WithPrincipal(ctx context.Context, p Principal) context.Context {
	return context.WithValue(ctx, contextKey{}, p)
}

// Caller returns the principal of ctx, or the zero value if it has none.
func Caller(ctx context.Context) Principal {
	p, _ := ctx.Value(contextKey{}).(Principal)
	return p
}
