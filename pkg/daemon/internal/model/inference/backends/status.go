package backends

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/pool"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/worker"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// Status says whether a profile can take inference, and spends no quota. The first
// call for a program and sign-in starts a worker, which takes up to a second and stays warm.
func (s *Set) Status(ctx context.Context, profile *profiles.Profile) api.ProfileStatus {
	installation, report, err := s.check(ctx, profile)
	status := api.ProfileStatus{
		Name:       profile.Name,
		Provider:   string(profile.Config.Provider),
		Account:    profile.Account,
		Executable: installation.Executable,
		Version:    installation.Version,
		Model:      cmp.Or(profile.Config.Model, report.DefaultModel),
		Mode:       profile.Config.Mode,
		Billing:    report.Billing,
		Ready:      err == nil,
		Lacks:      profile.Config.Provider.Describe().Lacks,
		Warnings:   slices.Concat(installation.Warnings, report.Warnings),
	}
	if profile.CheckInference() != nil {
		status.Mode = ""
	}
	if err != nil {
		status.Error = api.AsError(err)
		return status
	}
	status.SetupFaults = profile.CheckSetup(ctx)
	if status.AgentError = profile.CheckSandbox(ctx); !report.Native && status.Mode != "" {
		status.Mode = config.ModeEnvelope
	}
	return status
}

// check has only the installation to go by for a CLI that serves no inference.
func (s *Set) check(ctx context.Context, profile *profiles.Profile) (_ nodeproto.Installation, report worker.Report, _ error) {
	if profile.CheckInference() != nil {
		installation, err := profile.Installation(ctx)
		if err != nil {
			return installation, report, err
		} else if installation.SignInError != nil {
			return installation, report, installation.SignInError
		}
		report.Billing = installation.Billing
		report.DefaultModel, err = profile.AgentModel("", installation)
		return installation, report, err
	}
	p, installation, err := s.pool(ctx, profile)
	if err == nil {
		report, err = p.Check(ctx)
	}
	return installation, report, err
}

// Models returns the models that a profile's CLI lists, at the cost of [Set.Status].
func (s *Set) Models(ctx context.Context, profile *profiles.Profile) ([]profiles.AccountModel, error) {
	_, report, err := s.check(ctx, profile)
	return report.Models, err
}

// tally is one profile's counts, which outlast its generations.
type tally struct {
	turns  pool.Counters
	census worker.Census
}

// Stats are one profile's figures since the daemon started.
type Stats struct {
	Profile string
	// Continued turns ran in place, Warm ones found a worker ready, and Cold ones waited for one.
	Continued, Warm, Cold uint64
	worker.Count
}

// Stats returns the figures of each profile that has been used, in order of name. It does no I/O.
func (s *Set) Stats() []Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := make([]Stats, 0, len(s.tallies))
	for _, name := range slices.Sorted(maps.Keys(s.tallies)) {
		counts := s.tallies[name]
		all = append(all, Stats{
			Profile:   name,
			Continued: counts.turns.Continued.Load(),
			Warm:      counts.turns.Warm.Load(),
			Cold:      counts.turns.Cold.Load(),
			Count:     counts.census.Count(),
		})
	}
	return all
}
