package ops

import (
	"cmp"
	"context"
	"fmt"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/retry"
)

// resolve pins what a place means on a node. The request's roots are as the config has them.
//
// A worktree of a checkout on this machine goes with the work. That checkout is the place's From, or
// the workspace of work that names no node. If it cannot go, the node may have a folder of the same path.
func (o *Ops) resolve(ctx context.Context, node *nodes.Node, request nodeproto.ResolveRequest) (nodeproto.Resolved, error) {
	place := &request.Place
	isOurs := place.Workspace == "" || place.Node == ""
	if place.Node == "" {
		place.From = cmp.Or(place.Workspace, place.From)
	}
	if place.Workspace == "" && place.Worktree {
		place.Workspace = place.From
	}
	if node.IsLocal() {
		return node.Helper.ResolveWorkspace(ctx, request)
	}
	var unsent error
	if isOurs && (place.Worktree || place.Workspace == "" && place.WaitForNode) {
		var resolved nodeproto.Resolved
		if resolved, unsent = o.resolveHere(ctx, request, true); unsent == nil {
			resolved.Workspace, unsent = o.deps.Fleet.Rehome(ctx, node, resolved.Workspace)
		}
		if unsent == nil {
			return resolved, nil
		}
	}
	there := request
	there.Roots = node.Paths(request.Roots)
	resolved, err := node.Helper.ResolveWorkspace(ctx, there)
	switch {
	case err != nil && unsent != nil:
		return resolved, unsent
	case retry.IsOutage(err) && place.WaitForNode:
		return resolved, api.Errorf(api.CodeUnavailable, "%v; a folder on a node can be named only while the node is connected", err)
	case err != nil:
		return resolved, node.Blame(err)
	case unsent != nil && place.Node != "":
		resolved.Warnings = append(resolved.Warnings, fmt.Sprintf("the work starts from the node's own %s, as yours cannot be sent: %v", place.Workspace, unsent))
	}
	if place.From != "" && resolved.Workspace.Base != "" {
		resolved.Warnings = append(resolved.Warnings, o.compareBases(ctx, node, request, resolved.Workspace)...)
	}
	return resolved, nil
}

// resolveHere reads a checkout of this machine for work that runs on another.
func (o *Ops) resolveHere(ctx context.Context, request nodeproto.ResolveRequest, forMirror bool) (nodeproto.Resolved, error) {
	if request.ForMirror = forMirror; request.Place.Workspace != "" {
		if err := auth.Caller(ctx).RequireNode(api.LocalNode); err != nil {
			return nodeproto.Resolved{}, err
		}
	}
	return o.deps.Fleet.Local().Helper.ResolveWorkspace(ctx, request)
}

// compareBases warns if work in a node's own checkout starts from another commit than it would in the place's From.
// It says nothing if the two are not the same repository, or if that cannot be told.
func (o *Ops) compareBases(ctx context.Context, node *nodes.Node, request nodeproto.ResolveRequest, theirs nodeproto.Workspace) []string {
	request.Place.Workspace = request.Place.From
	here, err := o.resolveHere(ctx, request, false)
	ours := here.Workspace
	if err != nil || ours.Base == "" || ours.Base == theirs.Base {
		return nil
	}
	known, _ := o.deps.Fleet.Local().Helper.ListCommits(ctx, nodeproto.ListCommitsRequest{Dir: ours.Checkout, Base: theirs.Base})
	theyKnow, _ := node.Helper.ListCommits(ctx, nodeproto.ListCommitsRequest{Dir: theirs.Checkout, Base: ours.Base})
	if len(nodeproto.Common(known, theyKnow)) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("on the node %s the work starts from %.12s, and %s is at %.12s; update %s there, or use --worktree without --workspace, which sends your code",
		node.Name, theirs.Base, ours.Checkout, ours.Base, theirs.Checkout)}
}

// keyed is a place as it counts for an idempotency key. From only adds a warning if there is a workspace.
func keyed(place api.Place) api.Place {
	if place.Workspace != "" {
		place.From = ""
	}
	return place
}
