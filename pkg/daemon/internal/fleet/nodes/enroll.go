package nodes

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes/internal/db"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// Add enrolls a machine, if it can be connected to now. For a node that already has
// this name and destination, it is [Fleet.Reconnect].
func (f *Fleet) Add(ctx context.Context, actor string, request api.AddNode) (api.Node, error) {
	settings := nodeproto.Remote{Name: strings.TrimSpace(request.Name), Destination: strings.TrimSpace(request.SSH), AuthSock: request.AuthSock}
	if !config.NodeName.MatchString(settings.Name) {
		return api.Node{}, api.Errorf(api.CodeInvalidRequest,
			"%.100q cannot name a node; use up to 32 lower-case letters, digits, hyphens and underscores", settings.Name).WithParam("name")
	}
	if r, err := f.remote(settings.Name); err == nil && r.currentSettings().Destination == settings.Destination {
		return f.Reconnect(ctx, actor, settings.Name, api.ReconnectNode{AuthSock: request.AuthSock})
	}
	<-f.running
	release, err := f.reserve(settings.Name)
	if err != nil {
		return api.Node{}, err
	}
	defer release()
	conn, err := f.connect(ctx, settings)
	if err != nil {
		return api.Node{}, err
	}
	settings.HostKeys = conn.HostKeys
	if err := f.save(ctx, "node.add", actor, settings); err != nil {
		conn.link.Close()
		return api.Node{}, err
	}
	r := f.newRemote(settings, memory{})
	r.changing.Lock()
	defer r.changing.Unlock()
	f.mu.Lock()
	f.remotes[settings.Name] = r
	f.mu.Unlock()
	r.start(conn, nil)
	return r.describe(), nil
}

func (f *Fleet) reserve(name string) (release func(), err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if name == api.LocalNode || f.remotes[name] != nil || f.adding[name] {
		return nil, api.Errorf(api.CodeNameTaken, "there is already a node %q; choose another name", name).WithParam("name")
	}
	f.adding[name] = true
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.adding, name)
	}, nil
}

// change runs fn as the only one who changes the node.
func (f *Fleet) change(name string, fn func(*remote) error) (api.Node, error) {
	<-f.running
	r, err := f.remote(strings.TrimSpace(name))
	if err != nil {
		return api.Node{}, err
	}
	if !r.changing.TryLock() {
		return api.Node{}, api.Errorf(api.CodeNodeBusy, "another command is changing the node %s; wait for it, then try again", r.node.Name)
	}
	defer r.changing.Unlock()
	if r.releasing.Load() {
		return api.Node{}, unknown(r.node.Name)
	}
	err = fn(r)
	return r.describe(), err
}

// Reconnect connects a node anew. If that fails, a connection that works is kept.
func (f *Fleet) Reconnect(ctx context.Context, actor, name string, request api.ReconnectNode) (api.Node, error) {
	return f.change(name, func(r *remote) error {
		settings := r.currentSettings()
		settings.AuthSock = cmp.Or(request.AuthSock, settings.AuthSock)
		asked := settings
		if request.Repin {
			asked.HostKeys = nil
		}
		conn, failure := f.connect(ctx, asked)
		if failure != nil && (ctx.Err() != nil || r.describe().State == api.NodeConnected) {
			return failure
		}
		if conn != nil {
			settings.HostKeys = conn.HostKeys
		}
		// The agent's socket is saved even now, for when the node comes back.
		if err := f.save(ctx, "node.reconnect", actor, settings); err != nil {
			if conn != nil {
				conn.link.Close()
			}
			return err
		}
		r.stop()
		r.mu.Lock()
		r.settings = settings
		r.mu.Unlock()
		r.start(conn, failure)
		return failure
	})
}

// Upgrade has a node run the controller's version of the helper and the spawner.
func (f *Fleet) Upgrade(ctx context.Context, actor, name string, request api.UpgradeNode) (api.Node, error) {
	return f.change(name, func(r *remote) error {
		settings := r.currentSettings()
		settings.AuthSock = cmp.Or(request.AuthSock, settings.AuthSock)
		defer r.releasing.Store(false)
		err := f.records.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
			if err := cmp.Or(r.ask(ctx, tx, f.vetoes), r.checkUpgradable()); err != nil {
				return err
			}
			r.releasing.Store(true)
			return record(ctx, tx, "node.upgrade", actor, settings)
		})
		if err != nil {
			return err
		}
		r.stop()
		r.set(ctx, api.NodeUpgrading, nil, nil)
		// From here on the caller's leaving changes nothing, or the node would be left half done.
		err = f.local.Helper.Upgrade(f.life, settings)
		conn, failure := f.connect(f.life, settings)
		r.start(conn, failure)
		return cmp.Or(err, failure)
	})
}

func (r *remote) checkUpgradable() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.hello != nil && r.hello.NoSystemd {
		return api.Errorf(api.CodeNodeNotReady, "the node %s cannot be upgraded from here, as systemd does not run Firefly on it; %s", r.node.Name, upgradeByHand)
	}
	return nil
}

// Forget removes a node from the fleet, and nothing from the machine. Force gives up
// work whose outcome is unknown, and all the work of a node that cannot be reached,
// which nothing else could ever end.
func (f *Fleet) Forget(ctx context.Context, actor, name string, force bool) (api.Node, error) {
	return f.change(name, func(r *remote) error {
		err := f.records.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
			if err := r.ask(ctx, tx, f.againstForgetting(r, force)); err != nil {
				return err
			}
			r.releasing.Store(true)
			if err := db.New(tx).DeleteNode(ctx, r.node.Name); err != nil {
				return err
			}
			if err := record(ctx, tx, "node.forget", actor, r.currentSettings()); err != nil {
				return err
			}
			return f.publish(ctx, tx, r.node.Name, nil)
		})
		if err != nil {
			r.releasing.Store(false)
			return err
		}
		r.stop()
		r.mu.Lock()
		r.forgotten, r.state, r.link, r.failure = true, api.NodeDisconnected, nil, nil
		r.mu.Unlock()
		r.markTried()
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.remotes, r.node.Name)
		f.changed.Notify()
		return nil
	})
}

func (f *Fleet) againstForgetting(r *remote, force bool) []Veto {
	switch {
	case !force:
		return slices.Concat(f.vetoes, f.doubts)
	case r.describe().State != api.NodeDisconnected:
		return f.vetoes
	}
	return nil
}

func (r *remote) ask(ctx context.Context, tx *store.Tx, vetoes []Veto) error {
	for _, veto := range vetoes {
		if err := veto(ctx, tx, r.node.Name); err != nil {
			return err
		}
	}
	return nil
}
