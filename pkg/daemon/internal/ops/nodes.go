package ops

import (
	"context"
	"net/http"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
)

func nodeReaders() []api.Scope {
	return scopes(api.ScopeJobsRead, api.ScopeWorkflowsRead, api.ScopeAgentsRead)
}

func (o *Ops) nodeOperations() []Operation {
	owner := scopes(api.ScopeOwner)
	return []Operation{
		define(Operation{
			Name: "node_list", Route: "GET /nodes", Scopes: nodeReaders(), Effect: Reads, Tool: true,
			Summary: "List the machines that work can run on, with each one's connection, load and CLIs",
		}, o.listNodes),
		define(Operation{
			Name: "node_work", Route: "GET /nodes/{id}/work", Scopes: owner, Effect: Reads,
			Summary: "List the unfinished and the unmerged work on a node, which forgetting it would strand",
		}, o.listNodeWork),
		define(Operation{
			Name: "node_add", Route: "POST /nodes", Status: http.StatusCreated, Scopes: owner, Effect: Sets, ControlOnly: true,
			Summary: "Enroll a machine through the owner's OpenSSH, and pin its host key",
		}, o.addNode),
		define(Operation{
			Name: "node_reconnect", Route: "POST /nodes/{id}/reconnect", Scopes: owner, Effect: Sets, ControlOnly: true,
			Summary: "Connect a node again, at once",
		}, o.reconnectNode),
		define(Operation{
			Name: "node_upgrade", Route: "POST /nodes/{id}/upgrade", Scopes: owner, Effect: Sets, ControlOnly: true,
			Summary: "Have an idle node run this version of the helper and the spawner",
		}, o.upgradeNode),
		define(Operation{
			Name: "node_forget", Route: "DELETE /nodes/{id}", Scopes: owner, Effect: Destroys, ControlOnly: true,
			Summary: "Remove an idle node from the fleet, leaving its files as they are",
		}, o.forgetNode),
	}
}

func (o *Ops) listNodes(ctx context.Context, page api.Page) (api.List[api.Node], error) {
	listed, err := o.surveyNodes(ctx)
	if err != nil {
		return api.List[api.Node]{}, err
	}
	return pageOf(listed, page)
}

type addNodeInput struct {
	Keyed
	Body api.AddNode
}

// addNode binds its key last, since enrolling takes no single transaction. A repeat in between only reconnects.
func (o *Ops) addNode(ctx context.Context, in addNodeInput) (api.Node, error) {
	key, err := in.key(ctx, "node_add", in.Body)
	if err != nil {
		return api.Node{}, err
	}
	name, err := store.Get(ctx, o.deps.Store, key.Find)
	if err != nil {
		return api.Node{}, err
	}
	if name != "" {
		return o.findNode(name)
	}
	node, err := o.deps.Fleet.Add(ctx, auth.Caller(ctx).ID, in.Body)
	if err != nil {
		return api.Node{}, err
	}
	return store.Change(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.Node, error) {
		_, err := key.Once(ctx, tx, func() (string, error) { return node.Name, nil })
		return node, err
	})
}

func (o *Ops) findNode(name string) (api.Node, error) {
	for _, node := range o.deps.Fleet.List() {
		if node.Name == name {
			return node, nil
		}
	}
	return api.Node{}, api.Errorf(api.CodeNotFound, "the node %s has been forgotten since; use a new key to enroll it again", name)
}

type reconnectNodeInput struct {
	Ref
	Body api.ReconnectNode
}

func (o *Ops) reconnectNode(ctx context.Context, in reconnectNodeInput) (api.Node, error) {
	return o.deps.Fleet.Reconnect(ctx, auth.Caller(ctx).ID, in.ID, in.Body)
}

type upgradeNodeInput struct {
	Ref
	Body api.UpgradeNode
}

func (o *Ops) upgradeNode(ctx context.Context, in upgradeNodeInput) (api.Node, error) {
	return o.deps.Fleet.Upgrade(ctx, auth.Caller(ctx).ID, in.ID, in.Body)
}

type forgetNodeInput struct {
	Ref
	api.ForgetNode
}

func (o *Ops) forgetNode(ctx context.Context, in forgetNodeInput) (api.Node, error) {
	defer o.deps.Scheduler.Wake() // a job that waited for the node can now only fail
	return o.deps.Fleet.Forget(ctx, auth.Caller(ctx).ID, in.ID, in.Force)
}
