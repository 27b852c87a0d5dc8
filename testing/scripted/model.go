// Package scripted is a stand-in for the model services behind Codex, Claude Code,
// Gemini CLI and OpenCode. It speaks their wire formats on loopback, so the real CLIs
// run against it unmodified, and it hides the difference from tests: a
// [Request] reads the same whichever CLI sent it, and a [Reply] suits any.
//
// It refuses what the real services are known to refuse, in every test: each rule
// is kept with its source. An [Account] sets the plan and its usage.
//
// A request goes to the [Script] whose marker it holds, so parallel tests can
// share one model without seeing each other's traffic.
package scripted

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Provider names a CLI, and with it a wire format.
type Provider string

// The providers, spelled as in Firefly's configuration.
const (
	Codex    Provider = "codex"
	Claude   Provider = "claude"
	Gemini   Provider = "gemini"
	OpenCode Provider = "opencode"
)

// Providers lists the two that serve the model APIs, for tests that run on each.
func Providers() []Provider { return []Provider{Codex, Claude} }

// OverACP lists those that run only agent jobs.
func OverACP() []Provider { return []Provider{Gemini, OpenCode} }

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
	opts   Options
	url    string
	server *http.Server
	served chan error
	// life ends the WebSockets, which the server no longer knows of.
	life context.Context
	end  context.CancelFunc

	account             sharedAccount
	spentTokens         sync.Map
	refreshes, upgrades atomic.Int64

	mu       sync.Mutex
	scripts  map[string]*Script
	requests []*Request
	refusals []Refusal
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
	m.life, m.end = context.WithCancel(context.Background())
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
	m.end()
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
	mux.HandleFunc("POST /v1/messages", overHTTP(m.answerClaude))
	mux.HandleFunc("POST /v1/messages/count_tokens", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, object{"input_tokens": defaultUsage().Input})
	})
	mux.HandleFunc("POST /v1/responses", overHTTP(m.answerCodex))
	mux.HandleFunc("GET /v1/responses", m.serveSocket)
	mux.HandleFunc("GET /v1/models", m.serveModels)
	mux.HandleFunc("POST /oauth/token", m.serveRefresh)
	mux.HandleFunc("GET /backend-api/wham/accounts/check", serveAccountCheck)
	mux.HandleFunc("GET /backend-api/wham/usage", m.serveUsage)
	mux.HandleFunc("POST /v1/chat/completions", overHTTP(m.answerOpenCode))
	mux.HandleFunc("POST /v1internal:streamGenerateContent", overHTTP(m.answerGemini))
	mux.HandleFunc("POST /{call}", serveCodeAssist)
	return mux
}

func overHTTP(answer func(context.Context, *Request, channel)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err == nil {
			answer(r.Context(), newRequest(r.Header, body), &eventStream{w: w})
		}
	}
}

func (m *Model) answerCodex(ctx context.Context, req *Request, to channel) {
	defer close(req.done)
	_, req.WebSocket = to.(*socket)
	wire, err := parseCodex(req)
	switch {
	case err != nil:
		to.whole(http.StatusBadRequest, openAIError("invalid_json", "", err.Error()))
	case accessExpired(req.Header):
		to.whole(http.StatusUnauthorized, expiredToken())
	default:
		if wire.plan = m.account.now().CodexModels; enforce(m, codexRules, wire, to) {
			m.serve(ctx, req, &codexWriter{channel: to, req: req})
		}
	}
}

func (m *Model) answerClaude(ctx context.Context, req *Request, to channel) {
	defer close(req.done)
	wire, err := parseClaude(req)
	out := &claudeWriter{channel: to, req: req}
	switch {
	case err != nil:
		out.refuse(http.StatusBadRequest, err.Error())
	case !enforce(m, claudeRules, wire, to):
	case req.probe:
		play(ctx, req, Text("ok"), out)
	default:
		m.serve(ctx, req, out)
	}
}

// serve answers a sound request, if the account has the quota. No script sees one that it has not.
func (m *Model) serve(ctx context.Context, req *Request, out writer) {
	if meter(out, m.account.now(), req.Model) {
		play(ctx, req, m.route(req), out)
	}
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
