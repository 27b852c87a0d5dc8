// Package direct hands messages to agents' runtimes, by the same rules for each.
//
// A delivery is uncertain, on disk, before it is submitted, and it is submitted at
// most once. It is included only when the journal shows its ID and exact text in
// the bound session. Any other session suspends delivery until the operator rebinds.
package direct

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/notify"
	"github.com/firefly-bridge/firefly/pkg/node/internal/adapter"
	"github.com/firefly-bridge/firefly/pkg/node/internal/adapter/claude"
	"github.com/firefly-bridge/firefly/pkg/node/internal/adapter/codex"
	"github.com/firefly-bridge/firefly/pkg/node/internal/adapter/inboxonly"
	"github.com/firefly-bridge/firefly/pkg/node/internal/adapter/omp"
	"github.com/firefly-bridge/firefly/pkg/node/internal/dirwatch"
	"github.com/firefly-bridge/firefly/pkg/node/internal/spool"
)

// driver is all that differs between runtimes.
type driver struct {
	prepare  func(adapter.Launch) (nodeproto.AdapterLaunch, error)
	exchange adapter.Exchange
}

func driverOf(kind api.Adapter) (driver, bool) {
	d, ok := map[api.Adapter]driver{
		api.AdapterCodex:    {codex.Prepare, adapter.Ask},
		api.AdapterOMP:      {omp.Prepare, adapter.Ask},
		api.AdapterClaude:   {claude.Prepare, claude.Exchange},
		api.AdapterGemini:   {inboxonly.Gemini, adapter.Ask},
		api.AdapterOpenCode: {inboxonly.OpenCode, adapter.Ask},
	}[kind]
	return d, ok
}

// Places are where a dispatcher keeps things.
type Places struct {
	// Dir and Sockets get a folder for each agent.
	Dir, Sockets string
	// Program is the helper's.
	Program string
}

// Dispatcher delivers to one controller's agents. It is safe for concurrent use.
type Dispatcher struct {
	places  Places
	watcher *dirwatch.Watcher
	tasks   sync.WaitGroup

	mu       sync.Mutex
	routes   map[string]*route
	runtimes map[string]nodeproto.Runtime
	revision string
	// changed announces, under mu, each new revision.
	changed notify.Signal
}

// Open takes up the launches that are on disk, until [Dispatcher.Close].
func Open(places Places) (*Dispatcher, error) {
	o := &Dispatcher{
		places: places, routes: map[string]*route{}, runtimes: map[string]nodeproto.Runtime{},
		revision: rand.Text(),
	}
	agents, err := os.ReadDir(places.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if o.watcher, err = dirwatch.Start(o.wake); err != nil {
		return nil, err
	}
	for _, agent := range agents {
		launch, err := adapter.Load(filepath.Join(places.Dir, agent.Name()))
		if err == nil {
			err = o.follow(launch)
		}
		if errors.Is(err, fs.ErrNotExist) { // It was never launched, or its spool has been archived.
			err = o.Forget(agent.Name())
		}
		if err != nil {
			slog.Error("cannot deliver to an agent", "agent_id", agent.Name(), "error", err)
		}
	}
	return o, nil
}

// Close returns once nothing more will be submitted.
func (o *Dispatcher) Close() error {
	err := o.watcher.Close()
	o.mu.Lock()
	for _, r := range o.routes {
		r.end()
	}
	o.mu.Unlock()
	o.tasks.Wait()
	return err
}

// Prepare records a launch, and returns the command that starts it.
func (o *Dispatcher) Prepare(_ context.Context, spec nodeproto.AdapterSpec) (nodeproto.AdapterLaunch, error) {
	d, adapted := driverOf(spec.Adapter)
	if !adapted {
		return nodeproto.AdapterLaunch{Argv: spec.Argv}, nil
	}
	dir, sockets, err := o.folders(spec.AgentID)
	if err != nil {
		return nodeproto.AdapterLaunch{}, err
	}
	launch := adapter.Launch{
		AdapterSpec: spec, Dir: dir, Sockets: sockets, Program: o.places.Program,
		Support: nodeproto.DirectSupport(spec.Adapter, spec.Version),
	}
	if launch.Instructions, err = instructions(launch); err != nil {
		return nodeproto.AdapterLaunch{}, err
	}
	if err := launch.Save(); err != nil {
		return nodeproto.AdapterLaunch{}, err
	}
	if err := o.follow(launch); err != nil {
		return nodeproto.AdapterLaunch{}, err
	}
	return d.prepare(launch)
}

func instructions(launch adapter.Launch) (string, error) {
	files, err := spool.Open(launch.SpoolDir())
	if err != nil {
		return "", err
	}
	defer files.Close()
	roster, err := files.Roster()
	return adapter.Instructions(roster, launch.Tool), err
}

func (o *Dispatcher) folders(agent string) (dir, sockets string, err error) {
	if !filepath.IsLocal(agent) || agent == "." || filepath.Base(agent) != agent {
		return "", "", api.Errorf(api.CodeInvalidRequest, "%q cannot name an agent", agent)
	}
	return filepath.Join(o.places.Dir, agent), filepath.Join(o.places.Sockets, agent), nil
}

// Forget stops delivering to an agent that has ended, and removes its files.
func (o *Dispatcher) Forget(agent string) error {
	dir, sockets, err := o.folders(agent)
	if err != nil {
		return err
	}
	o.watcher.Remove(agent)
	o.mu.Lock()
	if r := o.routes[agent]; r != nil {
		r.end()
	}
	delete(o.routes, agent)
	delete(o.runtimes, agent)
	o.mu.Unlock()
	return errors.Join(os.RemoveAll(sockets), os.RemoveAll(dir))
}

// Reconcile settles an agent's open deliveries from evidence. An agent without an adapter has none.
func (o *Dispatcher) Reconcile(ctx context.Context, agent string) error {
	r := o.route(agent)
	if r == nil {
		return nil
	}
	defer o.wake(agent)
	return r.reconcile(ctx)
}

// Rebind confirms an agent's session.
func (o *Dispatcher) Rebind(ctx context.Context, rebinding nodeproto.Rebinding) (nodeproto.Runtime, error) {
	r := o.route(rebinding.AgentID)
	if r == nil {
		return nodeproto.Runtime{}, api.Errorf(api.CodeInvalidState, "the agent has only its inbox, so there is no session to bind")
	}
	return r.rebind(ctx, rebinding.Session)
}

// AwaitRuntimes returns how the runtimes stand, once the revision is other than known.
func (o *Dispatcher) AwaitRuntimes(ctx context.Context, known string) (nodeproto.Runtimes, error) {
	for {
		o.mu.Lock()
		now, changed := nodeproto.Runtimes{Revision: o.revision, Agents: slices.Collect(maps.Values(o.runtimes))}, o.changed.Next()
		o.mu.Unlock()
		if now.Revision != known {
			return now, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nodeproto.Runtimes{}, ctx.Err()
		}
	}
}
