package bus

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/ids"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
)

// Import stores an exported run under a new ID, as an archived one. It is only a
// record: its agents are not this controller's, and nothing in it is delivered.
func (b *Bus) Import(ctx context.Context, tx *store.Tx, exported api.ImportBusRun, actor string) (Run, error) {
	members, err := json.Marshal(append([]api.BusMember{}, exported.Run.Members...))
	if err != nil {
		return Run{}, err
	}
	run := Run{ID: ids.New(runKind), Name: ids.Plain(exported.Run.Name), State: api.BusRunArchived, CreatedAt: exported.Run.CreatedAt, importedMembers: string(members)}
	if err := checkRunName(run.Name); err != nil {
		return Run{}, err
	}
	if err := b.insertRun(ctx, tx, run, "bus.import", actor); err != nil {
		return Run{}, err
	}
	seen := map[string]bool{}
	for i, message := range exported.Messages {
		if fault := faultOf(message, seen); fault != "" {
			return Run{}, api.Errorf(api.CodeInvalidRequest, "message %d %s, so nothing was imported", i+1, fault).WithParam("messages")
		}
		seen[message.ID], message.Run = true, run.ID
		text, err := payloads.Of(api.Result{Text: message.Text})
		if err == nil {
			// The citation also keeps a prune from deleting a text that an old job shares.
			_, err = audit.Append(ctx, tx, audit.Entry{
				Kind: "bus.import_message", Provenance: api.ProvenanceCaller, Actor: actor, Detail: map[string]string{"run": run.ID}, Payload: text,
			})
		}
		if err == nil {
			err = insertMessage(ctx, tx, message, text.Hash, func(string) string { return "" })
		}
		if err != nil {
			return Run{}, err
		}
	}
	return run, nil
}

func faultOf(message api.BusMessage, seen map[string]bool) string {
	unknownState := func(delivery api.Delivery) bool { return !slices.Contains(api.DeliveryStates(), delivery.State) }
	switch {
	case message.ID == "" || seen[message.ID]:
		return "has no id of its own"
	case message.Delivery != api.DeliverInbox && message.Delivery != api.DeliverDirect:
		return "has an unknown delivery method"
	case slices.ContainsFunc(message.Deliveries, unknownState):
		return "has a delivery in an unknown state"
	}
	return ""
}
