package agents_test

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store/storetest"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/agents"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/bus"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes/nodestest"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// fixture is a manager whose node is played by the test.
type fixture struct {
	*agents.Manager
	t       *testing.T
	profile api.AgentProfile
	run     bus.Run

	mu sync.Mutex
	// launchErr is the spawner's answer to a launch, and terminal the only one that it has.
	launchErr error
	launches  int
	terminal  *spawnerproto.Terminal
	released  chan string
}

func answer[In, Out any](mux *http.ServeMux, method transport.Method[In, Out], out Out) {
	method.Handle(mux, func(context.Context, In) (Out, error) { return out, nil })
}

func (f *fixture) serve() *nodes.Fleet {
	mux := http.NewServeMux()
	nodeproto.ResolveMethod.Handle(mux, func(_ context.Context, request nodeproto.Request[nodeproto.ResolveRequest]) (nodeproto.Resolved, error) {
		return nodeproto.Resolved{Workspace: nodeproto.Workspace{ID: request.Args.ID, Kind: nodeproto.Directory, Dir: "/work"}}, nil
	})
	answer(mux, nodeproto.PrepareMethod, nodeproto.Prepared{Dir: "/work"})
	answer(mux, nodeproto.InspectCommandMethod, nodeproto.Command{Version: "1"})
	answer(mux, nodeproto.OpenSpoolMethod, nodeproto.Spool{})
	spawnerproto.LaunchMethod.Handle(mux, func(context.Context, spawnerproto.LaunchRequest) (spawnerproto.Worker, error) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.launches++
		return spawnerproto.Worker{}, f.launchErr
	})
	spawnerproto.TerminalMethod.Handle(mux, func(context.Context, spawnerproto.Key) (spawnerproto.Terminal, error) {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.terminal == nil {
			return spawnerproto.Terminal{}, api.Errorf(api.CodeNotFound, "no such terminal")
		}
		return *f.terminal, nil
	})
	spawnerproto.ListTerminalsMethod.Handle(mux, func(context.Context, spawnerproto.ListRequest) ([]spawnerproto.Worker, error) {
		f.mu.Lock()
		defer f.mu.Unlock()
		return []spawnerproto.Worker{{ID: "agent_unrecorded"}, {ID: f.terminal.ID}}, nil
	})
	spawnerproto.ReleaseTerminalMethod.Handle(mux, func(_ context.Context, key spawnerproto.Key) (transport.None, error) {
		f.released <- key.ID
		return transport.None{}, nil
	})

	return nodestest.Fleet(f.t, mux)
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, released: make(chan string, 2)}
	m := &agents.Manager{
		Store: storetest.Open(t), Fleet: f.serve(),
		Limits: func() config.Limits { return config.Default().Limits }, Log: slog.New(slog.DiscardHandler),
	}
	m.Events = events.NewLog(m.Store, m.Limits)
	m.Bus = bus.New(bus.Config{Store: m.Store, Events: m.Events, Fleet: m.Fleet, Limits: m.Limits, Log: m.Log})
	f.Manager = m
	draft, err := m.DraftProfile(t.Context(), api.AddAgentProfile{Name: "web", Adapter: api.AdapterGeneric, Workspace: "/work", Argv: []string{"/bin/tool"}})
	if err != nil {
		t.Fatal(err)
	}
	storetest.Write(t, m.Store, func(ctx context.Context, tx *store.Tx) (err error) {
		if f.run, err = m.Bus.CreateRun(ctx, tx, "run", ""); err == nil {
			f.profile, err = m.AddProfile(ctx, tx, draft, "")
		}
		return err
	})
	return f
}

func (f *fixture) launch(name string, answer error) (agents.Agent, error) {
	f.t.Helper()
	f.mu.Lock()
	f.launchErr = answer
	f.mu.Unlock()
	launch, err := f.Plan(f.t.Context(), f.profile, f.run, api.LaunchAgent{Name: name})
	if err != nil {
		f.t.Fatal(err)
	}
	var agent agents.Agent
	storetest.Write(f.t, f.Store, func(ctx context.Context, tx *store.Tx) (err error) {
		agent, err = f.Admit(ctx, tx, launch, auth.Owner())
		return err
	})
	return f.Start(f.t.Context(), launch, agent)
}

