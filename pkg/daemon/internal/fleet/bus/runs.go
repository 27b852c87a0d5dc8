package bus

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/ids"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/bus/internal/db"
)

const runKind = "run"

// Run is a run as it is stored. [ViewRun] gives its public form.
type Run struct {
	ID, Name  string
	State     api.BusRunState
	CreatedAt time.Time

	importedMembers string
}

func runOf(row db.BusRun) Run {
	return Run{ID: row.ID, Name: row.Name, State: api.BusRunState(row.State), CreatedAt: store.Time(row.CreatedAt), importedMembers: row.ImportedMembers}
}

// GetRun returns the run with exactly this ID, which must exist.
func GetRun(ctx context.Context, tx *store.Tx, id string) (Run, error) {
	row, err := db.New(tx).GetRun(ctx, id)
	return runOf(row), err
}

// FindRun returns the run with the given ID, name or unique ID prefix. Archiving frees a name.
func FindRun(ctx context.Context, tx *store.Tx, ref string) (Run, error) {
	ref = ids.Plain(ref)
	low, high := ids.PrefixRange(runKind, ref)
	rows, err := db.New(tx).FindRunsInRange(ctx, db.FindRunsInRangeParams{Low: low, High: high})
	if err != nil {
		return Run{}, err
	}
	named, err := db.New(tx).FindRunsByName(ctx, ref)
	if err != nil {
		return Run{}, err
	}
	if whole := len(rows) == 1 && rows[0].ID == ref; !whole && len(named) > 0 {
		if rows = named; runOf(named[0]).State != api.BusRunArchived {
			rows = named[:1]
		}
	}
	row, err := ids.Only(rows, func(row db.BusRun) string { return row.ID }, ref, "runs",
		api.Errorf(api.CodeNotFound, "there is no run %.120q; see them with `firefly bus run list`, or make it with `firefly bus run create`", ref).WithParam("run"))
	return runOf(row), err
}

// ListRuns returns runs, newest first, and the place to go on from if there are more.
func ListRuns(ctx context.Context, tx *store.Tx, viewer auth.Principal, before int64, limit int) (page []api.BusRun, next int64, err error) {
	rows, err := db.New(tx).ListRuns(ctx, db.ListRunsParams{Before: cmp.Or(before, math.MaxInt64), MaxRows: int64(limit) + 1})
	if err != nil {
		return nil, 0, err
	}
	if len(rows) > limit {
		rows, next = rows[:limit], rows[limit-1].Seq
	}
	page = make([]api.BusRun, len(rows))
	for i, row := range rows {
		if page[i], err = ViewRun(ctx, tx, viewer, runOf(row)); err != nil {
			return nil, 0, err
		}
	}
	return page, next, nil
}

// ViewRun is the run's public form, with the members on the nodes that the viewer may use.
func ViewRun(ctx context.Context, tx *store.Tx, viewer auth.Principal, run Run) (view api.BusRun, err error) {
	view = api.BusRun{ID: run.ID, Name: run.Name, State: run.State, Imported: run.importedMembers != "", CreatedAt: run.CreatedAt}
	if view.Members, err = run.members(ctx, tx); err != nil {
		return view, err
	}
	view.Members = slices.DeleteFunc(view.Members, func(member api.BusMember) bool { return viewer.RequireNode(member.Node) != nil })
	if view.Messages, err = db.New(tx).CountMessages(ctx, run.ID); err != nil {
		return view, err
	}
	view.Unread, err = countInState(ctx, tx, run.ID, api.DeliveryQueued)
	return view, err
}

func (r Run) members(ctx context.Context, tx *store.Tx) ([]api.BusMember, error) {
	members := []api.BusMember{}
	if r.importedMembers != "" {
		err := json.Unmarshal([]byte(r.importedMembers), &members)
		return members, err
	}
	rows, err := db.New(tx).ListMembers(ctx, r.ID)
	for _, row := range rows {
		members = append(members, memberOf(row))
	}
	return members, err
}

// RequireNodes refuses a caller who may not use the node of each of the run's members.
func RequireNodes(ctx context.Context, tx *store.Tx, caller auth.Principal, run Run) error {
	members, err := run.members(ctx, tx)
	for _, member := range members {
		err = cmp.Or(err, caller.RequireNode(member.Node))
	}
	return err
}

func checkRunName(name string) error {
	if name == "" || len(name) > 400 || strings.ContainsFunc(name, unicode.IsControl) {
		return api.Errorf(api.CodeInvalidRequest, "a run needs a name of one short line").WithParam("name")
	}
	return nil
}

// CreateRun opens a run.
func (b *Bus) CreateRun(ctx context.Context, tx *store.Tx, name, actor string) (Run, error) {
	run := Run{ID: ids.New(runKind), Name: ids.Plain(name), State: api.BusRunOpen, CreatedAt: tx.Now}
	if err := checkRunName(run.Name); err != nil {
		return Run{}, err
	}
	named, err := db.New(tx).FindRunsByName(ctx, run.Name)
	if err != nil {
		return Run{}, err
	}
	if len(named) > 0 && runOf(named[0]).State != api.BusRunArchived {
		return Run{}, api.Errorf(api.CodeNameTaken, "the run %s is called %q; choose another name, or archive that one", named[0].ID, run.Name).WithParam("name")
	}
	return run, b.insertRun(ctx, tx, run, "bus.create", actor)
}

func (b *Bus) insertRun(ctx context.Context, tx *store.Tx, run Run, kind, actor string) error {
	err := db.New(tx).InsertRun(ctx, db.InsertRunParams{
		ID: run.ID, Name: run.Name, State: string(run.State), ImportedMembers: run.importedMembers, CreatedAt: store.Stamp(run.CreatedAt),
	})
	if err != nil {
		return err
	}
	return b.record(ctx, tx, audit.Entry{Kind: kind, Actor: actor}, run.change())
}

func (r Run) change() change {
	return change{event: api.EventBusRun, run: r.ID, BusChange: api.BusChange{State: string(r.State)}}
}

// CloseRun ends a run's launches and sends. Its agents go on, and what was accepted is still delivered.
func (b *Bus) CloseRun(ctx context.Context, tx *store.Tx, run Run, actor string) (Run, error) {
	if run.State != api.BusRunOpen {
		return run, nil
	}
	return b.setRunState(ctx, tx, run, api.BusRunClosed, actor)
}

func (b *Bus) setRunState(ctx context.Context, tx *store.Tx, run Run, state api.BusRunState, actor string) (Run, error) {
	run.State = state
	if err := db.New(tx).SetRunState(ctx, db.SetRunStateParams{ID: run.ID, State: string(state)}); err != nil {
		return Run{}, err
	}
	return run, b.record(ctx, tx, audit.Entry{Kind: "bus." + string(state), Actor: actor}, run.change())
}

func (r Run) requireOpen() error {
	if r.State == api.BusRunOpen {
		return nil
	}
	return api.Errorf(api.CodeRunClosed, "the run %q is %s, and takes no more agents or messages; make another with: firefly bus run create NAME", r.Name, r.State)
}
