package codex

import (
	"context"
	"net"
	"net/http"
	"path/filepath"
	"sync"

	"github.com/firefly-bridge/firefly/pkg/internal/buildinfo"
	"github.com/firefly-bridge/firefly/pkg/internal/codexrpc"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
	"github.com/firefly-bridge/firefly/pkg/node/internal/adapter"
)

// bridge stands between the TUI and its app-server, and takes the helper's requests.
type bridge struct {
	launch    adapter.Launch
	server    *server
	tuiSocket string
	endpoint  adapter.Endpoint
	// conn is the bridge's own, for the queue.
	conn   *codexrpc.Conn
	config userConfig

	closers []func()
	tasks   sync.WaitGroup
	// releaseSockets ends the validity of the sockets' paths.
	releaseSockets func()

	mu sync.Mutex
	// thread is the one that the TUI shows.
	thread string
	// stalled holds the threads whose last turn was interrupted, after which Codex leaves the queue alone.
	stalled map[string]bool
}

func startBridge(ctx context.Context, launch adapter.Launch) (*bridge, error) {
	sockets, release, err := transport.ShortFolder(launch.Sockets, "app")
	if err != nil {
		return nil, err
	}
	server, err := startServer(ctx, launch.Argv, filepath.Join(sockets, "app"))
	if err != nil {
		release()
		return nil, err
	}
	b := &bridge{
		launch: launch, server: server, stalled: map[string]bool{}, closers: []func(){server.stop}, releaseSockets: release,
		tuiSocket: filepath.Join(sockets, "tui"), endpoint: adapter.Endpoint{Socket: filepath.Join(sockets, "in")},
	}
	if err = b.connect(ctx); err == nil {
		err = b.listen(ctx)
	}
	if err != nil {
		b.close()
		return nil, err
	}
	return b, nil
}

func (b *bridge) connect(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	socket, err := b.server.dial(ctx)
	if err != nil {
		return err
	}
	b.conn = codexrpc.Connect(objects{socket}, func(codexrpc.Message) {})
	b.closers = append(b.closers, func() { _ = b.conn.Close() })
	if err := b.conn.Call(ctx, codexrpc.MethodInitialize, codexrpc.InitializeParams{
		ClientInfo:   codexrpc.ClientInfo{Name: "firefly", Version: buildinfo.Version},
		Capabilities: codexrpc.Capabilities{ExperimentalAPI: true},
	}, nil); err != nil {
		return err
	}
	if err := b.conn.Notify(ctx, codexrpc.MethodInitialized); err != nil {
		return err
	}
	var read struct{ Config *userConfig }
	read.Config = &b.config
	return b.conn.Call(ctx, "config/read", object{"cwd": b.launch.Workspace}, &read)
}

func (b *bridge) listen(ctx context.Context) error {
	var listeners net.ListenConfig
	helper, err := listeners.Listen(ctx, "unix", b.endpoint.Socket)
	if err != nil {
		return err
	}
	b.closers = append(b.closers, func() { _ = helper.Close() })
	b.tasks.Go(func() { adapter.Serve(helper, b.answer) })

	tui, err := listeners.Listen(ctx, "unix", b.tuiSocket)
	if err != nil {
		return err
	}
	proxy := &http.Server{Handler: http.HandlerFunc(b.proxy), ReadHeaderTimeout: startTimeout}
	b.closers = append(b.closers, func() { _ = proxy.Close() })
	b.tasks.Go(func() { _ = proxy.Serve(tui) })
	return nil
}

func (b *bridge) close() {
	for _, end := range b.closers {
		end()
	}
	b.tasks.Wait()
	b.releaseSockets()
}

// record has nowhere to report a failure, since the terminal is the TUI's. Evidence
// that is lost leaves a delivery open, and a reconcile looks for it again.
func (b *bridge) record(entries ...adapter.Entry) { _ = b.launch.Journal().Append(entries...) }
