package profiles

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

// Profile is one way to run a CLI. Its settings never change: a reload that
// alters them makes a new Profile, and one that does not keeps this pointer.
type Profile struct {
	Name   string
	Config config.Profile
	// Account names what the profile's usage limits belong to.
	Account string
	// Node is the machine on which the profile's inference runs.
	Node *nodes.Node

	ownURLs []string
}

// CheckInference refuses a profile whose CLI runs only agent jobs.
func (p *Profile) CheckInference() error {
	if !p.Config.Provider.Can(api.CanServeModels) {
		return api.Errorf(api.CodeInvalidRequest, "the profile %s runs only agent jobs, since the Agent Client Protocol has no system prompt, history or schema; "+
			"name a Codex or Claude profile", p.Name)
	}
	return nil
}

// AgentModel returns the model for an agent that asks for the given one, or for none. It is empty if the CLI may choose.
func (p *Profile) AgentModel(asked string, cli nodeproto.Installation) (string, error) {
	model := cmp.Or(asked, p.Config.Model, cli.Model)
	if model == "" && p.Config.Provider.Describe().NeedsModel {
		return "", api.Errorf(api.CodeInvalidConfig, "no model is chosen, and %s would pick a hosted one by itself; set profiles.%s.model to one that `%s models` lists",
			p.Config.Provider.Title(), p.Name, p.Config.Provider)
	}
	return model, nil
}

// Installation prepares the profile's CLI on its node, or says why it cannot
// run. While nothing has changed, that costs the helper a few stat calls, so
// comparing fingerprints is the way to notice an upgrade or a new sign-in.
func (p *Profile) Installation(ctx context.Context) (nodeproto.Installation, error) {
	return p.Node.Helper.PrepareCLI(ctx, p.SpecOn(p.Node))
}

// Purpose is what a CLI is about to be started for.
type Purpose int

// The purposes.
const (
	Inference Purpose = iota
	AgentJob
)

// PrepareStart is [Profile.Installation] just before a process starts on a node. It also renews the
// sign-in if that is due, and tries the sandbox that an agent job would have.
func (p *Profile) PrepareStart(ctx context.Context, node *nodes.Node, purpose Purpose) (nodeproto.Installation, error) {
	spec := p.SpecOn(node)
	spec.Starting, spec.TrySandbox = true, purpose == AgentJob && p.Config.IsConfined()
	return node.Helper.PrepareCLI(ctx, spec)
}

// CheckSandbox says why the profile's agent jobs could run no command on this machine, if that is so.
func (p *Profile) CheckSandbox(ctx context.Context) *api.Error {
	spec := p.SpecOn(p.Node)
	spec.TrySandbox = p.Config.IsConfined()
	installation, _ := p.Node.Helper.PrepareCLI(ctx, spec) // any other fault shows in the installation
	return installation.SandboxError
}

// CheckOn refuses if a node lacks the profile's CLI, or a sign-in for it.
func (p *Profile) CheckOn(ctx context.Context, node *nodes.Node) error {
	return node.Blame(node.Helper.CheckCLI(ctx, p.SpecOn(node)))
}

// SpecOn describes the profile's CLI to a node.
func (p *Profile) SpecOn(node *nodes.Node) nodeproto.CLISpec {
	executable, ownURLs := p.Config.Executable, p.ownURLs
	if !node.IsLocal() {
		// A path or an address on this machine says nothing of another.
		if ownURLs = nil; len(p.Config.Command) > 0 {
			executable = filepath.Base(executable)
		} else if filepath.IsAbs(executable) {
			executable = ""
		}
	}
	return nodeproto.CLISpec{
		Profile:         p.Name,
		Provider:        p.Config.Provider,
		Executable:      executable,
		AllowAPIBilling: p.Config.AllowAPIBilling,
		AgentEnv:        p.Config.Env,
		OwnURLs:         ownURLs,
	}
}

// WorkerLimits returns the bounds that a profile puts on each of its workers.
func WorkerLimits(profile config.Profile) spawnerproto.Limits {
	return spawnerproto.Limits{MemoryMax: int64(profile.MemoryMax), CPUQuota: int(profile.CPUQuota), TasksMax: profile.TasksMax}
}
