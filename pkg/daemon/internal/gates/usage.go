package gates

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// Report notes the usage windows that a CLI has told of. A CLI may report one at a time.
func (g *Gates) Report(provider config.Provider, windows []api.UsageWindow) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.windows[provider] == nil {
		g.windows[provider] = map[string]api.UsageWindow{}
	}
	for _, window := range windows {
		g.windows[provider][window.Name] = window
	}
}

// Observe is [Gates.Report], and also closes the gate on paid overage.
func (g *Gates) Observe(ctx context.Context, tx *store.Tx, provider config.Provider, quota inference.Quota) error {
	g.Report(provider, quota.Windows)
	if !quota.Overage {
		return nil
	}
	return g.Close(ctx, tx, provider, api.Pause{
		Reason:   api.PauseOverage,
		ResumeAt: futureOrNone(quota.ResetsAt, tx.Now),
		Message: fmt.Sprintf("the %s plan's quota is used up, and further work is paid extra usage; "+
			"wait for the reset, or set allow_overage = true in the profile", provider.Title()),
	})
}

// Status describes the provider's gate, and those usage windows that have not yet reset.
func (g *Gates) Status(ctx context.Context, tx *store.Tx, provider config.Provider) (api.ProviderStatus, error) {
	pause, err := Closed(ctx, tx, provider)
	status := api.ProviderStatus{Name: string(provider), Pause: pause}
	windows := g.windowsOf(provider)
	for _, name := range slices.Sorted(maps.Keys(windows)) {
		if window := windows[name]; window.ResetsAt.IsZero() || window.ResetsAt.After(tx.Now) {
			status.Windows = append(status.Windows, window)
		}
	}
	return status, err
}
