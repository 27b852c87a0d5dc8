package ops

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/profiles"
)

// Models lists the model names that the caller may use.
func (o *Ops) Models(ctx context.Context) ([]string, error) {
	caller := auth.Caller(ctx)
	if err := caller.Require(api.ScopeInfer, api.ScopeJobsSubmit); err != nil {
		return nil, err
	}
	var names []string
	for _, model := range o.deps.Profiles.Models(caller.MayUse) {
		names = append(names, model.ID)
	}
	return names, nil
}

// CheckModel refuses a model name that the caller cannot use.
func (o *Ops) CheckModel(ctx context.Context, name string) error {
	_, err := o.resolveModel(auth.Caller(ctx), name)
	return err
}

func (o *Ops) resolveModel(caller auth.Principal, name string) (profiles.Model, error) {
	if err := caller.Require(api.ScopeInfer, api.ScopeJobsSubmit); err != nil {
		return profiles.Model{}, err
	}
	model, err := o.deps.Profiles.Resolve(name, caller.MayUse)
	if err != nil {
		return profiles.Model{}, err
	}
	return model, caller.RequireProfile(model.Profile.Name)
}
