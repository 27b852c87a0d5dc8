package bus

import (
	"context"
	"fmt"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/bus/internal/db"
)

// DefaultRun returns the run of the agents that name none, opening it if need be.
// A closed run keeps its name until it is archived, so its successor is numbered.
func (b *Bus) DefaultRun(ctx context.Context, tx *store.Tx, actor string) (Run, error) {
	for n, name := 2, api.DefaultRun; ; n, name = n+1, fmt.Sprintf("%s-%d", api.DefaultRun, n) {
		named, err := db.New(tx).FindRunsByName(ctx, name)
		switch {
		case err != nil:
			return Run{}, err
		case len(named) == 0 || runOf(named[0]).State == api.BusRunArchived:
			return b.CreateRun(ctx, tx, name, actor)
		case runOf(named[0]).State == api.BusRunOpen:
			return runOf(named[0]), nil
		}
	}
}
