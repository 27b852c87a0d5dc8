package agents

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/ids"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/agents/internal/db"
)

const profileKind = "prof"

// Profile is a registered command.
type Profile struct {
	api.AgentProfile
	Seq int64
}

// Profiles returns the profiles on the nodes that the caller may use, oldest first.
func Profiles(ctx context.Context, tx *store.Tx, caller auth.Principal) ([]Profile, error) {
	rows, err := db.New(tx).ListProfiles(ctx)
	if err != nil {
		return nil, err
	}
	var profiles []Profile
	for _, row := range rows {
		profile := Profile{Seq: row.Seq}
		if err := json.Unmarshal([]byte(row.Detail), &profile.AgentProfile); err != nil {
			return nil, fmt.Errorf("decode an agent profile: %w", err)
		}
		if profile.ReplacedBy = row.ReplacedBy; caller.RequireNode(profile.Node) == nil {
			profiles = append(profiles, profile)
		}
	}
	return profiles, nil
}

// FindProfile returns the profile with the given ID, name or unique ID prefix.
func FindProfile(ctx context.Context, tx *store.Tx, caller auth.Principal, ref string) (api.AgentProfile, error) {
	profiles, err := Profiles(ctx, tx, caller)
	if err != nil {
		return api.AgentProfile{}, err
	}
	ref = ids.Plain(ref)
	low, high := ids.PrefixRange(profileKind, ref)
	var matches []api.AgentProfile
	for _, profile := range profiles {
		if profile.ID == ref || profile.Name == ref && profile.ReplacedBy == "" {
			return profile.AgentProfile, nil
		}
		if low <= profile.ID && profile.ID < high {
			matches = append(matches, profile.AgentProfile)
		}
	}
	return ids.Only(matches, func(p api.AgentProfile) string { return p.ID }, ref, "agent profiles",
		api.Errorf(api.CodeNotFound, "there is no agent profile %q; see them with: firefly agent profile list", ref))
}

// DraftProfile checks a registration against its node, and changes nothing.
func (m *Manager) DraftProfile(ctx context.Context, request api.AddAgentProfile) (api.AgentProfile, error) {
	request.Name = ids.Plain(request.Name)
	if err := checkName(request.Name); err != nil {
		return api.AgentProfile{}, err
	}
	if request.Workspace == "" {
		return api.AgentProfile{}, api.Errorf(api.CodeInvalidRequest, "an agent profile needs a workspace; give a directory on its node").WithParam("workspace")
	}
	if slices.ContainsFunc(request.Argv, func(arg string) bool { return strings.ContainsRune(arg, 0) }) {
		return api.AgentProfile{}, api.Errorf(api.CodeInvalidRequest, "an argument holds a NUL character, which no program can be given").WithParam("argv")
	}
	found, err := m.inspect(ctx, request, ids.New(idKind), api.LaunchAgent{})
	if err != nil {
		return api.AgentProfile{}, err
	}
	request.Node, request.Workspace = found.node.Name, found.Workspace.Dir
	return api.AgentProfile{AddAgentProfile: request, Account: found.Account, Version: found.Version}, nil
}

func checkName(name string) error {
	if name == "" || strings.ContainsFunc(name, unicode.IsControl) {
		return api.Errorf(api.CodeInvalidRequest, "%q cannot be a name; give one line of text", name).WithParam("name")
	}
	return nil
}

// AddProfile registers a draft.
func (m *Manager) AddProfile(ctx context.Context, tx *store.Tx, profile api.AgentProfile, actor string) (api.AgentProfile, error) {
	profile.ID = ids.New(profileKind)
	return m.insertProfile(ctx, tx, profile, actor)
}

