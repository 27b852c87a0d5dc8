package ops

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/internal/retry"
)

// onSomeNode runs draft on the node that is named, or else on the least loaded of the
// profile's nodes that can take the work. That choice is made once, at submission:
// the work then stays with the node that holds its workspace and session. Profile
// is nil for work that needs no CLI on a node. Draft is told why any node before it was passed over.
func onSomeNode[T any](ctx context.Context, o *Ops, named string, profile *profiles.Profile, draft func(_ *nodes.Node, passedOver []string) (T, error)) (T, error) {
	var none T
	candidates, err := o.candidateNodes(ctx, strings.TrimSpace(named), profile)
	if err != nil {
		return none, err
	}
	var (
		refusal    error
		passedOver []string
	)
	for _, name := range candidates {
		node, err := o.deps.Fleet.Get(name)
		if err == nil {
			var drafted T
			if drafted, err = draft(node, passedOver); err == nil {
				return drafted, nil
			}
		}
		if api.HasCode(err, api.CodeInvalidWorkspace) {
			passedOver = append(passedOver, fmt.Sprintf("it does not run on %s: %v; with a worktree, Firefly sends the code to a node", name, err))
		}
		refusal = cmp.Or(refusal, err)
	}
	return none, refusal
}

func (o *Ops) candidateNodes(ctx context.Context, named string, profile *profiles.Profile) ([]string, error) {
	if named != "" || profile == nil || len(profile.Config.Nodes) == 0 {
		return []string{named}, nil
	}
	spread, err := store.Get(ctx, o.deps.Store, o.deps.Scheduler.Spread)
	if err != nil {
		return nil, err
	}
	// A node that the caller may not use comes last, where it only supplies the error. So does this machine if its
	// CLI is not ready: it takes the work if no other can, and keeps it until the user has signed in.
	var first, last []string
	for _, name := range spread.Rank(profile, profile.Config.Nodes) {
		if auth.Caller(ctx).RequireNode(name) != nil || name == api.LocalNode && profile.CheckOn(ctx, o.deps.Fleet.Local()) != nil {
			last = append(last, name)
		} else {
			first = append(first, name)
		}
	}
	return append(first, last...), nil
}

// checkNode refuses work for another machine that is not connected, unless the work is to wait for
// it, or whose CLI could not run the work. Profile is nil for work that needs no CLI.
func (o *Ops) checkNode(ctx context.Context, node *nodes.Node, profile *profiles.Profile, waits bool) error {
	if node.IsLocal() {
		return nil
	}
	_, err := o.deps.Fleet.Reach(node.Name)
	if err == nil && profile != nil {
		err = profile.CheckOn(ctx, node)
	}
	switch {
	case !retry.IsOutage(err):
		return err
	case waits:
		return nil
	}
	return api.Errorf(api.CodeUnavailable, "%v; to queue the work until the node is back, add --wait-for-node", err)
}
