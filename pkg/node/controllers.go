package node

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"sync"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// folders is where each controller has a folder of its own.
type folders string

// join joins names that came in a request, each of which must be one plain component.
func (f folders) join(names ...string) (string, error) {
	dir := string(f)
	for _, name := range names {
		if name == "" || name[0] == '.' || name[0] == '/' || name != filepath.Base(name) {
			return "", api.Errorf(api.CodeInvalidRequest, "%q cannot name a controller or a profile", name)
		}
		dir = filepath.Join(dir, name)
	}
	return dir, nil
}

// perController holds a part for each controller, open from that controller's first call on.
type perController[T io.Closer] struct {
	folders folders
	open    func(dir string) (T, error)

	mu    sync.Mutex
	parts map[string]T
}

func newPerController[T io.Closer](f folders, open func(dir string) (T, error)) *perController[T] {
	return &perController[T]{folders: f, open: open, parts: map[string]T{}}
}

func (p *perController[T]) get(controller string) (part T, _ error) {
	dir, err := p.folders.join(controller)
	if err != nil {
		return part, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if part, ok := p.parts[dir]; ok {
		return part, nil
	}
	if part, err = p.open(dir); err == nil {
		p.parts[dir] = part
	}
	return part, err
}

// Close closes every part.
func (p *perController[T]) Close() (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, part := range p.parts {
		err = errors.Join(err, part.Close())
	}
	return err
}

// method is a part's method, as an expression such as (*spool.Set).Push gives it.
type method[T, In, Out any] = func(T, context.Context, In) (Out, error)

// on serves a method of the part that belongs to the controller that asks.
func on[T, In, Out any](partOf func(controller string) (T, error), call method[T, In, Out]) func(context.Context, nodeproto.Request[In]) (Out, error) {
	return func(ctx context.Context, request nodeproto.Request[In]) (none Out, _ error) {
		part, err := partOf(request.Controller)
		if err != nil {
			return none, err
		}
		return call(part, ctx, request.Args)
	}
}

// streamOn is [on] for a stream.
func streamOn[T, In any](
	partOf func(controller string) (T, error), serve func(T, context.Context, In, transport.Upgrade) error,
) func(context.Context, nodeproto.Request[In], transport.Upgrade) error {
	return func(ctx context.Context, request nodeproto.Request[In], upgrade transport.Upgrade) error {
		part, err := partOf(request.Controller)
		if err != nil {
			return err
		}
		return serve(part, ctx, request.Args, upgrade)
	}
}
