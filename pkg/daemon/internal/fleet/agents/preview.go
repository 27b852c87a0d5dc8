package agents

import (
	"context"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/ids"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// inspection is a command and its workspace, as their node has them now.
type inspection struct {
	node *nodes.Node
	nodeproto.Command
	nodeproto.Resolved
}

// inspect changes nothing. The ID and the request's name are those that a worktree would get.
func (m *Manager) inspect(ctx context.Context, profile api.AddAgentProfile, id string, request api.LaunchAgent) (found inspection, err error) {
	if found.node, err = m.Fleet.Reach(strings.TrimSpace(profile.Node)); err != nil {
		return found, err
	}
	helper := found.node.Helper
	found.Resolved, err = helper.ResolveWorkspace(ctx, nodeproto.ResolveRequest{
		ID: id, Name: request.Name, Place: api.Place{Workspace: profile.Workspace, Worktree: request.Worktree},
	})
	if err != nil {
		return found, err
	}
	command := nodeproto.CommandSpec{Adapter: profile.Adapter, Argv: profile.Argv, Dir: found.Workspace.Dir}
	if request.Worktree { // which is yet to be made
		command.Dir = profile.Workspace
	}
	if found.Command, err = helper.InspectCommand(ctx, command); err != nil || !profile.SSHAgent {
		return found, err
	}
	return found, found.addSSHAgent(ctx, request.AuthSock)
}

// addSSHAgent prefers the caller's, but never takes a socket from one machine to another.
func (i *inspection) addSSHAgent(ctx context.Context, callers string) error {
	if !i.node.IsLocal() {
		callers = ""
	}
	socket, err := i.node.Helper.FindSSHAgent(ctx, callers)
	if socket != "" {
		i.Env = append(i.Env, "SSH_AUTH_SOCK="+socket)
	} else {
		i.Warnings = append(i.Warnings, "no ssh-agent was found on the node "+i.node.Name+
			", so the agent has none; start one there, export SSH_AUTH_SOCK in your shell's profile, and run: firefly reload")
	}
	return err
}

// Preview says what a launch of the profile would start.
func (m *Manager) Preview(ctx context.Context, profile api.AgentProfile) (api.AgentPreview, error) {
	found, err := m.inspect(ctx, profile.AddAgentProfile, ids.New(idKind), api.LaunchAgent{})
	if err != nil {
		return api.AgentPreview{}, err
	}
	if profile.ID == "" {
		profile.Node, profile.Workspace, profile.Account, profile.Version = found.node.Name, found.Workspace.Dir, found.Account, found.Version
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
	case profile.ID == "":
		return nil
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
	support := nodeproto.DirectSupport(profile.Adapter, version)
	if !support.Available {
		return &api.DirectDelivery{State: api.DirectUnavailable, Reason: support.Reason}
	}
	return &api.DirectDelivery{State: api.DirectStarting, Reason: support.Reason, Untested: support.Untested}
}
