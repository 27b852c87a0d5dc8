package config

import (
	"maps"
	"slices"
	"strings"
)

func (c *checker) jobFallback(cfg *Config, name string) {
	profile, key := cfg.Profiles[name], profileKey(name).Key("job_fallback")
	c.each(key, profile.JobFallback, c.filled)
	for _, other := range profile.JobFallback {
		next := c.enabledProfile(key, cfg, other)
		if other == name || next.Provider == profile.Provider && !next.Provider.Describe().OwnAccounts {
			c.fail(key, "%q shares this profile's quota; name a profile of another provider", other)
		} else if wider := next.allowsBeyond(profile); len(wider) > 0 {
			c.warn(key, "a job that is handed over to %s gains what %s does not allow: %s", other, name, strings.Join(wider, ", "))
		}
	}
}

// runsCommands reports whether the profile's agents may run commands, and whether outside a sandbox.
func (p Profile) runsCommands() (runs, unsandboxed bool) {
	free := p.Bypass || p.Sandbox == "" && slices.ContainsFunc(p.Tools, func(tool string) bool { return strings.HasPrefix(tool, "Bash") })
	return free || p.Sandbox != "" || p.IsEnclosed() && slices.Contains(p.Tools, ToolExecute), free
}

// hasNetwork counts an enclosed CLI's tools, which share the network that the CLI needs.
func (p Profile) hasNetwork() bool {
	return p.Network || p.IsEnclosed() && (slices.Contains(p.Tools, ToolExecute) || slices.Contains(p.Tools, ToolFetch))
}

// allowsBeyond names what a profile's jobs may do that another's may not.
func (p Profile) allowsBeyond(other Profile) (wider []string) {
	runs, free := p.runsCommands()
	otherRuns, otherFree := other.runsCommands()
	hasMore := func(own, others []string) bool {
		return slices.ContainsFunc(own, func(item string) bool { return !slices.Contains(others, item) })
	}
	for _, permission := range []struct {
		name  string
		wider bool
	}{
		{"no permission checks", p.Bypass && !other.Bypass},
		{"running commands", runs && !otherRuns},
		{"commands outside a sandbox", free && otherRuns && !otherFree},
		{"changing files", other.Sandbox == SandboxReadOnly && p.Sandbox != SandboxReadOnly && !other.Bypass},
		{"the network", p.hasNetwork() && !other.hasNetwork() && !otherFree},
		{"more writable folders", hasMore(p.Writable, other.Writable) && !otherFree},
		{"more MCP servers", hasMore(slices.Collect(maps.Keys(p.MCPServers)), slices.Collect(maps.Keys(other.MCPServers)))},
		{"more of your own setup", hasMore(p.Inherit, other.Inherit)},
		{"checks that are not confined", other.ConfineChecks && !p.ConfineChecks},
		{"paid usage", p.AllowAPIBilling && !other.AllowAPIBilling || p.AllowOverage && !other.AllowOverage},
	} {
		if permission.wider {
			wider = append(wider, permission.name)
		}
	}
	return wider
}
