package agents

import (
	"context"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/ids"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/nodes"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// inspection is a command and its workspace, as their node has them now.
type inspection struct {
	node *nodes.Node
	nodeproto.Command
	nodeproto.Resolved
}

// inspect changes nothing. The ID and the name are those that a worktree would get.
func (m *Manager) inspect(ctx context.Context, profile api.AddAgentProfile, id, name string, worktree bool) (found inspection, err error) {
	if found.node, err = m.Fleet.Get(strings.TrimSpace(profile.Node)); err != nil {
		return found, err
	}
	helper := found.node.Helper
	found.Resolved, err = helper.ResolveWorkspace(ctx, nodeproto.ResolveRequest{
		ID: id, Name: name, Place: api.Place{Workspace: profile.Workspace, Worktree: worktree},
	})
	if err != nil {
		return found, err
	}
	found.Command, err = helper.InspectCommand(ctx, nodeproto.CommandSpec{Adapter: profile.Adapter, Argv: profile.Argv})
	return found, err
}

// Preview says what a launch of the profile would start.
func (m *Manager) Preview(ctx context.Context, profile api.AgentProfile) (api.AgentPreview, error) {
	found, err := m.inspect(ctx, profile.AddAgentProfile, ids.New(idKind), "", false)
	if err != nil {
		return api.AgentPreview{}, err
	}
	preview := api.AgentPreview{
		Profile: profile, Executable: found.Executable, Account: found.Account, Version: found.Version,
		Delivery: api.DeliverInbox, Error: checkRegistered(profile, found.Command),
	}
	direct := directAtLaunch(profile, found.Version)
	if takesDirect(direct) {
		preview.Delivery = api.DeliverDirect
	}
	if direct != nil {
		preview.DeliveryNote = direct.Reason
	}
	return preview, nil
}

// checkRegistered refuses a command that is no longer what the owner registered.
func checkRegistered(profile api.AgentProfile, now nodeproto.Command) *api.Error {
	switch {
	case profile.ReplacedBy != "":
		return errReplaced(profile)
	case now.Account != profile.Account:
		return api.Errorf(api.CodeVersionChanged, "%s was registered for the account %s, and would now run as %s; if that is right, run: firefly agent profile refresh %s",
			profile.Name, profile.Account, now.Account, profile.ID)
	case now.Version != profile.Version && !profile.TrackUpdates:
		return api.Errorf(api.CodeVersionChanged, "%s was registered at version %s, and is now %s; register that with: firefly agent profile refresh %s",
			profile.Name, profile.Version, now.Version, profile.ID)
	}
	return nil
}

// directAtLaunch is nil for a generic agent, which has no runtime to deliver to.
func directAtLaunch(profile api.AgentProfile, version string) *api.DirectDelivery {
	if profile.Adapter == api.AdapterGeneric {
		return nil
	}
	support := nodeproto.DirectSupport(profile.Adapter, version, profile.TrackUpdates)
	if !support.Available {
		return &api.DirectDelivery{State: api.DirectUnavailable, Reason: support.Reason}
	}
	return &api.DirectDelivery{State: api.DirectStarting, Reason: support.Reason, Untested: support.Untested}
}