func (m *Manager) insertProfile(ctx context.Context, tx *store.Tx, profile api.AgentProfile, actor string) (api.AgentProfile, error) {
	profile.CreatedAt = tx.Now
	others, err := Profiles(ctx, tx, auth.Owner())
	if err != nil {
		return profile, err
	}
	if slices.ContainsFunc(others, func(other Profile) bool { return other.Name == profile.Name && other.ReplacedBy == "" }) {
		return profile, api.Errorf(api.CodeNameTaken, "an agent profile is already named %q; choose another name, or refresh or remove that one", profile.Name).WithParam("name")
	}
	if limit := m.Limits().AgentProfiles; len(others) >= limit {
		return profile, api.Errorf(api.CodeCapacityReached, "%d agent profiles are registered, which is the limit; remove one, or raise limits.agent_profiles", limit)
	}
	detail, err := json.Marshal(profile)
	if err != nil {
		return profile, err
	}
	if err := db.New(tx).InsertProfile(ctx, db.InsertProfileParams{ID: profile.ID, Name: profile.Name, Detail: string(detail)}); err != nil {
		return profile, err
	}
	return profile, m.recordProfile(ctx, tx, "agent_profile.add", actor, profile)
}

// Renew returns a profile of the command with the draft's version and account,
// registering one in place of the old profile unless that has been done.
func (m *Manager) Renew(ctx context.Context, tx *store.Tx, old, draft api.AgentProfile, actor string) (api.AgentProfile, error) {
	// By name, since a launch that ran at the same time may have got here first.
	current, err := FindProfile(ctx, tx, auth.Owner(), old.Name)
	switch {
	case err != nil:
		return current, err
	case current.Node != old.Node || !slices.Equal(current.Argv, old.Argv) || current.SSHAgent != old.SSHAgent:
		return current, errReplaced(old)
	case !differs(current, draft.Version, draft.Account):
		return current, nil
	}
	successor := current
	successor.ID, successor.Version, successor.Account = ids.New(profileKind), draft.Version, draft.Account
	if err := db.New(tx).ReplaceProfile(ctx, db.ReplaceProfileParams{ID: current.ID, Successor: successor.ID}); err != nil {
		return current, err
	}
	if err := db.New(tx).DeleteUnusedReplacedProfiles(ctx); err != nil {
		return current, err
	}
	if err := m.recordProfile(ctx, tx, "agent_profile.replace", actor, current); err != nil {
		return current, err
	}
	return m.insertProfile(ctx, tx, successor, actor)
}

func differs(profile api.AgentProfile, version, account string) bool {
	return profile.Version != version || profile.Account != account
}

func errReplaced(profile api.AgentProfile) *api.Error {
	return api.Errorf(api.CodeVersionChanged, "%s has been replaced by a newer registration; use its name, %q", profile.ID, profile.Name)
}

// RemoveProfile refuses while a retained agent was launched from the profile.
func (m *Manager) RemoveProfile(ctx context.Context, tx *store.Tx, profile api.AgentProfile, actor string) error {
	retained, err := All(ctx, tx)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(retained, func(agent Agent) bool { return agent.Profile == profile.ID }); i >= 0 {
		return api.Errorf(api.CodeInvalidState, "the agent %s was launched from this profile; once it has ended, archive its run or run: firefly agent remove %s",
			retained[i].Name, retained[i].ID)
	}
	if err := db.New(tx).DeleteProfile(ctx, profile.ID); err != nil {
		return err
	}
	return m.recordProfile(ctx, tx, "agent_profile.remove", actor, profile)
}

// recordProfile keeps the arguments in the payload, since they may hold a secret.
func (m *Manager) recordProfile(ctx context.Context, tx *store.Tx, kind, actor string, profile api.AgentProfile) error {
	payload, err := payloads.Of(profile)
	if err != nil {
		return err
	}
	detail := map[string]string{"profile_id": profile.ID, "node": profile.Node, "version": profile.Version}
	if _, err := audit.Append(ctx, tx, audit.Entry{Kind: kind, Actor: actor, Detail: detail, Payload: payload}); err != nil {
		return err
	}
	return m.Events.Publish(ctx, tx, events.Event{Type: api.EventAgentProfile, Subject: profile.ID, Audience: Audience(profile.Node)})
}
