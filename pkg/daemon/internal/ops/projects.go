package ops

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/projects"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

func (o *Ops) projectOperations() []Operation {
	return []Operation{
		define(Operation{
			Name: "project_get", Route: "GET /project", Scopes: scopes(api.ScopeOwner), Effect: Reads,
			Summary: "Show a checkout's own settings, and whether they are trusted",
		}, o.getProject),
		define(Operation{
			Name: "project_trust", Route: "POST /project/trust", Scopes: scopes(api.ScopeOwner), Effect: Sets, ControlOnly: true,
			Summary: "Let a checkout's own settings run their commands, as they are now",
		}, o.trustProject),
	}
}

// readProject has a node read the file of the checkout around a directory.
func (o *Ops) readProject(ctx context.Context, ref api.ProjectRef) (projects.Project, nodeproto.Resolved, error) {
	node, err := o.deps.Fleet.Reach(ref.Node)
	if err != nil {
		return projects.Project{}, nodeproto.Resolved{}, err
	}
	resolved, err := node.Helper.ResolveWorkspace(ctx, nodeproto.ResolveRequest{ID: "project", Place: api.Place{Workspace: ref.Workspace}})
	if err == nil && resolved.Workspace.Checkout == "" {
		err = api.Errorf(api.CodeInvalidWorkspace, "%q is not in a git checkout; name a directory in one", ref.Workspace).WithParam("workspace")
	}
	if err != nil {
		return projects.Project{}, resolved, node.Blame(err)
	}
	project, err := o.projectOf(ctx, node, resolved)
	if err != nil {
		return project, resolved, err
	}
	files, err := node.Helper.ReadAgentFiles(ctx, project.Checkout)
	// An older node has only the project's own file to show, and runs no job that inherits.
	if transport.IsOutdated(err) && project.Trust != api.ProjectMissing {
		return project, resolved, nil
	} else if err != nil {
		return project, resolved, node.Blame(err)
	}
	err = o.deps.Store.Read(ctx, func(ctx context.Context, tx *store.Tx) error { return project.AddAgentFiles(ctx, tx, files) })
	return project, resolved, err
}

func (o *Ops) projectOf(ctx context.Context, node *nodes.Node, resolved nodeproto.Resolved) (projects.Project, error) {
	return store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (projects.Project, error) {
		return projects.Of(ctx, tx, node.Name, resolved)
	})
}

func (o *Ops) getProject(ctx context.Context, in api.ProjectRef) (api.Project, error) {
	project, _, err := o.readProject(ctx, in)
	return project.Project, err
}

func (o *Ops) trustProject(ctx context.Context, in struct{ Body api.TrustProject }) (api.Project, error) {
	project, _, err := o.readProject(ctx, in.Body.ProjectRef)
	if err != nil {
		return api.Project{}, err
	}
	actor := auth.Caller(ctx).ID
	err = o.deps.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if in.Body.Revoke {
			return project.Revoke(ctx, tx, actor)
		}
		return project.Grant(ctx, tx, actor, in.Body)
	})
	return project.Project, err
}

// proving is how new work is to be proven, and landed.
type proving struct {
	recipe   *projects.Recipe
	land     *api.LandOptions
	warnings []string
}

// draftProving lays a request over the project of the place that it has resolved to. It changes nothing.
func (o *Ops) draftProving(ctx context.Context, node *nodes.Node, resolved nodeproto.Resolved, asked api.Checking, land *api.LandOptions) (p proving, err error) {
	var project projects.Project
	place := resolved.Workspace
	switch {
	case place.Kind == nodeproto.Worktree:
		if project, err = o.projectOf(ctx, node, resolved); err != nil {
			return p, err
		}
	case land != nil:
		return p, api.Errorf(api.CodeInvalidRequest, "only a worktree can land; ask for one too").WithParam("land")
	case asked == api.Checking{}:
		return p, nil
	}
	if p.recipe, err = project.Recipe(asked); err != nil {
		return p, err
	}
	if p.recipe.Distrust != "" {
		p.warnings = []string{p.recipe.Distrust}
	}
	if place.IsMirrored() && resolved.Includes && p.recipe.Include && !p.recipe.IncludeOnNodes {
		p.warnings = append(p.warnings, "the files that .worktreeinclude names are not sent to the node "+node.Name+
			"; if the work needs them, set include_on_nodes = true in "+api.ProjectFile+", and trust that")
	}
	switch {
	case land == nil:
		return p, nil
	case land.Withdraw:
		return p, api.Errorf(api.CodeInvalidRequest, "new work has nothing to withdraw; leave that out").WithParam("land")
	case place.Target == "":
		return p, noTarget(node, place)
	case !p.recipe.HasCheck() && !asked.NoCheck:
		p.warnings = append(p.warnings, "this work has no check, so it will land untested; `firefly project init` writes one")
	}
	p.land = &api.LandOptions{Message: land.Message, NoSquash: land.NoSquash, Repair: true}
	return p, p.recipe.RequireTrust()
}

func noTarget(node *nodes.Node, place nodeproto.Workspace) error {
	advice := ""
	if !node.IsLocal() && !place.IsMirrored() {
		advice = ", or run `firefly node upgrade " + node.Name + "` if it is"
	}
	return api.Errorf(api.CodeInvalidWorkspace, "%s is not on a branch, so there is none to land on; check one out%s", place.UserCheckout(), advice).WithParam("land")
}
