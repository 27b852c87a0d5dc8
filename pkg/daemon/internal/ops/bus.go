package ops

import (
	"context"
	"net/http"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/bus"
)

func (o *Ops) busOperations() []Operation {
	read, send, owner := scopes(api.ScopeBusRead), scopes(api.ScopeBusSend), scopes(api.ScopeOwner)
	return []Operation{
		define(Operation{
			Name: "bus_run_create", Route: "POST /bus/runs", Status: http.StatusCreated, Scopes: send, Effect: Starts, Tool: true,
			Summary: "Create a run: a group of agents that may message each other",
		}, o.createBusRun),
		define(Operation{
			Name: "bus_run_list", Route: "GET /bus/runs", Scopes: read, Effect: Reads, Tool: true,
			Summary: "List the runs of the bus, newest first",
		}, o.listBusRuns),
		define(Operation{
			Name: "bus_run_get", Route: "GET /bus/runs/{id}", Scopes: read, Effect: Reads, Tool: true,
			Summary: "Show a run of the bus, with its members",
		}, o.getBusRun),
		define(Operation{
			Name: "bus_send", Route: "POST /bus/runs/{id}/messages", Status: http.StatusAccepted, Scopes: send, Effect: Starts, Tool: true,
			Summary: "Send a message from the operator to agents of a run",
		}, o.sendBusMessage),
		define(Operation{
			Name: "bus_messages", Route: "GET /bus/runs/{id}/messages", Scopes: read, Effect: Reads, Tool: true,
			Summary: "List a run's messages, oldest first, with the state of each delivery",
		}, o.listBusMessages),
		define(Operation{
			Name: "bus_mark_read", Route: "POST /bus/runs/{id}/read", Scopes: read, Effect: Sets, Tool: true,
			Summary: "Mark a run's messages to the operator as read",
		}, o.markBusRead),
		define(Operation{
			Name: "bus_run_close", Route: "POST /bus/runs/{id}/close", Scopes: send, Effect: Destroys, Tool: true,
			Summary: "Close a run permanently to new agents and messages",
		}, o.closeBusRun),
		define(Operation{
			Name: "bus_run_archive", Route: "POST /bus/runs/{id}/archive", Scopes: send, Effect: Destroys, Tool: true,
			Summary: "Archive a closed run whose agents have ended, freeing their capacity; repeat it if it is cut off",
		}, o.archiveBusRun),
		define(Operation{
			Name: "bus_outbox", Route: "GET /bus/runs/{id}/outboxes/{agent}", Scopes: owner, Effect: Reads,
			Summary: "List the messages that an agent tried to send and that are still in its outbox",
		}, o.readOutbox),
		define(Operation{
			Name: "bus_import", Route: "POST /bus/imports", Status: http.StatusCreated, Scopes: owner, Effect: Starts,
			Summary: "Store an exported run as an archived one; nothing in it is delivered",
		}, o.importBusRun),
	}
}

// inBusRun runs use on a run, in the kind of transaction that within gives.
func inBusRun[T any](ctx context.Context, within func(context.Context, store.Func) error, ref string,
	use func(context.Context, *store.Tx, bus.Run) (T, error),
) (value T, _ error) {
	err := within(ctx, func(ctx context.Context, tx *store.Tx) error {
		run, err := bus.FindRun(ctx, tx, ref)
		if err == nil {
			value, err = use(ctx, tx, run)
		}
		return err
	})
	return value, err
}

// addBusRun makes a run, unless the same request has.
func (o *Ops) addBusRun(ctx context.Context, in Keyed, operation string, request any, add func(context.Context, *store.Tx) (bus.Run, error)) (api.BusRun, error) {
	key, err := in.key(ctx, operation, request)
	if err != nil {
		return api.BusRun{}, err
	}
	id, err := store.Change(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (string, error) {
		return key.Once(ctx, tx, func() (string, error) {
			run, err := add(ctx, tx)
			return run.ID, err
		})
	})
	if err != nil {
		return api.BusRun{}, err
	}
	return o.getBusRun(ctx, Ref{ID: id})
}

type createBusRunInput struct {
	Keyed
	Body api.CreateBusRun
}

func (o *Ops) createBusRun(ctx context.Context, in createBusRunInput) (api.BusRun, error) {
	actor := auth.Caller(ctx).ID
	return o.addBusRun(ctx, in.Keyed, "bus_run_create", in.Body, func(ctx context.Context, tx *store.Tx) (bus.Run, error) {
		return o.deps.Bus.CreateRun(ctx, tx, in.Body.Name, actor)
	})
}

type importBusRunInput struct {
	Keyed
	Body api.ImportBusRun
}

func (o *Ops) importBusRun(ctx context.Context, in importBusRunInput) (api.BusRun, error) {
	actor := auth.Caller(ctx).ID
	return o.addBusRun(ctx, in.Keyed, "bus_import", in.Body, func(ctx context.Context, tx *store.Tx) (bus.Run, error) {
		return o.deps.Bus.Import(ctx, tx, in.Body, actor)
	})
}

