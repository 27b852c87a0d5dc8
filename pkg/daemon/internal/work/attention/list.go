package attention

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/attention/internal/db"
)

func fromRow(row db.Attention) (stored standing, err error) {
	stored.Audience, stored.profile = events.Audience{Principal: row.Principal, Scope: api.Scope(row.Scope), Node: row.Node}, row.Profile
	err = json.Unmarshal([]byte(row.Detail), &stored.AttentionItem)
	stored.ID, stored.Kind = row.Subject, api.AttentionKind(row.Kind)
	return stored, err
}

// isFor reports whether a caller may see an item: as it may see the item's work, or as one who approves any job's requests.
func (s standing) isFor(caller auth.Principal) bool {
	switch {
	case s.Node != "" && caller.RequireNode(s.Node) != nil:
		return false
	case s.Kind == api.AttentionApproval && s.Scope == api.ScopeJobsRead && caller.Has(api.ScopeJobsApprove) && caller.MayUse(s.profile):
		return true
	}
	return caller.Has(s.Scope) && (s.Principal == "" || caller.Sees(s.Principal))
}

// List returns a caller's items, newest first, and the place to go on from if there may be more.
func List(ctx context.Context, tx *store.Tx, caller auth.Principal, before int64, limit int) (items []api.AttentionItem, next int64, _ error) {
	params := db.ListParams{Before: cmp.Or(before, math.MaxInt64), MaxRows: int64(limit) + 1}
	if !caller.SeesAll() {
		params.Principal = caller.ID
	}
	rows, err := db.New(tx).List(ctx, params)
	if len(rows) > limit {
		rows, next = rows[:limit], rows[limit-1].Seq
	}
	for _, row := range rows {
		stored, err := fromRow(row)
		if err != nil {
			return nil, 0, err
		}
		if stored.isFor(caller) {
			items = append(items, stored.AttentionItem)
		}
	}
	return items, next, err
}

// Count counts a caller's items by kind.
func Count(ctx context.Context, tx *store.Tx, caller auth.Principal) (map[api.AttentionKind]int64, error) {
	rows, err := db.New(tx).Count(ctx)
	counts := map[api.AttentionKind]int64{}
	for _, row := range rows {
		group := standing{Audience: events.Audience{Principal: row.Principal, Scope: api.Scope(row.Scope), Node: row.Node}, profile: row.Profile}
		if group.Kind = api.AttentionKind(row.Kind); group.isFor(caller) {
			counts[group.Kind] += row.Items
		}
	}
	return counts, err
}

// Dismiss takes an item off the list until its subject needs a person for another reason. A name stands for its newest item.
func (t *Tracker) Dismiss(ctx context.Context, tx *store.Tx, caller auth.Principal, ref string) (api.AttentionItem, error) {
	rows, err := db.New(tx).Find(ctx, strings.TrimSpace(ref))
	if err != nil {
		return api.AttentionItem{}, err
	}
	for _, row := range rows {
		stored, err := fromRow(row)
		if err != nil {
			return api.AttentionItem{}, err
		}
		if !stored.isFor(caller) {
			continue
		}
		if err := db.New(tx).Dismiss(ctx, stored.ID); err != nil {
			return api.AttentionItem{}, err
		}
		entry := audit.Entry{Kind: "attention.dismiss", Actor: caller.ID, Detail: map[string]any{"subject": stored.ID, "kind": stored.Kind}}
		if _, err := audit.Append(ctx, tx, entry); err != nil {
			return api.AttentionItem{}, err
		}
		return stored.AttentionItem, t.publish(ctx, tx, api.EventAttentionCleared, stored)
	}
	return api.AttentionItem{}, api.Errorf(api.CodeNotFound, "nothing that waits for you is called %.80q; see the list with: firefly attention", ref)
}
