// Package profiles knows which profiles exist and what a model name means.
//
// A lookup takes no lock and sees one whole configuration: a reload replaces all
// of it at once or, if it fails, none of it.
package profiles

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// Registry holds the enabled profiles. It is safe for concurrent use.
type Registry struct {
	node    *nodes.Node
	ownURLs []string
	loading sync.Mutex
	current atomic.Pointer[catalog]
}

// catalog is the immutable result of one load.
type catalog struct {
	byName      map[string]*Profile
	sorted      []*Profile
	disabled    map[string]bool
	defaultName string
	aliases     map[string]string
	patterns    []aliasPattern
	substitute  bool
}

// NewRegistry returns a registry with no profiles, whose CLIs are on node. Those are never
// pointed at ownURLs, where Firefly itself listens.
func NewRegistry(node *nodes.Node, ownURLs ...string) *Registry {
	r := &Registry{node: node, ownURLs: ownURLs}
	r.current.Store(&catalog{})
	return r
}

// Load searches for the CLIs again and replaces the profiles: each CLI found is
// one, and cfg adjusts those or adds more. A profile that cfg names exists even
// if its CLI does not, and [Profile.Installation] then says what is missing.
func (r *Registry) Load(ctx context.Context, cfg config.Config) error {
	r.loading.Lock()
	defer r.loading.Unlock()
	found, err := r.node.Helper.FindCLIs(ctx)
	if err != nil {
		return fmt.Errorf("find the CLIs: %w", err)
	}
	r.current.Store(r.build(cfg, found))
	return nil
}

func (r *Registry) build(cfg config.Config, found nodeproto.Inventory) *catalog {
	settings := map[string]config.Profile{}
	for provider := range found.CLIs {
		settings[string(provider)] = config.DefaultProfile(provider)
	}
	maps.Copy(settings, cfg.Profiles)

	previous := r.current.Load()
	next := &catalog{
		byName: map[string]*Profile{}, disabled: map[string]bool{},
		aliases: cfg.Aliases, patterns: aliasPatterns(cfg.Aliases), substitute: cfg.SubstituteModels,
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if !settings[name].Enabled {
			next.disabled[name] = true
			continue
		}
		profile := previous.byName[name]
		if account := accountOf(name, settings); profile == nil || profile.Account != account || !reflect.DeepEqual(profile.Config, settings[name]) {
			profile = &Profile{Name: name, Config: settings[name], Account: account, Node: r.node, ownURLs: r.ownURLs}
		}
		next.byName[name] = profile
		next.sorted = append(next.sorted, profile)
	}
	next.defaultName = cfg.DefaultProfile
	if next.defaultName == "" {
		next.defaultName = likeliestDefault(next.sorted, found)
	}
	return next
}

// accountOf keeps the profiles that may be billed by API key apart from those that have
// only the subscription. A provider with one kind has one account, of its own name.
func accountOf(name string, all map[string]config.Profile) string {
	profile := all[name]
	if profile.Provider.Describe().OwnAccounts {
		return strings.TrimSuffix(string(profile.Provider)+"/"+name, "/"+string(profile.Provider))
	}
	for _, other := range all {
		if profile.AllowAPIBilling && other.Enabled && other.Provider == profile.Provider && !other.AllowAPIBilling {
			return string(profile.Provider) + "/api"
		}
	}
	return string(profile.Provider)
}

// Accounts returns those of some profiles, each once, in the order of their providers.
func Accounts(profiles []*Profile) []string {
	var accounts []string
	for _, provider := range config.AllProviders() {
		for _, profile := range profiles {
			if profile.Config.Provider == provider && !slices.Contains(accounts, profile.Account) {
				accounts = append(accounts, profile.Account)
			}
		}
	}
	return accounts
}

// likeliestDefault prefers a profile that can work, so that a CLI which is merely
// installed does not hide the one that the user is signed in to.
func likeliestDefault(profiles []*Profile, found nodeproto.Inventory) string {
	if len(profiles) == 0 {
		return ""
	}
	rank := func(p *Profile) []int {
		cli, installed := found.CLIs[p.Config.Provider]
		return []int{
			last(!installed && p.Config.Executable == ""),
			last(!p.Config.Provider.Can(api.CanServeModels)),
			last(!cli.HasLogin),
			last(p.Name != string(p.Config.Provider)),
			slices.Index(config.AllProviders(), p.Config.Provider),
		}
	}
	return slices.MinFunc(profiles, func(a, b *Profile) int { return slices.Compare(rank(a), rank(b)) }).Name
}

// last sorts what a condition holds for after what it does not.
func last(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// All returns the profiles in order of name. The caller must not change the slice.
func (r *Registry) All() []*Profile { return r.current.Load().sorted }

// Default names the profile for work that names none. It is empty if there are no profiles.
func (r *Registry) Default() string { return r.current.Load().defaultName }

// Get returns the named profile, or the default one for an empty name.
func (r *Registry) Get(name string) (*Profile, error) {
	c := r.current.Load()
	if name == "" {
		name = c.defaultName
	}
	if profile, ok := c.byName[name]; ok {
		return profile, nil
	}
	return nil, c.missing(name).WithParam("profile")
}

// missing explains why no profile has the name.
func (c *catalog) missing(name string) *api.Error {
	provider := config.Provider(name)
	switch {
	case c.disabled[name]:
		return api.Errorf(api.CodeNotFound,
			"the profile %q is turned off; set profiles.%s.enabled = true and run `firefly reload`", name, name)
	case config.IsProvider(name):
		return api.Errorf(api.CodeCLINotInstalled,
			"%s is not installed: no program named %q was found; run `%s` or set profiles.%s.executable, then run `firefly reload`",
			provider.Title(), name, provider.Describe().Install, name)
	case len(c.sorted) > 0:
		return api.Errorf(api.CodeNotFound, "there is no profile %q; the profiles are %s",
			name, strings.Join(slices.Sorted(maps.Keys(c.byName)), ", "))
	case len(c.disabled) > 0:
		return api.Errorf(api.CodeNotFound, "every profile is turned off; set enabled = true on one and run `firefly reload`")
	default:
		return api.Errorf(api.CodeCLINotInstalled, "neither Codex nor Claude Code is installed; %s", config.InstallAny())
	}
}
