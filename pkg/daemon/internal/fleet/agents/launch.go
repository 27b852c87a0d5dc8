package agents

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/ids"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/agents/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/bus"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

const (
	// prepareTimeout allows for checking out a large worktree.
	prepareTimeout = 5 * time.Minute
	// spawnerTimeout bounds the wait for a spawner, whose calls otherwise outwait any outage.
	spawnerTimeout = 30 * time.Second
)

// Launch is a checked request for an agent. It goes to [Manager.Admit] and then to [Manager.Start].
type Launch struct {
	request api.LaunchAgent
	id      string
	profile api.AgentProfile
	run     bus.Run
	found   inspection
}

// Plan checks a launch against its node, and changes nothing. A profile with no ID
// stays unregistered. The zero run stands for the default one.
func (m *Manager) Plan(ctx context.Context, profile api.AgentProfile, run bus.Run, request api.LaunchAgent) (_ Launch, err error) {
	request.Name = ids.Plain(request.Name)
	launch, name := Launch{request: request, id: ids.New(idKind), profile: profile, run: run}, cmp.Or(request.Name, profile.Name)
	if err := checkName(name); err != nil {
		return launch, err
	}
	if request.Prompt != "" && profile.Adapter == api.AdapterGeneric {
		return launch, api.Errorf(api.CodeInvalidRequest,
			"a generic agent is started exactly as registered, so it takes no prompt; send it a message with: firefly bus send").WithParam("prompt")
	}
	request.Name = name
	if launch.found, err = m.inspect(ctx, profile.AddAgentProfile, launch.id, request); err != nil {
		return launch, err
	}
	if refusal := checkRegistered(profile, launch.found.Command); refusal != nil {
		return launch, refusal
	}
	if now := launch.found.Version; request.Version != "" && request.Version != now {
		return launch, api.Errorf(api.CodeVersionChanged, "version %s was previewed, and %s is now %s; preview it again", request.Version, profile.Name, now)
	}
	return launch, nil
}

// Place is where the agent would work.
func (l Launch) Place() (*nodes.Node, nodeproto.Resolved) { return l.found.node, l.found.Resolved }

// Admit records the agent as launching, with the caller's authority for its messages.
func (m *Manager) Admit(ctx context.Context, tx *store.Tx, launch Launch, caller auth.Principal) (Agent, error) {
	node := launch.found.node.Name
	if err := m.Fleet.Admit(ctx, tx, node); err != nil {
		return Agent{}, err
	}
	retained, err := All(ctx, tx)
	if err != nil {
		return Agent{}, err
	}
	if err := m.checkRoom(retained, node); err != nil {
		return Agent{}, err
	}
	profile := launch.profile
	if profile.ID != "" {
		if profile, err = m.Renew(ctx, tx, profile, api.AgentProfile{Version: launch.found.Version, Account: launch.found.Account}, caller.ID); err != nil {
			return Agent{}, err
		}
	}
	if launch.run.ID == "" {
		if launch.run, err = m.Bus.DefaultRun(ctx, tx, caller.ID); err != nil {
			return Agent{}, err
		}
	}
	agent := Agent{
		ID: launch.id, TerminalID: terminalKind + strings.TrimPrefix(launch.id, idKind),
		Name: cmp.Or(launch.request.Name, freeName(retained, profile.Name)), State: api.AgentLaunching,
		Profile: profile.ID, ProfileName: profile.Name, Run: launch.run.ID, RunName: launch.run.Name,
		Node: node, Adapter: profile.Adapter, Version: launch.found.Version, Place: launch.found.Workspace,
		Activity: api.ActivityUnknown, Direct: directAtLaunch(profile, launch.found.Version),
		Launcher: grantOf(caller), LaunchToken: caller.Token, Warnings: launch.found.Warnings, CreatedAt: tx.Now,
	}
	if err := m.Bus.Join(ctx, tx, agent.Run, api.BusMember{ID: agent.ID, Name: agent.Name, Node: node, Direct: takesDirect(agent.Direct)}); err != nil {
		return Agent{}, err
	}
	return m.insert(ctx, tx, agent, launch, caller.ID)
}

func (m *Manager) insert(ctx context.Context, tx *store.Tx, agent Agent, launch Launch, actor string) (Agent, error) {
	detail, err := json.Marshal(agent)
	if err != nil {
		return agent, err
	}
	agent.Seq, err = db.New(tx).InsertAgent(ctx, db.InsertAgentParams{
		ID: agent.ID, Name: agent.Name, State: string(agent.State), ProfileID: agent.Profile, RunID: agent.Run, Detail: string(detail),
	})
	if err != nil {
		return agent, err
	}
	audited := map[string]any{"name": agent.Name, "workspace": agent.Place.Dir, "prompt": launch.request.Prompt}
	if agent.Profile == "" { // no registration says what was run
		audited["argv"] = launch.profile.Argv
	}
	payload, err := payloads.Of(audited)
	if err != nil {
		return agent, err
	}
	if err := record(ctx, tx, "agent.launch", actor, agent, payload); err != nil {
		return agent, err
	}
	return agent, m.announce(ctx, tx, agent)
}