func (o *Ops) listBusRuns(ctx context.Context, in api.Page) (api.List[api.BusRun], error) {
	caller := auth.Caller(ctx)
	return store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.List[api.BusRun], error) {
		return currentPage(ctx, tx, in, func(before int64, limit int) ([]api.BusRun, int64, error) {
			return bus.ListRuns(ctx, tx, caller, before, limit)
		})
	})
}

func (o *Ops) getBusRun(ctx context.Context, in Ref) (api.BusRun, error) {
	caller := auth.Caller(ctx)
	return inBusRun(ctx, o.deps.Store.Read, in.ID, func(ctx context.Context, tx *store.Tx, run bus.Run) (api.BusRun, error) {
		return bus.ViewRun(ctx, tx, caller, run)
	})
}

type sendBusMessageInput struct {
	Ref
	Keyed
	Body api.SendBusMessage
}

func (o *Ops) sendBusMessage(ctx context.Context, in sendBusMessageInput) (api.BusMessage, error) {
	caller := auth.Caller(ctx)
	return inBusRun(ctx, o.deps.Store.Write, in.ID, func(ctx context.Context, tx *store.Tx, run bus.Run) (api.BusMessage, error) {
		key, err := in.key(ctx, "bus_send", []any{run.ID, in.Body})
		if err != nil {
			return api.BusMessage{}, err
		}
		id, err := key.Once(ctx, tx, func() (string, error) {
			message, err := o.deps.Bus.Send(ctx, tx, caller, run, in.Body)
			return message.ID, err
		})
		if err != nil {
			return api.BusMessage{}, err
		}
		return bus.GetMessage(ctx, tx, run.ID, id)
	})
}

func (o *Ops) listBusMessages(ctx context.Context, in RefPage) (api.List[api.BusMessage], error) {
	caller := auth.Caller(ctx)
	return inBusRun(ctx, o.deps.Store.Read, in.ID, func(ctx context.Context, tx *store.Tx, run bus.Run) (api.List[api.BusMessage], error) {
		return currentPage(ctx, tx, in.Page, func(after int64, limit int) ([]api.BusMessage, int64, error) {
			return bus.ListMessages(ctx, tx, caller, run, after, limit)
		})
	})
}

func (o *Ops) markBusRead(ctx context.Context, in Ref) (api.BusRun, error) {
	caller := auth.Caller(ctx)
	return inBusRun(ctx, o.deps.Store.Write, in.ID, func(ctx context.Context, tx *store.Tx, run bus.Run) (api.BusRun, error) {
		if err := o.deps.Bus.MarkRead(ctx, tx, caller, run); err != nil {
			return api.BusRun{}, err
		}
		return bus.ViewRun(ctx, tx, caller, run)
	})
}

func (o *Ops) closeBusRun(ctx context.Context, in Ref) (api.BusRun, error) {
	caller := auth.Caller(ctx)
	return inBusRun(ctx, o.deps.Store.Write, in.ID, func(ctx context.Context, tx *store.Tx, run bus.Run) (api.BusRun, error) {
		if err := bus.RequireNodes(ctx, tx, caller, run); err != nil {
			return api.BusRun{}, err
		}
		run, err := o.deps.Bus.CloseRun(ctx, tx, run, caller.ID)
		if err != nil {
			return api.BusRun{}, err
		}
		return bus.ViewRun(ctx, tx, caller, run)
	})
}

func (o *Ops) archiveBusRun(ctx context.Context, in Ref) (api.BusRun, error) {
	caller := auth.Caller(ctx)
	id, err := inBusRun(ctx, o.deps.Store.Read, in.ID, func(ctx context.Context, tx *store.Tx, run bus.Run) (string, error) {
		return run.ID, bus.RequireNodes(ctx, tx, caller, run)
	})
	if err == nil {
		err = o.deps.Bus.Archive(ctx, id, caller.ID)
	}
	if err != nil {
		return api.BusRun{}, err
	}
	return o.getBusRun(ctx, Ref{ID: id})
}

type outboxInput struct {
	Ref
	Agent string `path:"agent" json:"agent" doc:"The ID or name of an agent in the run."`
	api.Page
}

func (o *Ops) readOutbox(ctx context.Context, in outboxInput) (list api.List[api.OutboxMessage], _ error) {
	member, err := inBusRun(ctx, o.deps.Store.Read, in.ID, func(ctx context.Context, tx *store.Tx, run bus.Run) (api.BusMember, error) {
		return bus.FindMember(ctx, tx, run, in.Agent)
	})
	if err != nil {
		return list, err
	}
	node, err := o.deps.Fleet.Reach(member.Node)
	if err != nil {
		return list, err
	}
	messages, err := node.Helper.ReadOutbox(ctx, member.ID)
	if err != nil {
		return list, err
	}
	return pageOf(messages, in.Page)
}
