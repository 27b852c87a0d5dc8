package profiles

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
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
	// ID is "bridge/PROFILE", "bridge/PROFILE/MODEL", an alias, or the vendor's name of the model that answers.
	ID      string
	Profile *Profile
	// Upstream is what to ask the CLI for: the model in ID, or else the profile's.
	// Empty means the CLI's own default.
	Upstream string
	// LimitsLength says that a request's max_tokens is applied.
	LimitsLength bool
	// ContextWindow is in tokens, and zero if unknown.
	ContextWindow int
}

// Chooser is what choosing a model for one caller depends on.
type Chooser struct {
	// Allowed reports whether the caller may use a profile.
	Allowed func(profile string) bool
	// Models lists those of a profile's account, or says why the profile cannot be used.
	Models func(context.Context, *Profile) ([]AccountModel, error)
}

// Resolve says what a model name means. Firefly's own names and the aliases come before the
// vendors' names. It is the caller who refuses a forbidden profile that one of the former names.
func (r *Registry) Resolve(ctx context.Context, id string, chooser Chooser) (Model, error) {
	c := r.current.Load()
	if model, ok := c.resolve(id); ok {
		return model, nil
	}
	if _, aliased := c.target(id); !aliased && vendorOf(id) != "" {
		return c.resolveVendor(ctx, id, chooser)
	}
	return Model{}, c.unknownModel(id, chooser.Allowed).WithParam("model")
}

// Models lists each profile's own name, the model it is set to, the aliases and the accounts' models.
func (r *Registry) Models(ctx context.Context, chooser Chooser) []Model {
	c := r.current.Load()
	return append(c.models(chooser.Allowed), c.vendorModels(ctx, chooser)...)
}

// target returns what an alias makes of a name. Of the patterns that match, the longest wins.
func (c *catalog) target(id string) (target string, aliased bool) {
	if target, aliased = c.aliases[id]; aliased || strings.HasPrefix(id, modelPrefix) {
		return target, aliased
	}
	for _, pattern := range c.patterns {
		if pattern.MatchString(id) {
			return pattern.target, true
		}
	}
	return "", false
}

// aliasPattern is an alias in which "*" stands for any text.
type aliasPattern struct {
	*regexp.Regexp
	target string
}

func aliasPatterns(aliases map[string]string) (patterns []aliasPattern) {
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }
	for _, alias := range slices.SortedFunc(maps.Keys(aliases), longestFirst) {
		if strings.Contains(alias, "*") {
			expression := strings.ReplaceAll(regexp.QuoteMeta(alias), `\*`, ".*")
			patterns = append(patterns, aliasPattern{regexp.MustCompile("(?i)^" + expression + "$"), aliases[alias]})
		}
	}
	return patterns
}

// split returns the profile and the model that id names, after any alias.
func (c *catalog) split(id string) (profile, upstream string, ok bool) {
	if target, aliased := c.target(id); aliased {
		id = target
	}
	rest, ok := strings.CutPrefix(id, modelPrefix)
	profile, upstream, namesModel := strings.Cut(rest, "/")
	return profile, upstream, ok && profile != "" && (!namesModel || IsModelName(upstream))
}

// IsModelName keeps out what a CLI could take for a flag or for several words.
func IsModelName(name string) bool {
	return name != "" && len(name) <= maxQuotedName && name[0] != '-' &&
		!strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' })
}

func (c *catalog) resolve(id string) (Model, bool) {
	name, upstream, ok := c.split(id)
	profile := c.byName[name]
	if !ok || profile == nil || len(id) > 2*maxQuotedName {
		return Model{}, false
	}
	if upstream == "" {
		upstream = profile.Config.Model
	}
	// Programs have long sent max_tokens with these names, and had it ignored.
	established := c.aliases[id] != "" || strings.HasPrefix(id, modelPrefix)
	return Model{ID: id, Profile: profile, Upstream: upstream, LimitsLength: !established || profile.Config.MaxTokens == config.MaxTokensEnforce}, true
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
		if model, ok := c.resolve(id); ok && allowed(model.Profile.Name) && !strings.Contains(id, "*") {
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
	if i := slices.IndexFunc(models, func(model Model) bool { return model.Profile.Config.Provider == vendorWithin(id) }); i >= 0 {
		suggested = models[i].Profile.Name
	}
	choices := "Use one of " + strings.Join(ids, ", ") + ", or bridge/PROFILE/MODEL"
	if name, _, ok := c.split(id); ok && (c.disabled[name] || config.IsProvider(name)) {
		return api.Errorf(api.CodeModelNotFound, "the model %s does not exist: %s. %s", shown, c.missing(name), choices)
	}
	return api.Errorf(api.CodeModelNotFound,
		"the model %s does not exist. %s. To serve this name, add the line `%s = \"%s\"` under [aliases] in config.toml and run `firefly reload`",
		shown, choices, shown, modelPrefix+suggested)
}
