package profiles

import (
	"context"
	"path/filepath"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/nodes"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

// Profile is one way to run a CLI. Its settings never change: a reload that
// alters them makes a new Profile, and one that does not keeps this pointer.
type Profile struct {
	Name   string
	Config config.Profile
	// Node is the machine on which the profile's inference runs.
	Node *nodes.Node
}

// Installation prepares the profile's CLI on its node, or says why it cannot
// run. While nothing has changed, that costs the helper a few stat calls, so
// comparing fingerprints is the way to notice an upgrade or a new sign-in.
func (p *Profile) Installation(ctx context.Context) (nodeproto.Installation, error) {
	return p.InstallationOn(ctx, p.Node)
}

// InstallationOn is [Profile.Installation] for the node that an agent job names.
func (p *Profile) InstallationOn(ctx context.Context, node *nodes.Node) (nodeproto.Installation, error) {
	executable := p.Config.Executable
	if !node.IsLocal() && filepath.IsAbs(executable) {
		executable = "" // a path on this machine says nothing of another
	}
	return node.Helper.PrepareCLI(ctx, nodeproto.CLISpec{
		Profile:         p.Name,
		Provider:        p.Config.Provider,
		Executable:      executable,
		AllowAPIBilling: p.Config.AllowAPIBilling,
		AgentEnv:        p.Config.Env,
	})
}

// WorkerLimits returns the bounds that a profile puts on each of its workers.
func WorkerLimits(profile config.Profile) spawnerproto.Limits {
	return spawnerproto.Limits{MemoryMax: int64(profile.MemoryMax), CPUQuota: int(profile.CPUQuota), TasksMax: profile.TasksMax}
}
