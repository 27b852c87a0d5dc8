package ops

import (
	"context"
	"os"
	"slices"
	"sync"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/attention"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/scheduler"
	"github.com/firefly-bridge/firefly/pkg/internal/buildinfo"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

func (o *Ops) serviceOperations() []Operation {
	readers := scopes(api.ScopeJobsRead, api.ScopeWorkflowsRead, api.ScopeAgentsRead, api.ScopeMetrics)
	owner := scopes(api.ScopeOwner)
	return []Operation{
		define(Operation{
			Name: "status", Route: "GET /status", Scopes: readers, Effect: Reads, Tool: true,
			Summary: "Show each profile's readiness, each provider's quota, and the queue",
		}, o.status),
		define(Operation{
			Name: "reload", Route: "POST /reload", Scopes: owner, Effect: Sets,
			Summary: "Read the config and find the CLIs again, keeping running work",
		}, o.reload),
		define(Operation{
			Name: "database_check", Route: "POST /database/check", Scopes: owner, Effect: Reads,
			Summary: "Read the whole database in search of damage",
		}, func(ctx context.Context, _ none) (api.DatabaseReport, error) { return o.deps.Store.Check(ctx) }),
		define(Operation{
			Name: "scheduler_get", Route: "GET /scheduler", Scopes: readers, Effect: Reads, Tool: true,
			Summary: "Show whether the scheduler is paused",
		}, func(ctx context.Context, _ none) (api.Scheduler, error) {
			return store.Get(ctx, o.deps.Store, scheduler.State)
		}),
		define(Operation{
			Name: "scheduler_pause", Route: "POST /scheduler/pause", Scopes: owner, Effect: Sets, Tool: true,
			Summary: "Start no more jobs; those that run carry on",
		}, o.setScheduler(api.Scheduler{Paused: true})),
		define(Operation{
			Name: "scheduler_resume", Route: "POST /scheduler/resume", Scopes: owner, Effect: Sets, Tool: true,
			Summary: "Start jobs again, and try any provider that was held back",
		}, o.setScheduler(api.Scheduler{})),
	}
}

func (o *Ops) status(ctx context.Context, _ none) (api.Status, error) {
	caller := auth.Caller(ctx)
	usable := slices.DeleteFunc(slices.Clone(o.deps.Profiles.All()), func(p *profiles.Profile) bool { return !caller.MayUse(p.Name) })
	status := api.Status{
		Version:        buildinfo.Version,
		PID:            os.Getpid(),
		StartedAt:      o.startedAt,
		URLs:           append([]string{}, o.deps.URLs...),
		DefaultProfile: o.deps.Profiles.Default(),
		Profiles:       make([]api.ProfileStatus, len(usable)),
		Providers:      []api.ProviderStatus{},
		Jobs:           map[api.JobState]int64{},
	}
	o.probe(ctx, usable, &status)
	if len(o.deps.Fleet.List()) > 1 && slices.ContainsFunc(nodeReaders(), func(scope api.Scope) bool { return caller.Has(scope) }) {
		var err error
		if status.Nodes, err = o.surveyNodes(ctx); err != nil {
			return status, err
		}
	}
	err := o.deps.Store.Read(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := o.describeAccounts(ctx, tx, usable, &status); err != nil {
			return err
		}
		counts, err := jobs.Counts(ctx, tx)
		if err != nil {
			return err
		}
		for _, count := range counts {
			if caller.Sees(count.Principal) {
				status.Jobs[count.State] += count.Jobs
			}
		}
		if status.Attention, err = attention.Count(ctx, tx, caller); err != nil {
			return err
		}
		if status.Scheduler, err = scheduler.State(ctx, tx); err != nil || !caller.IsOwner() {
			return err
		}
		stranded, err := o.deps.Scheduler.Stranded(ctx, tx)
		status.Warnings = slices.Concat(o.deps.Settings().Warnings, stranded)
		return err
	})
	return status, err
}

// describeAccounts adds each account's gates and usage windows, and the reserves of its profiles.
func (o *Ops) describeAccounts(ctx context.Context, tx *store.Tx, usable []*profiles.Profile, status *api.Status) error {
	for _, account := range profiles.Accounts(usable) {
		gate, err := o.deps.Gates.Status(ctx, tx, account)
		if err != nil {
			return err
		}
		status.Providers = append(status.Providers, gate)
		for i, profile := range usable {
			if profile.Account == account {
				o.describeReserve(&status.Profiles[i], profile, gate, tx.Now)
			}
		}
	}
	return nil
}

// probe finds out whether each profile is ready. What is known of one may be from before
// a part that all work needs got stuck, so those are asked as well.
func (o *Ops) probe(ctx context.Context, usable []*profiles.Profile, status *api.Status) {
	var probes sync.WaitGroup
	for i, profile := range usable {
		probes.Go(func() { status.Profiles[i] = o.deps.Backends.Status(ctx, profile) })
	}
	var spawner, helper error
	local := o.deps.Fleet.Local()
	probes.Go(func() { spawner = local.Spawner.CheckPulse(ctx) })
	probes.Go(func() { helper = local.Helper.CheckPulse(ctx) })
	probes.Wait()
	status.Stuck = map[string]string{}
	for part, err := range map[transport.Service]error{transport.Spawner: spawner, transport.Node: helper} {
		if err == nil {
			continue
		}
		status.Stuck[string(part)] = err.Error()
		for i := range status.Profiles {
			status.Profiles[i].Ready, status.Profiles[i].Error = false, api.AsError(err)
		}
	}
}

func (o *Ops) reload(ctx context.Context, _ none) (api.Status, error) {
	if err := o.deps.Reload(ctx); err != nil {
		return api.Status{}, err
	}
	return o.status(ctx, none{})
}

func (o *Ops) setScheduler(state api.Scheduler) func(context.Context, none) (api.Scheduler, error) {
	return func(ctx context.Context, _ none) (api.Scheduler, error) {
		actor := auth.Caller(ctx).ID
		return state, o.deps.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
			if err := o.deps.Scheduler.SetState(ctx, tx, state, actor); err != nil || state.Paused {
				return err
			}
			return o.deps.Gates.Open(ctx, tx, gates.Scope{})
		})
	}
}
