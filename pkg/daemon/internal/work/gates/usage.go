package gates

import (
	"context"
	"maps"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// Report notes the usage windows that a CLI has told of. A CLI may report one at a time.
func (g *Gates) Report(account string, windows []api.UsageWindow) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.windows[account] == nil {
		g.windows[account] = map[string]api.UsageWindow{}
	}
	for _, window := range windows {
		if g.windows[account][window.Name] != window {
			g.windows[account][window.Name], g.unsaved = window, true
			g.changed.Notify()
		}
	}
}

// Observe is [Gates.Report], and also closes a gate if some work has been paid overage.
func (g *Gates) Observe(ctx context.Context, tx *store.Tx, work Scope, quota inference.Quota) error {
	g.Report(work.Account, quota.Windows)
	if !quota.Overage {
		return nil
	}
	return g.Close(ctx, tx, *For(work, quota.Refusal(work.Profile), 0, tx.Now))
}

// Status describes an account's gates, and those usage windows that have not yet reset.
func (g *Gates) Status(ctx context.Context, tx *store.Tx, account string) (api.ProviderStatus, error) {
	closed, err := Closed(ctx, tx, Scope{Account: account})
	status := describe(account, closed...)
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(g.windows[account])) {
		if window := g.windows[account][name]; window.ResetsAt.IsZero() || window.ResetsAt.After(tx.Now) {
			status.Windows = append(status.Windows, window)
		}
	}
	return status, err
}

// describe gives gates their public form. One with no reason has just been opened.
func describe(account string, gates ...Gate) api.ProviderStatus {
	status := api.ProviderStatus{Name: account}
	for _, gate := range gates {
		var pause *api.Pause
		if gate.Reason != "" {
			pause = &gate.Pause
		}
		if gate.Scope == (Scope{Account: account}) {
			status.Pause = pause
		} else {
			status.Holds = append(status.Holds, api.Hold{Profile: gate.Profile, Model: gate.Model, Pause: pause})
		}
	}
	return status
}
