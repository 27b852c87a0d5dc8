package profiles

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

const modelPrefix = "bridge/"

// maxQuotedName bounds how much of an unknown name is repeated in the error.
const maxQuotedName = 200

// Model is a name that callers may ask for, and what it means.
type Model struct {
	// ID is "bridge/PROFILE", "bridge/PROFILE/MODEL" or an alias.
	ID      string
	Profile *Profile
	// Upstream is what to ask the CLI for: the model in ID, or else the profile's.
	// Empty means the CLI's own default.
	Upstream string
}

// Resolve says what a model name means. An unknown name is never given a
// substitute: the error lists the names that allowed accepts. A nil allowed
// accepts every profile, and it is the caller who refuses a forbidden one.
func (r *Registry) Resolve(id string, allowed func(profile string) bool) (Model, error) {
	c := r.current.Load()
	if model, ok := c.resolve(id); ok {
		return model, nil
	}
	return Model{}, c.unknownModel(id, allowed).WithParam("model")
}

// Models lists each profile's own name, the model it is set to, and the aliases,
// for the profiles that allowed accepts. A nil allowed accepts all.
func (r *Registry) Models(allowed func(profile string) bool) []Model {
	return r.current.Load().models(allowed)
}

// split returns the profile and the model that id names, after any alias.
func (c *catalog) split(id string) (profile, upstream string, ok bool) {
	if target, isAlias := c.aliases[id]; isAlias {
		id = target
	}
	rest, ok := strings.CutPrefix(id, modelPrefix)
	profile, upstream, namesModel := strings.Cut(rest, "/")
	return profile, upstream, ok && profile != "" && (!namesModel || plausibleModel(upstream))
}

// plausibleModel keeps out what a CLI could take for a flag or for several words.
func plausibleModel(name string) bool {
	return name != "" && len(name) <= maxQuotedName && name[0] != '-' &&
		!strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' })
}

func (c *catalog) resolve(id string) (Model, bool) {
	name, upstream, ok := c.split(id)
	profile := c.byName[name]
	if !ok || profile == nil {
		return Model{}, false
	}
	if upstream == "" {
		upstream = profile.Config.Model
	}
	return Model{ID: id, Profile: profile, Upstream: upstream}, true
}

func (c *catalog) models(allowed func(string) bool) []Model {
	var ids []string
	for _, p := range c.sorted {
		ids = append(ids, modelPrefix+p.Name)
		if p.Config.Model != "" {
			ids = append(ids, modelPrefix+p.Name+"/"+p.Config.Model)
		}
	}
	var models []Model
	for _, id := range append(ids, slices.Sorted(maps.Keys(c.aliases))...) {
		if model, ok := c.resolve(id); ok && (allowed == nil || allowed(model.Profile.Name)) {
			models = append(models, model)
		}
	}
	return models
}

func (c *catalog) unknownModel(id string, allowed func(string) bool) *api.Error {
	if len(c.sorted) == 0 {
		return c.missing("")
	}
	shown := fmt.Sprintf("%.*q", maxQuotedName, id)
	models := c.models(allowed)
	if len(models) == 0 {
		return api.Errorf(api.CodeModelNotFound, "the model %s does not exist, and this token may use none of the profiles", shown)
	}
	ids, suggested := make([]string, len(models)), models[0].Profile.Name
	for i, model := range models {
		ids[i] = model.ID
		if model.Profile.Name == c.defaultName {
			suggested = c.defaultName
		}
	}
	choices := "Use one of " + strings.Join(ids, ", ") + ", or bridge/PROFILE/MODEL"
	if name, _, ok := c.split(id); ok && (c.disabled[name] || config.IsProvider(name)) {
		return api.Errorf(api.CodeModelNotFound, "the model %s does not exist: %s. %s", shown, c.missing(name), choices)
	}
	return api.Errorf(api.CodeModelNotFound,
		"the model %s does not exist. %s. To serve this name, add the line `%s = \"%s\"` under [aliases] in config.toml and run `firefly reload`",
		shown, choices, shown, modelPrefix+suggested)
}
