package profiles

import (
	"context"
	"maps"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// InheritOn asks a node for the profile's servers and for what it inherits, as yet for no workspace.
func (p *Profile) InheritOn(node *nodes.Node) nodeproto.InheritRequest {
	servers := maps.Clone(p.Config.MCPServers)
	for name, server := range servers {
		server.Command = node.Paths([]string{server.Command})[0]
		servers[name] = server
	}
	return nodeproto.InheritRequest{CLI: p.SpecOn(node), Parts: p.Config.Inherit, Servers: servers}
}

// NeedsInherit reports whether a job would lack something if its node could not answer that request.
func (p *Profile) NeedsInherit() bool {
	for _, server := range p.Config.MCPServers {
		if slices.ContainsFunc(server.Values(), func(value config.Value) bool { return value.FromEnv != "" }) {
			return true
		}
	}
	return len(p.Config.Inherit) > 0
}

// CheckSetup says what is wrong, on this machine, with the profile's servers and with the user's files that it inherits.
func (p *Profile) CheckSetup(ctx context.Context) []string {
	if len(p.Config.Inherit)+len(p.Config.MCPServers) == 0 {
		return nil
	}
	inherited, err := p.Node.Helper.Inherit(ctx, p.InheritOn(p.Node))
	if err != nil {
		return []string{err.Error()}
	}
	return append(inherited.Faults, inherited.Warnings...)
}
