// Package scripted is a stand-in for the model services behind the Codex and
// Claude Code CLIs. It speaks both wire formats on loopback, so the real CLIs
// run against it unmodified, and it hides the difference from tests: a
// [Request] reads the same whichever CLI sent it, and a [Reply] suits either.
//
// A request goes to the [Script] whose marker it holds, so parallel tests can
// share one model without seeing each other's traffic.
package scripted

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

// Provider names a CLI, and with it a wire format.
type Provider string

// The providers, spelled as in Firefly's configuration.
const (
	Codex  Provider = "codex"
	Claude Provider = "claude"
)

// Providers lists both providers, for tests that run on each.
func Providers() []Provider { return []Provider{Codex, Claude} }

// DefaultText answers a request that holds no script's marker.
const DefaultText = "This answer is scripted: no real model was asked."

// Options adjust a [Model]. The zero value suits a test.
type Options struct {
	// Addr is the address to listen on. Empty means a free loopback port.
	Addr string
	// Default answers requests that hold no marker. Nil means [DefaultText].
	Default func(*Request) Reply
	// Forget keeps no request, which a long-running model needs to stay small.
	Forget bool
}

// Model is a running scripted model. Its methods are safe for concurrent use.
type Model struct {
	opts    Options
	url     string
	server  *http.Server
	served  chan error
	account account

	mu       sync.Mutex
	scripts  map[string]*Script
	requests []*Request
}

// Start serves a model until [Model.Close].
func Start(opts Options) (*Model, error) {
	if opts.Addr == "" {
		opts.Addr = "127.0.0.1:0"
	}
	if opts.Default == nil {
		opts.Default = func(*Request) Reply { return Text(DefaultText) }
	}
	listener, err := net.Listen("tcp", opts.Addr)
	if err != nil {
		return nil, fmt.Errorf("start the scripted model: %w", err)
	}
	m := &Model{
		opts:    opts,
		url:     "http://" + listener.Addr().String(),
		served:  make(chan error, 1),
		scripts: map[string]*Script{},
	}
	m.server = &http.Server{Handler: m.routes(), ReadHeaderTimeout: time.Minute}
	go func() {
		defer close(m.served)
		m.served <- m.server.Serve(listener)
	}()
	return m, nil
}

// URL is the model's origin, such as http://127.0.0.1:40123.
func (m *Model) URL() string { return m.url }

// Close stops the model and cuts every open reply. It may be called again.
func (m *Model) Close() error {
	err := m.server.Close()
	if served, first := <-m.served; first && !errors.Is(served, http.ErrServerClosed) {
		return served
	}
	return err
}

// Requests returns every model request so far, whichever script took it.
func (m *Model) Requests() []*Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

func (m *Model) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/responses", m.serveCodex)
	mux.HandleFunc("POST /v1/messages", m.serveClaude)
	// Codex tries a WebSocket first, and falls back at once on this status.
	mux.HandleFunc("GET /v1/responses", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusUpgradeRequired)
	})
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, object{"models": []any{}})
	})
	mux.HandleFunc("POST /v1/messages/count_tokens", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, object{"input_tokens": defaultUsage().Input})
	})
	mux.HandleFunc("POST /oauth/token", m.account.serveRefresh)
	mux.HandleFunc("GET /backend-api/wham/accounts/check", m.account.serveCheck)
	mux.HandleFunc("GET /backend-api/wham/usage", m.account.serveUsage)
	return mux
}

func (m *Model) serveCodex(w http.ResponseWriter, r *http.Request) {
	req, ok := readRequest(w, r, parseCodex)
	if !ok {
		return
	}
	out := &codexWriter{events: events{w: w}, req: req}
	if accessExpired(r.Header.Get("Authorization")) {
		out.refuse(http.StatusUnauthorized, "the access token has expired")
		return
	}
	play(r.Context(), req, m.route(req), out)
}

func (m *Model) serveClaude(w http.ResponseWriter, r *http.Request) {
	req, ok := readRequest(w, r, parseClaude)
	if !ok {
		return
	}
	out := &claudeWriter{events: events{w: w}, req: req}
	if req.probe {
		play(r.Context(), req, Text("ok"), out)
		return
	}
	play(r.Context(), req, m.route(req), out)
}

func readRequest(w http.ResponseWriter, r *http.Request, parse func(*Request) error) (*Request, bool) {
	body, err := io.ReadAll(r.Body)
	req := &Request{Header: r.Header, Body: body, Received: time.Now(), done: make(chan struct{})}
	if err == nil {
		err = parse(req)
	}
	if err != nil {
		http.Error(w, "the scripted model cannot read this request: "+err.Error(), http.StatusBadRequest)
		return nil, false
	}
	return req, true
}

// route records a request and asks its script for the reply.
func (m *Model) route(req *Request) Reply {
	markers := req.markers()
	m.mu.Lock()
	if !m.opts.Forget {
		m.requests = append(m.requests, req)
	}
	var script *Script
	for _, marker := range markers {
		if script = m.scripts[marker]; script != nil {
			break
		}
	}
	m.mu.Unlock()
	if script == nil {
		return m.opts.Default(req)
	}
	return script.take(req, !m.opts.Forget)
}
