package ops

import (
	"context"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
)

// expiryInterval is how often a token that is in use is checked for having expired, which no commit announces.
const expiryInterval = time.Second

// guard returns why a caller may go on no longer: its token has lapsed, the daemon is stopping, or ctx has ended.
func (o *Ops) guard(ctx context.Context, caller auth.Principal, ifStopping string) error {
	expiry := time.NewTicker(expiryInterval)
	defer expiry.Stop()
	for {
		committed := o.deps.Store.Committed()
		err := o.deps.Store.Read(ctx, func(ctx context.Context, tx *store.Tx) error { return auth.Recheck(ctx, tx, caller) })
		if err != nil {
			return err
		}
		select {
		case <-committed:
		case <-expiry.C:
		case <-o.deps.Stopping:
			return api.Errorf(api.CodeUnavailable, "%s", ifStopping)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
