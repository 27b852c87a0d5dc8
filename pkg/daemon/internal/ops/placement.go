package ops

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
)

// onSomeNode runs draft on the node that is named, or else on the least loaded of the
// profile's nodes that can take the work. That choice is made once, at submission:
// the work then stays with the node that holds its workspace and session. Profile
// is nil for work that needs no CLI on a node.
func onSomeNode[T any](ctx context.Context, o *Ops, named string, profile *profiles.Profile, draft func(*nodes.Node) (T, error)) (T, error) {
	var none T
	candidates, err := o.candidateNodes(ctx, strings.TrimSpace(named), profile)
	if err != nil {
		return none, err
	}
	var refusal error
	for _, name := range candidates {
		node, err := o.deps.Fleet.Get(name)
		if err == nil {
			var drafted T
			if drafted, err = draft(node); err == nil {
				return drafted, nil
			}
			err = onNode(node, err)
		}
		refusal = cmp.Or(refusal, err)
	}
	return none, refusal
}

// onNode says which machine a complaint about a path is about.
func onNode(node *nodes.Node, err error) error {
	if node.IsLocal() || !api.HasCode(err, api.CodeInvalidWorkspace) {
		return err
	}
	located := *api.AsError(err)
	located.Message = "on the node " + node.Name + ", " + located.Message
	return &located
}

func (o *Ops) candidateNodes(ctx context.Context, named string, profile *profiles.Profile) ([]string, error) {
	if named != "" || profile == nil || len(profile.Config.Nodes) == 0 {
		return []string{named}, nil
	}
	load, err := store.Get(ctx, o.deps.Store, jobs.LoadByNode)
	caller, offline := auth.Caller(ctx), o.deps.Fleet.Offline()
	// Those that will refuse come last, where they only supply the error.
	rank := func(name string) []int64 {
		switch {
		case caller.RequireNode(name) != nil:
			return []int64{2}
		case slices.Contains(offline, name):
			return []int64{1}
		default:
			return []int64{0, load[name]}
		}
	}
	return slices.SortedStableFunc(slices.Values(profile.Config.Nodes), func(a, b string) int { return slices.Compare(rank(a), rank(b)) }), err
}