func (f *fixture) show(terminal *spawnerproto.Terminal) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.terminal = terminal
}

func (f *fixture) vacant() bool {
	return f.Store.Read(f.t.Context(), func(ctx context.Context, tx *store.Tx) error { return agents.CheckVacant(ctx, tx, api.LocalNode) }) == nil
}

func TestReconcileSettlesAnUnknownLaunchByLookingAlone(t *testing.T) {
	for name, test := range map[string]struct {
		terminal *spawnerproto.Terminal
		want     api.AgentState
	}{
		"running":       {&spawnerproto.Terminal{}, api.AgentRunning},
		"ended":         {&spawnerproto.Terminal{Exit: &spawnerproto.Exit{Cause: spawnerproto.Exited}}, api.AgentExited},
		"never started": {nil, api.AgentExited},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			agent, err := f.launch("", api.Errorf(api.CodeInternal, "no telling"))
			if agent.State != api.AgentUnknown || !api.HasCode(err, api.CodeLaunchUnknown) || f.vacant() {
				t.Fatalf("the agent is %s: %v", agent.State, err)
			}
			f.show(test.terminal)
			agent, err = f.Reconcile(t.Context(), agent, "")
			if err != nil || agent.State != test.want || (agent.Error != nil) != (test.terminal == nil) || f.launches != 1 || f.vacant() != test.want.Ended() {
				t.Errorf("after %d launches the agent is %+v: %v", f.launches, agent, err)
			}
		})
	}
}

func TestLaunchThatArrivesAfterItWasGivenUpOnIsEnded(t *testing.T) {
	f := newFixture(t)
	agent, _ := f.launch("", api.Errorf(api.CodeInternal, "no telling"))
	if _, err := f.Reconcile(t.Context(), agent, ""); err != nil {
		t.Fatal(err)
	}
	f.show(&spawnerproto.Terminal{ID: agent.ID})
	var watcher sync.WaitGroup
	t.Cleanup(watcher.Wait)
	watcher.Go(func() { f.Watch(t.Context(), f.Fleet.Local()) })
	if got := <-f.released; got != agent.ID {
		t.Errorf("released %s, want %s", got, agent.ID)
	}
}

func TestFindMatchesWholeNamesOnPermittedNodes(t *testing.T) {
	f := newFixture(t)
	find := func(caller auth.Principal, ref string) string {
		agent, _ := store.Get(t.Context(), f.Store, func(ctx context.Context, tx *store.Tx) (agents.Agent, error) {
			return agents.Find(ctx, tx, caller, ref)
		})
		return agent.ID
	}
	ended, err := f.launch("web", api.Errorf(api.CodeCLINotInstalled, "no tmux"))
	if ended.State != api.AgentExited || !api.HasCode(err, api.CodeCLINotInstalled) {
		t.Fatalf("a refused launch left the agent %s: %v", ended.State, err)
	}
	other, _ := f.launch("web2", nil)
	for ref, want := range map[string]string{"web": ended.ID, "web2": other.ID, other.TerminalID: other.ID, other.ID[:14]: other.ID, "web2x": ""} {
		if got := find(auth.Owner(), ref); got != want {
			t.Errorf("%q found %q, want %q", ref, got, want)
		}
	}
	if successor, _ := f.launch("web", nil); find(auth.Owner(), "web") != successor.ID {
		t.Error("the name does not stand for the agent that lives")
	}

	elsewhere := auth.Principal{ID: "tok", Scopes: api.Scopes(), Nodes: []string{"lab"}}
	profiles := storetest.Get(t, f.Store, func(ctx context.Context, tx *store.Tx) ([]agents.Profile, error) {
		return agents.Profiles(ctx, tx, elsewhere)
	})
	if find(elsewhere, other.ID) != "" || find(elsewhere, "web2") != "" || len(profiles) != 0 {
		t.Error("a token for another node sees this one's agents or profiles")
	}
}
