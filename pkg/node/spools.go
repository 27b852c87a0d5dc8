package node

import (
	"context"
	"errors"
	"net/http"
	"os"
	"sync"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
	"github.com/firefly-bridge/firefly/pkg/node/internal/spool"
)

// racks holds each controller's spools, which are watched from its first call on.
type racks struct {
	mu   sync.Mutex
	open map[string]*spool.Rack
}

func (r *racks) get(dir string) (*spool.Rack, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if rack, ok := r.open[dir]; ok {
		return rack, nil
	}
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	rack, err := spool.OpenRack(dir, program)
	if err != nil {
		return nil, err
	}
	if r.open == nil {
		r.open = map[string]*spool.Rack{}
	}
	r.open[dir] = rack
	return rack, nil
}

// Close stops watching.
func (r *racks) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var errs []error
	for _, rack := range r.open {
		errs = append(errs, rack.Close())
	}
	return errors.Join(errs...)
}

// serveSpools adds the methods of the bus. A collection waits without end, so it gives way when lifetime ends.
func (s *server) serveSpools(lifetime context.Context, mux *http.ServeMux) {
	nodeproto.OpenSpoolMethod.Handle(mux, inRack(s, (*spool.Rack).Open))
	nodeproto.PushMethod.Handle(mux, inRack(s, (*spool.Rack).Push))
	nodeproto.ReadOutboxMethod.Handle(mux, inRack(s, (*spool.Rack).ReadOutbox))
	nodeproto.SettleMethod.Handle(mux, inRack(s, noAnswer((*spool.Rack).Settle)))
	nodeproto.ArchiveSpoolMethod.Handle(mux, func(ctx context.Context, request nodeproto.Request[nodeproto.ArchiveRequest]) (transport.None, error) {
		if err := s.forgetLaunch(ctx, request); err != nil {
			return transport.None{}, err
		}
		return inRack(s, noAnswer((*spool.Rack).Archive))(ctx, request)
	})
	nodeproto.CollectMethod.Handle(mux, inRack(s, func(rack *spool.Rack, ctx context.Context, request nodeproto.Collect) ([]nodeproto.Collected, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(lifetime, cancel)()
		collected, err := rack.Collect(ctx, request)
		if err != nil {
			return nil, api.Errorf(api.CodeUnavailable, "%s is stopping; try again", program)
		}
		return collected, nil
	}))
}

func inRack[In, Out any](s *server, operation func(*spool.Rack, context.Context, In) (Out, error)) func(context.Context, nodeproto.Request[In]) (Out, error) {
	return func(ctx context.Context, request nodeproto.Request[In]) (none Out, _ error) {
		dir, err := s.folder(request.Controller)
		if err != nil {
			return none, err
		}
		rack, err := s.racks.get(dir)
		if err != nil {
			return none, err
		}
		return operation(rack, ctx, request.Args)
	}
}

func noAnswer[In any](operation func(*spool.Rack, context.Context, In) error) func(*spool.Rack, context.Context, In) (transport.None, error) {
	return func(rack *spool.Rack, ctx context.Context, in In) (transport.None, error) {
		return transport.None{}, operation(rack, ctx, in)
	}
}
