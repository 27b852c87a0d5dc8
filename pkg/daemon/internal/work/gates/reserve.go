package gates

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/gates/internal/db"
)

// modelWindow finds the model in the name of a window that is only that model's.
var modelWindow = regexp.MustCompile(`^(?:usage|[a-z0-9]+_(?:minute|hour|day)s?)[_ ](.+)$`)

// Reserve returns why a profile's queued work must leave the rest of a usage window unused, or nil. A window
// with no known reset holds nothing, since only work would bring another report.
func (g *Gates) Reserve(profile *profiles.Profile, now time.Time) (hold *api.Pause) {
	if profile.Config.Reserve == 0 {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, window := range g.windows[profile.Account] {
		model := modelWindow.FindStringSubmatch(window.Name)
		if model != nil && profile.Config.Model != "" && !strings.Contains(strings.ToLower(profile.Config.Model), strings.ToLower(model[1])) {
			continue
		}
		if window.UsedPercent >= float64(100-profile.Config.Reserve) && window.ResetsAt.After(now) && (hold == nil || window.ResetsAt.After(hold.ResumeAt)) {
			hold = &api.Pause{Reason: api.PauseReserve, ResumeAt: window.ResetsAt, Message: fmt.Sprintf(
				"%.0f%% of the %s window is used, and the profile %s keeps %v back; `firefly job resume ID` lets one job use that", window.UsedPercent, window.Name, profile.Name, profile.Config.Reserve)}
		}
	}
	return hold
}

// LoadWindows reads the windows that an earlier daemon was told of.
func (g *Gates) LoadWindows(ctx context.Context, tx *store.Tx) error {
	rows, err := db.New(tx).ListWindows(ctx)
	for _, row := range rows {
		g.Report(row.Account, []api.UsageWindow{{Name: row.Name, UsedPercent: row.UsedPercent, ResetsAt: store.Time(row.ResetsAt)}})
	}
	return err
}

// SaveWindows stores the windows if they have changed. A report cannot wait for that.
func (g *Gates) SaveWindows(ctx context.Context, tx *store.Tx) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.unsaved {
		return nil
	}
	for account, windows := range g.windows {
		for _, w := range windows {
			if err := db.New(tx).PutWindow(ctx, db.PutWindowParams{Account: account, Name: w.Name, UsedPercent: w.UsedPercent, ResetsAt: store.Stamp(w.ResetsAt)}); err != nil {
				return err
			}
		}
	}
	g.unsaved = false
	return nil
}
