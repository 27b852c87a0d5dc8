package transport

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	headerTimeout = 30 * time.Second
	// idleTimeout is longer than any common client keeps an unused connection.
	idleTimeout = 15 * time.Minute
	maxHeader   = 64 << 10
	// maxConnections bounds what stalled callers can hold. One more is closed at once.
	maxConnections = 4096
	// lastWords is how long a canceled handler has to write its error.
	lastWords = time.Second
)

// Serve answers requests until ctx ends or a listener fails. It then stops
// accepting, gives running requests the grace period, cancels their contexts, and
// waits for their handlers.
//
// Unlike [http.Server.Shutdown], it still answers a connection that was accepted
// but not yet read. Later ones wait in the supervisor's socket, so a restart
// drops no request.
func Serve(ctx context.Context, handler http.Handler, grace time.Duration, listeners ...net.Listener) error {
	requests, cancelRequests := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelRequests()
	var busy sync.WaitGroup
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			busy.Add(1) // an upgraded connection is no longer counted, but its handler must be
			defer busy.Done()
			handler.ServeHTTP(w, r)
		}),
		ConnState:         countConnections(&busy),
		BaseContext:       func(net.Listener) context.Context { return requests },
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeader,
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	err := accept(ctx, server, listeners)

	server.SetKeepAlivesEnabled(false)
	defer time.AfterFunc(grace, cancelRequests).Stop()
	defer time.AfterFunc(grace+lastWords, func() { _ = server.Close() }).Stop()
	busy.Wait()
	return err
}

func accept(ctx context.Context, server *http.Server, listeners []net.Listener) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, listener := range listeners {
		group.Go(func() error {
			defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
			if err := server.Serve(listener); !errors.Is(err, net.ErrClosed) {
				return err
			}
			return nil
		})
	}
	return group.Wait()
}

func countConnections(open *sync.WaitGroup) func(net.Conn, http.ConnState) {
	var count atomic.Int64
	return func(conn net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			open.Add(1)
			if count.Add(1) > maxConnections {
				_ = conn.Close()
			}
		case http.StateClosed, http.StateHijacked:
			count.Add(-1)
			open.Done()
		case http.StateActive, http.StateIdle:
		}
	}
}
