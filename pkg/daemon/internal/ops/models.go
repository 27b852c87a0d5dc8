package ops

import (
	"context"
	"fmt"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
)

// Model is a name that a caller may ask for.
type Model struct {
	ID string
	// ContextWindow is in tokens, and zero if unknown.
	ContextWindow int
}

// Models lists the model names that the caller may use.
func (o *Ops) Models(ctx context.Context) ([]Model, error) {
	caller := auth.Caller(ctx)
	if err := caller.Require(api.ScopeInfer, api.ScopeJobsSubmit); err != nil {
		return nil, err
	}
	var all []Model
	for _, model := range o.deps.Profiles.Models(ctx, o.chooser(caller)) {
		all = append(all, Model{model.ID, model.ContextWindow})
	}
	return all, nil
}

// Model describes what would answer to a name, and refuses one that the caller cannot use.
func (o *Ops) Model(ctx context.Context, name string) (Model, error) {
	model, err := o.resolveModel(ctx, name)
	return Model{model.ID, model.ContextWindow}, err
}

func (o *Ops) resolveModel(ctx context.Context, name string) (profiles.Model, error) {
	caller := auth.Caller(ctx)
	if err := caller.Require(api.ScopeInfer, api.ScopeJobsSubmit); err != nil {
		return profiles.Model{}, err
	}
	model, err := o.deps.Profiles.Resolve(ctx, name, o.chooser(caller))
	if err != nil {
		return profiles.Model{}, err
	}
	return model, caller.RequireProfile(model.Profile.Name)
}

func (o *Ops) chooser(caller auth.Principal) profiles.Chooser {
	return profiles.Chooser{Allowed: caller.MayUse, Models: o.accountModels}
}

// accountModels also marks those that an answer has shown to be billed to credits.
func (o *Ops) accountModels(ctx context.Context, profile *profiles.Profile) ([]profiles.AccountModel, error) {
	models, err := o.deps.Backends.Models(ctx, profile)
	if err != nil {
		return nil, err
	}
	holding, err := store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) ([]gates.Gate, error) { return gates.Holding(ctx, tx, profile) })
	models = slices.Clone(models)
	for i, model := range models {
		models[i].MayCostCredits = model.MayCostCredits || slices.ContainsFunc(holding, func(gate gates.Gate) bool {
			named := gate.Model == model.ID || gate.Model == model.ShortName || gate.Model == gates.DefaultModel && model.Default
			return gate.Reason == api.PauseOverage && gate.Model != "" && named
		})
	}
	return models, err
}

// checkPDF refuses a PDF that the profile's CLI would drop, and names a profile that takes one.
func (o *Ops) checkPDF(caller auth.Principal, profile *profiles.Profile, execution api.Execution) error {
	cli, advice := profile.Config.Provider.Describe(), "send its text instead"
	switch {
	case jobs.KindOf(execution).HasEffects:
		return api.Errorf(api.CodeUnsupportedParameter, "%s work takes no PDF; put the file in its workspace and name it, or use inference", execution).WithParam("messages")
	case cli.ReadsPDF:
		return nil
	}
	for _, other := range slices.Backward(o.deps.Profiles.All()) {
		if other.Config.Provider.Describe().ReadsPDF && caller.MayUse(other.Name) {
			advice = fmt.Sprintf("use the model bridge/%s, which can, or send its text instead", other.Name)
		}
	}
	return api.Errorf(api.CodeUnsupportedParameter, "%s cannot pass a PDF to its model; %s", cli.Title, advice).WithParam("messages")
}
