package profiles

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// AccountModel is a model that a CLI lists for its account.
type AccountModel struct {
	// ID is the vendor's name, and ShortName any other that the CLI has, such as "sonnet".
	ID, ShortName string
	Default       bool
	// A model that is Hidden or MayCostCredits is used only if it is asked for by name.
	Hidden, MayCostCredits bool
	// ContextWindow is in tokens, and zero if unknown.
	ContextWindow int
}

func (m AccountModel) on(profile *Profile) Model {
	return Model{ID: m.ID, Profile: profile, Upstream: m.ID, LimitsLength: true, ContextWindow: m.ContextWindow}
}

// vendorOf returns the provider whose vendor has models with such a name, if any has.
func vendorOf(id string) config.Provider {
	for _, provider := range config.Providers() {
		if names := provider.Describe().ModelNames; names != nil && IsModelName(id) && names.MatchString(strings.ToLower(id)) {
			return provider
		}
	}
	return ""
}

// vendorWithin also knows a name behind a router's prefix, as in "anthropic/claude-x" or "us.anthropic.claude-x".
func vendorWithin(id string) config.Provider {
	for i := range min(len(id), maxQuotedName) {
		if i > 0 && !strings.ContainsAny(id[i-1:i], "/.:") {
			continue
		}
		if provider := vendorOf(id[i:]); provider != "" {
			return provider
		}
	}
	return ""
}

// choosable returns the profiles that Firefly may pick by itself, the likeliest first. None can cost money.
func (c *catalog) choosable(vendor config.Provider, allowed func(string) bool) []*Profile {
	profiles := slices.DeleteFunc(slices.Clone(c.sorted), func(p *Profile) bool {
		return p.Config.AllowAPIBilling || p.Config.AllowOverage || !allowed(p.Name) || p.CheckInference() != nil
	})
	rank := func(p *Profile) []int {
		return []int{last(p.Config.Provider != vendor), last(p.Name != c.defaultName), last(p.Name != string(p.Config.Provider))}
	}
	slices.SortStableFunc(profiles, func(a, b *Profile) int { return slices.Compare(rank(a), rank(b)) })
	return profiles
}

// resolveVendor finds the account's model of that name, or else the nearest.
func (c *catalog) resolveVendor(ctx context.Context, id string, chooser Chooser) (Model, error) {
	vendor := vendorOf(id)
	var absent error
	for _, profile := range c.choosable(vendor, chooser.Allowed) {
		if profile.Config.Provider != vendor && !c.substitute {
			break
		}
		models, err := chooser.Models(ctx, profile)
		// An outage would pass, and is no reason to answer with another vendor's model.
		if isAbsence(err) {
			absent = cmp.Or(absent, err)
			continue
		} else if err != nil {
			return Model{}, err
		}
		if model, ok := exactly(id, models); ok {
			return model.on(profile), nil
		}
		if model, ok := nearest(id, models, profile.Config.Model); ok && c.substitute {
			return model.on(profile), nil
		}
	}
	return Model{}, cmp.Or[error](absent, c.unservedModel(id, vendor, chooser.Allowed).WithParam("model"))
}

func isAbsence(err error) bool {
	return api.HasCode(err, api.CodeCLINotInstalled) || api.HasCode(err, api.CodeCLINotSignedIn) || api.HasCode(err, api.CodeCLINotSubscription)
}

func (c *catalog) unservedModel(id string, vendor config.Provider, allowed func(string) bool) *api.Error {
	isVendors := func(p *Profile) bool { return p.Config.Provider == vendor }
	cause := "Firefly picks no profile that allows API billing or overage, or that this token may not use"
	switch {
	case slices.ContainsFunc(c.choosable(vendor, allowed), isVendors):
		cause = "The account lacks it, and substitute_models is false"
	case !slices.ContainsFunc(c.sorted, isVendors) && !c.substitute:
		cause = c.missing(string(vendor)).Message
	}
	unknown := c.unknownModel(id, allowed)
	if len(c.sorted) > 0 {
		unknown.Message += ". " + cause
	}
	return unknown
}

// vendorModels lists the names that are served exactly. It asks the CLIs at the same time, as each may have to start.
func (c *catalog) vendorModels(ctx context.Context, chooser Chooser) (all []Model) {
	var profiles []*Profile
	for _, provider := range config.Providers() {
		if found := c.choosable(provider, chooser.Allowed); len(found) > 0 && found[0].Config.Provider == provider {
			profiles = append(profiles, found[0])
		}
	}
	lists := make([][]AccountModel, len(profiles))
	var asking sync.WaitGroup
	for i, profile := range profiles {
		asking.Go(func() {
			if models, err := chooser.Models(ctx, profile); err == nil { // a CLI that cannot be used has none
				lists[i] = models
			}
		})
	}
	asking.Wait()
	for i, profile := range profiles {
		for _, model := range lists[i] {
			_, aliased := c.target(model.ID)
			listed := slices.ContainsFunc(all, func(other Model) bool { return other.ID == model.ID })
			if !model.Hidden && !aliased && !listed && vendorOf(model.ID) == profile.Config.Provider {
				all = append(all, model.on(profile))
			}
		}
	}
	return all
}
