package agentwork_test

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes/nodestest"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// machine stands in for a node's spawner and helper, so that a test can act
// between any two calls. Its CLI answers each input with the next of its replies.
type machine struct {
	replies []string
	// exit is how the CLI ends when it has no reply left.
	exit        spawnerproto.Exit
	setupStatus int
	// chunk is the most that one read returns.
	chunk int
	// afterCall runs once a call has had its effect, and before the caller hears of it.
	afterCall func()

	mu      sync.Mutex
	workers map[string]*fakeWorker
	spawns  int
	// inputs are those that reached the CLI.
	inputs []string
}

type fakeWorker struct {
	setup  bool
	output string
	seq    int64
	exit   *spawnerproto.Exit
}

func handle[In, Out any](m *machine, mux *http.ServeMux, method transport.Method[In, Out], serve func(In) (Out, error)) {
	method.Handle(mux, func(_ context.Context, in In) (Out, error) {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.afterCall != nil {
			defer m.afterCall()
		}
		return serve(in)
	})
}

func answer[In, Out any](out Out) func(In) (Out, error) {
	return func(In) (Out, error) { return out, nil }
}

func (m *machine) start(t *testing.T) *nodes.Fleet {
	m.workers = map[string]*fakeWorker{}
	mux := http.NewServeMux()
	handle(m, mux, nodeproto.FindCLIsMethod, answer[nodeproto.Request[transport.None]](nodeproto.Inventory{}))
	handle(m, mux, nodeproto.PrepareCLIMethod, answer[nodeproto.Request[nodeproto.CLISpec]](nodeproto.Installation{Argv: []string{string(config.Claude)}}))
	handle(m, mux, nodeproto.PrepareMethod, answer[nodeproto.Request[nodeproto.Workspace]](nodeproto.Prepared{Dir: "/work"}))
	handle(m, mux, nodeproto.CommitMethod, answer[nodeproto.Request[nodeproto.CommitRequest]](nodeproto.Committed{Head: "abc"}))
	handle(m, mux, spawnerproto.SpawnMethod, m.spawn)
	handle(m, mux, spawnerproto.SendMethod, m.send)
	handle(m, mux, spawnerproto.ReadMethod, m.read)
	handle(m, mux, spawnerproto.StopMethod, m.stop)
	handle(m, mux, spawnerproto.ListMethod, func(spawnerproto.ListRequest) (all []spawnerproto.Worker, _ error) {
		for id := range m.workers {
			all = append(all, spawnerproto.Worker{ID: id})
		}
		return all, nil
	})
	handle(m, mux, spawnerproto.ReleaseMethod, func(key spawnerproto.Key) (transport.None, error) {
		delete(m.workers, key.ID)
		return transport.None{}, nil
	})

	return nodestest.Fleet(t, mux)
}

func (m *machine) held() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(maps.Keys(m.workers))
}

func (m *machine) spawn(request spawnerproto.StartRequest) (spawnerproto.Worker, error) {
	if m.workers[request.ID] == nil {
		m.workers[request.ID] = &fakeWorker{setup: request.Spec.Argv[0] != string(config.Claude)}
		m.spawns++
	}
	return spawnerproto.Worker{ID: request.ID}, nil
}

func (m *machine) worker(id string) (*fakeWorker, error) {
	if w := m.workers[id]; w != nil {
		return w, nil
	}
	return nil, api.Errorf(api.CodeNotFound, "no worker %s", id)
}

func (m *machine) send(request spawnerproto.SendRequest) (none transport.None, _ error) {
	w, err := m.worker(request.ID)
	if err != nil || request.Input.Seq != w.seq+1 || w.exit != nil {
		return none, err
	}
	w.seq++
	if w.setup {
		w.output, w.exit = "set up\n", &spawnerproto.Exit{Cause: spawnerproto.Exited, Code: m.setupStatus}
		return none, nil
	}
	m.inputs = append(m.inputs, string(request.Input.Data))
	w.output += m.replies[w.seq-1]
	if int(w.seq) == len(m.replies) {
		w.exit = &m.exit
	}
	return none, nil
}

func (m *machine) read(request spawnerproto.ReadRequest) (chunk spawnerproto.Chunk, _ error) {
	w, err := m.worker(request.ID)
	if err != nil {
		return chunk, err
	}
	rest := w.output[request.Offset:]
	chunk.Data = []byte(rest[:min(len(rest), m.chunk)])
	if len(chunk.Data) == len(rest) {
		chunk.Exit = w.exit
	}
	return chunk, nil
}

func (m *machine) stop(key spawnerproto.Key) (spawnerproto.Exit, error) {
	w, err := m.worker(key.ID)
	if err != nil {
		return spawnerproto.Exit{}, err
	}
	if w.exit == nil {
		w.exit = &spawnerproto.Exit{Cause: spawnerproto.Stopped}
	}
	return *w.exit, nil
}
