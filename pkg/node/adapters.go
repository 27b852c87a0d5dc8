package node

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
	"github.com/firefly-bridge/firefly/pkg/node/internal/adapter/claude"
	"github.com/firefly-bridge/firefly/pkg/node/internal/adapter/codex"
	"github.com/firefly-bridge/firefly/pkg/node/internal/direct"
)

// runAdapter runs the part of an adapter that lives with its agent, on the launch in dir.
func runAdapter(kind api.Adapter, dir string) int {
	var status int
	var err error
	switch kind {
	case api.AdapterCodex:
		status, err = codex.Run(context.Background(), dir)
	case api.AdapterClaude:
		// A hook's failure is shown to the user, and must not block their prompt.
		if err = claude.Hook(dir, os.Stdin, os.Getenv); err != nil {
			status = 1
		}
	default:
		status, err = 1, fmt.Errorf("there is no adapter %q", kind)
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", program, err)
	}
	return status
}

// offices holds each controller's direct delivery, which runs from its first call on.
type offices struct {
	// sockets is the folder of the agents' sockets.
	sockets string

	mu   sync.Mutex
	open map[string]*direct.Office
}

func (o *offices) get(dir string) (*direct.Office, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if office, ok := o.open[dir]; ok {
		return office, nil
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	office, err := direct.Open(direct.Places{Dir: filepath.Join(dir, "launches"), Sockets: o.sockets, Program: self})
	if err != nil {
		return nil, err
	}
	if o.open == nil {
		o.open = map[string]*direct.Office{}
	}
	o.open[dir] = office
	return office, nil
}

// Close stops delivering.
func (o *offices) Close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	var errs []error
	for _, office := range o.open {
		errs = append(errs, office.Close())
	}
	return errors.Join(errs...)
}

// serveAdapters adds the methods of direct delivery. Waiting for runtimes has no end, so it gives way when lifetime ends.
func (s *server) serveAdapters(lifetime context.Context, mux *http.ServeMux) {
	nodeproto.PrepareAdapterMethod.Handle(mux, inOffice(s, (*direct.Office).Prepare))
	nodeproto.RebindMethod.Handle(mux, inOffice(s, (*direct.Office).Rebind))
	nodeproto.ReconcileDirectMethod.Handle(mux, inOffice(s, func(office *direct.Office, ctx context.Context, agent string) (transport.None, error) {
		return transport.None{}, office.Reconcile(ctx, agent)
	}))
	nodeproto.RuntimesMethod.Handle(mux, inOffice(s, func(office *direct.Office, ctx context.Context, known string) (nodeproto.Runtimes, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(lifetime, cancel)()
		runtimes, err := office.AwaitRuntimes(ctx, known)
		if err != nil {
			return runtimes, api.Errorf(api.CodeUnavailable, "%s is stopping; try again", program)
		}
		return runtimes, nil
	}))
}

// forgetLaunch comes before an agent's spool is archived.
func (s *server) forgetLaunch(ctx context.Context, request nodeproto.Request[nodeproto.ArchiveRequest]) error {
	_, err := inOffice(s, func(office *direct.Office, _ context.Context, archive nodeproto.ArchiveRequest) (transport.None, error) {
		return transport.None{}, office.Forget(archive.Agent)
	})(ctx, request)
	return err
}

func inOffice[In, Out any](s *server, operation func(*direct.Office, context.Context, In) (Out, error)) func(context.Context, nodeproto.Request[In]) (Out, error) {
	return func(ctx context.Context, request nodeproto.Request[In]) (none Out, _ error) {
		dir, err := s.folder(request.Controller)
		if err != nil {
			return none, err
		}
		office, err := s.offices.get(dir)
		if err != nil {
			return none, err
		}
		return operation(office, ctx, request.Args)
	}
}
