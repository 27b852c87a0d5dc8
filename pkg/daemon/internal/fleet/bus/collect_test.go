package bus

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store/storetest"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/bus/internal/db"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/testing/assert"
)

// oneMessage is a node that always has a message from the agent "a".
type oneMessage struct{ Helper }

func (oneMessage) Collect(context.Context, nodeproto.Collect) ([]nodeproto.Collected, error) {
	return []nodeproto.Collected{outgoing("a", "b")}, nil
}

func (oneMessage) Settle(context.Context, []nodeproto.Settlement) error { return nil }

func TestAnyNumberOfLapsedAgentsStopsNoOthersMessages(t *testing.T) {
	p, held := newPair(t), holds{}
	storetest.Write(t, p.Store, func(ctx context.Context, tx *store.Tx) error {
		for n := range 2*p.Limits().NodeSpools + 1 {
			id := fmt.Sprint("lapsed", n)
			held[id] = time.Time{}
			assert.NoError(t,
				p.Join(ctx, tx, p.sent.Run, api.BusMember{ID: id, Name: id, Node: "alpha"}),
				db.New(tx).UpdateMember(ctx, db.UpdateMemberParams{ID: id, Ended: 1, Archived: 1}))
		}
		return nil
	})
	assert.NoError(t, nodeSync{p.Bus, "alpha", oneMessage{}}.collect(t.Context(), held))
}