// checkRoom counts an unknown agent as active, since it may be.
func (m *Manager) checkRoom(retained []Agent, node string) error {
	var active, here int
	for _, agent := range retained {
		if !agent.State.Ended() {
			active++
			if agent.Node == node {
				here++
			}
		}
	}
	switch limits := m.Limits(); {
	case len(retained) >= limits.RetainedAgents:
		return api.Errorf(api.CodeCapacityReached, "%d agents are on record, which is the limit; remove ended ones with `firefly agent remove`, close and archive a run, or raise limits.retained_agents", len(retained))
	case active >= limits.ActiveTerminals:
		return api.Errorf(api.CodeCapacityReached, "%d agents are active, which is the limit; stop one, or raise limits.active_terminals", active)
	case here >= limits.NodeTerminals:
		return api.Errorf(api.CodeCapacityReached, "%d agents are active on %s, which is the limit; stop one, or raise limits.node_terminals", here, node)
	}
	return nil
}

// freeName avoids the names of ended agents too, so that a message meant for one never reaches its successor.
func freeName(retained []Agent, base string) string {
	for n, name := 2, base; ; n, name = n+1, fmt.Sprintf("%s-%d", base, n) {
		if !slices.ContainsFunc(retained, func(agent Agent) bool { return agent.Name == name }) {
			return name
		}
	}
}

// Start runs an admitted agent, even if ctx ends. If that fails, the agent has
// exited without starting or is unknown, and the error says which.
func (m *Manager) Start(ctx context.Context, launch Launch, agent Agent) (Agent, error) {
	ctx = context.WithoutCancel(ctx)
	spec, place, err := m.prepare(ctx, launch, agent)
	mv := move{to: api.AgentExited, edit: func(a *Agent) {
		a.Place.Branch = cmp.Or(place.Branch, a.Place.Branch)
	}}
	if err == nil {
		mv.to, err = launchTerminal(ctx, launch.found.node.Spawner, agent.ID, spec)
	}
	if err != nil {
		mv.failure = launchFailure(agent, mv.to, api.AsError(err))
	}
	if agent, err = m.commit(ctx, agent.ID, mv); err == nil && mv.failure != nil {
		err = mv.failure
	}
	return agent, err
}

// prepare makes what the agent needs on its node, and starts no process.
func (m *Manager) prepare(ctx context.Context, launch Launch, agent Agent) (spec spawnerproto.Spec, place nodeproto.Prepared, err error) {
	ctx, cancel := context.WithTimeout(ctx, prepareTimeout)
	defer cancel()
	helper := launch.found.node.Helper
	if place, err = helper.PrepareWorkspace(ctx, agent.Place); err != nil {
		return spec, place, err
	}
	spool, err := m.Bus.OpenSpool(ctx, agent.ID)
	if err != nil {
		return spec, place, err
	}
	spec = spawnerproto.Spec{
		Argv: launch.profile.Argv, Dir: place.Dir,
		Env: slices.Concat(launch.found.Env, []string{"FIREFLY_AGENT_ID=" + agent.ID, "FIREFLY_AGENT_TOOL=" + spool.Tool}),
	}
	if agent.Adapter == api.AdapterGeneric {
		return spec, place, nil
	}
	var askTrustOf string
	if agent.Profile == "" { // a profile's arguments decide that for themselves
		askTrustOf = cmp.Or(agent.Place.Checkout, place.Dir)
	}
	adapted, err := helper.PrepareAdapter(ctx, nodeproto.AdapterSpec{
		AgentID: agent.ID, Adapter: agent.Adapter, Argv: spec.Argv, Version: agent.Version, TrackUpdates: true,
		Workspace: place.Dir, Prompt: launch.request.Prompt, Tool: spool.Tool, Writable: append(place.WritableRoots, spool.Outbox),
		DirectPerHour: m.Limits().DirectPerHour, AskTrustOf: askTrustOf,
	})
	spec.Argv, spec.Env = adapted.Argv, append(spec.Env, adapted.Env...)
	return spec, place, err
}

// launchTerminal returns the state that its outcome shows. Only a refusal by the spawner itself proves that nothing started.
func launchTerminal(ctx context.Context, spawner *spawnerproto.Client, id string, spec spawnerproto.Spec) (api.AgentState, error) {
	ctx, cancel := context.WithTimeout(ctx, spawnerTimeout)
	defer cancel()
	_, err := spawner.Launch(ctx, id, spec, spawnerproto.Size{})
	refusal, refused := errors.AsType[*api.Error](err)
	switch {
	case err == nil:
		return api.AgentRunning, nil
	case refused && refusal.Code != api.CodeUnavailable && refusal.Code != api.CodeInternal:
		return api.AgentExited, err
	}
	return api.AgentUnknown, err
}

func launchFailure(agent Agent, state api.AgentState, cause *api.Error) *api.Error {
	if state == api.AgentUnknown {
		return errCutOff(agent, cause.Message)
	}
	return api.Errorf(cause.Code, "%s did not start: %s", agent.Name, cause.Message)
}

func errCutOff(agent Agent, how string) *api.Error {
	return api.Errorf(api.CodeLaunchUnknown, "the launch of %s was cut off (%s), so it may be running; find out with: firefly agent reconcile %s",
		agent.Name, how, agent.ID)
}

// Recover marks the launches that an earlier daemon left under way. Call it before serving.
func (m *Manager) Recover(ctx context.Context) error {
	return m.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		live, err := Live(ctx, tx, "")
		for _, agent := range live {
			if _, err := m.apply(ctx, tx, agent.ID, move{to: api.AgentUnknown, failure: errCutOff(agent, "the daemon stopped")}); err != nil {
				return err
			}
		}
		return err
	})
}
