package config

import (
	"cmp"
	"maps"
	"net"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/internal/document"
)

// checker tidies decoded values in place, and keeps the first fault that it finds.
type checker struct {
	doc      *document.Document
	err      error
	warnings []string
}

func (c *checker) fail(key document.Path, format string, args ...any) {
	if c.err == nil {
		c.err = c.doc.Errorf(key, format, args...)
	}
}

func (c *checker) config(cfg *Config) {
	c.each("listen", cfg.Listen, c.address)
	c.each("allowed_hosts", cfg.AllowedHosts, c.host)
	c.each("allowed_origins", cfg.AllowedOrigins, c.origin)
	c.retention(&cfg.Retention)
	for _, name := range slices.Sorted(maps.Keys(cfg.Profiles)) {
		profile := cfg.Profiles[name]
		c.profile(name, &profile)
		cfg.Profiles[name] = profile
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Profiles)) {
		c.fallback(cfg, name)
		c.jobFallback(cfg, name)
	}
	if cfg.DefaultProfile = strings.TrimSpace(cfg.DefaultProfile); cfg.DefaultProfile != "" {
		c.enabledProfile("default_profile", cfg, cfg.DefaultProfile)
	}
	cfg.EmbeddingsURL = c.embeddings(strings.TrimSpace(cfg.EmbeddingsURL))
	c.nodes(cfg.Nodes)
	c.aliases(cfg)
	c.limits(cfg.Limits)
	c.receivers(cfg.Notify)
	cfg.Warnings = c.warnings
}

// each replaces every item of a list with what check makes of it.
func (c *checker) each(key document.Path, items []string, check func(document.Path, string) string) {
	for i, item := range items {
		items[i] = check(key.Index(i), strings.TrimSpace(item))
	}
}

func (c *checker) address(key document.Path, address string) string {
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		c.fail(key, `%q is not a host and a port; write one such as "127.0.0.1:8766" or "[::1]:8766"`, address)
	}
	return address
}

func (c *checker) host(key document.Path, host string) string {
	if net.ParseIP(host) == nil {
		parsed, err := url.Parse("//" + host)
		if err != nil || host == "" || parsed.Host != host || parsed.Port() != "" || strings.Contains(host, "*") {
			c.fail(key, `%q is not a host name; write one such as "host.docker.internal", with no scheme, port or wildcard`, host)
		}
	}
	return strings.ToLower(host)
}

// origin gives the form in which a browser sends it.
func (c *checker) origin(key document.Path, origin string) string {
	plain := strings.ToLower(strings.TrimSuffix(origin, "/"))
	parsed, err := url.Parse(plain)
	if err != nil || parsed.Host == "" || parsed.Scheme+"://"+parsed.Host != plain || strings.Contains(plain, "*") {
		c.fail(key, `%q is not an origin; write one such as "http://localhost:5173", with no path or wildcard`, origin)
		return plain
	}
	if port, ok := map[string]string{"http": ":80", "https": ":443"}[parsed.Scheme]; ok {
		return strings.TrimSuffix(plain, port)
	}
	return plain
}

// httpURL returns nil for anything but an http:// or https:// address with a host.
func httpURL(address string) *url.URL {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil
	}
	return parsed
}

// embeddings takes a server's address, its base URL or the route itself, and returns the route.
func (c *checker) embeddings(address string) string {
	parsed := httpURL(address)
	switch {
	case address == "":
		return ""
	case parsed == nil:
		c.fail("embeddings_url", `this is not an HTTP address; write one such as "http://127.0.0.1:11434/v1"`)
		return ""
	}
	parsed.Path = strings.TrimSuffix(cmp.Or(strings.TrimRight(parsed.Path, "/"), "/v1"), "/embeddings") + "/embeddings"
	return parsed.String()
}

func (c *checker) fallback(cfg *Config, name string) {
	profile, key := cfg.Profiles[name], profileKey(name).Key("fallback")
	if profile.Fallback == "" {
		return
	}
	if c.enabledProfile(key, cfg, profile.Fallback).Provider == profile.Provider {
		c.fail(key, "%q shares this profile's quota; name a profile of the other provider", profile.Fallback)
	}
}

func (c *checker) nodes(nodes map[string]Node) {
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		table := document.Path("nodes").Key(name)
		if !NodeName.MatchString(name) {
			c.fail(table, "a node's name is up to 32 lower-case letters, digits, hyphens and underscores; see `firefly node list`")
		}
		c.atLeast(table.Key("slots"), int64(nodes[name].Slots), 1)
	}
}

func (c *checker) aliases(cfg *Config) {
	given := cfg.Aliases
	if given == nil {
		return
	}
	cfg.Aliases = make(map[string]string, len(given))
	for _, written := range slices.Sorted(maps.Keys(given)) {
		key := document.Path("aliases").Key(written)
		alias, target := strings.TrimSpace(written), strings.TrimSpace(given[written])
		if alias == "" || strings.HasPrefix(alias, "bridge/") {
			c.fail(key, `an alias is a model name that does not start with "bridge/"`)
		}
		if _, repeated := cfg.Aliases[alias]; repeated {
			c.fail(key, "this alias is set twice; keep one")
		}
		rest, prefixed := strings.CutPrefix(target, "bridge/")
		name, model, hasModel := strings.Cut(rest, "/")
		if !prefixed || hasModel && model == "" {
			c.fail(key, `%q is not a model of Firefly's; write "bridge/PROFILE" or "bridge/PROFILE/MODEL"`, target)
		}
		c.enabledProfile(key, cfg, name)
		cfg.Aliases[alias] = target
	}
}

// enabledProfile returns the profile that key refers to.
func (c *checker) enabledProfile(key document.Path, cfg *Config, name string) Profile {
	known := map[string]Profile{}
	for _, provider := range Providers() {
		known[string(provider)] = DefaultProfile(provider)
	}
	maps.Copy(known, cfg.Profiles)
	profile, ok := known[name]
	if !ok {
		c.fail(key, "there is no profile %q; the profiles are %s", name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	} else if !profile.Enabled {
		c.fail(key, "the profile %q is disabled; name another, or set %s = true", name, profileKey(name).Key("enabled"))
	}
	return profile
}

func (c *checker) limits(limits Limits) {
	defaults := reflect.ValueOf(Default().Limits)
	for field, value := range reflect.ValueOf(limits).Fields() {
		name := field.Tag.Get("toml")
		key := document.Path("limits").Key(name)
		if usual, ok := reflect.TypeAssert[Size](defaults.FieldByIndex(field.Index)); ok {
			c.size(Size(value.Int()), usual, "limits", name)
		}
		if key == "limits.auto_resumes" {
			c.atLeast(key, value.Int(), 0)
		} else if value.Int() <= 0 {
			c.fail(key, "must be more than 0")
		}
	}
}

func (c *checker) atLeast(key document.Path, value, least int64) {
	if value < least {
		c.fail(key, "must be at least %d", least)
	}
}

func (c *checker) oneOf(key document.Path, value string, choices ...string) string {
	if !slices.Contains(choices, keyword(value)) {
		c.fail(key, `%q is not a choice; write "%s"`, value, strings.Join(choices, `" or "`))
	}
	return keyword(value)
}

func keyword(value string) string { return strings.ToLower(strings.TrimSpace(value)) }
