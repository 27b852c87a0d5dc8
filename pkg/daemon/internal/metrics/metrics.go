// Package metrics serves the daemon's figures to Prometheus.
//
// Every label's values come from a fixed list or from the owner's config, never
// from a request, so no caller can make the number of series grow. What the
// database knows is read at each scrape, and so is right after a restart too.
package metrics

import (
	"context"
	"log/slog"
	"net/http"
	"runtime"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference/backends"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
	"github.com/firefly-bridge/firefly/pkg/internal/buildinfo"
)

// Sources are the parts of the daemon that are measured.
type Sources struct {
	DB       *store.Store
	Queue    *jobs.Queue
	Gates    *gates.Gates
	Profiles *profiles.Registry
	Nodes    func() []api.Node
	Workers  func() []backends.Stats
	// Mirrored returns the last audit entry sent to the journal. It is nil without a mirror.
	Mirrored func() int64
}

// Metrics is the daemon's own registry.
type Metrics struct {
	registry *prometheus.Registry

	requests        *prometheus.CounterVec
	requestDuration *prometheus.HistogramVec
	firstToken      *prometheus.HistogramVec
	queueWait       *prometheus.HistogramVec
	attempts        *prometheus.CounterVec
	attemptDuration *prometheus.HistogramVec
	tokens          *prometheus.CounterVec
	commitDuration  prometheus.Histogram
	commitWrites    prometheus.Counter
}

// New starts measuring. It is for wiring, before the queue is in use.
func New(sources Sources) *Metrics {
	registry := prometheus.NewRegistry()
	named := prometheus.WrapRegistererWithPrefix("firefly_", registry)
	with := promauto.With(named)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
		return with.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
	}
	answers := []float64{.005, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 180, 600}
	work := []float64{.01, .1, .5, 1, 2.5, 5, 15, 60, 300, 900, 3600, 7200, 28800}
	m := &Metrics{
		registry:        registry,
		requests:        counter("http_requests_total", "HTTP requests answered. A stream that fails after it has begun counts as 200.", "route", "code"),
		requestDuration: histogram("http_request_duration_seconds", "Time from a request's headers to the end of its answer.", answers, "route"),
		firstToken:      histogram("first_token_seconds", "Time until a model API had the first delta, or without streaming the whole answer.", answers, "profile"),
		queueWait:       histogram("queue_wait_seconds", "Time that jobs were queued before an attempt.", work, "profile", "execution"),
		attempts:        counter("attempts_total", "Attempts ended, by the state that they left their job in.", "profile", "execution", "state"),
		attemptDuration: histogram("attempt_duration_seconds", "Time that attempts ran.", work, "profile", "execution"),
		tokens:          counter("tokens_total", "Tokens that the CLIs reported. Each is of one kind: input, cache_read, cache_write, output or reasoning.", "profile", "kind"),
		commitDuration: with.NewHistogram(prometheus.HistogramOpts{
			Name: "commit_duration_seconds", Help: "Time to write one group of changes to disk.",
			Buckets: []float64{.00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, 1, 5},
		}),
		commitWrites: with.NewCounter(prometheus.CounterOpts{Name: "commit_writes_total", Help: "Changes written, in all groups."}),
	}
	with.NewGauge(prometheus.GaugeOpts{
		Name: "build_info", Help: "Always 1. Its labels tell the build.",
		ConstLabels: prometheus.Labels{"version": buildinfo.Version, "go_version": runtime.Version()},
	}).Set(1)
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "goroutines", Help: "The daemon's goroutines, which follow its open requests and workers."},
		func() float64 { return float64(runtime.NumGoroutine()) })
	named.MustRegister(newState(sources), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	sources.DB.Observe(func(commit store.Commit) {
		m.commitDuration.Observe(commit.Duration.Seconds())
		m.commitWrites.Add(float64(commit.Writes))
	})
	sources.Queue.OnTransition(func(_ context.Context, tx *store.Tx, t jobs.Transition) error {
		tx.AfterCommit(func() { m.observe(t) })
		return nil
	})
	return m
}

// Handler serves the figures. It checks no authority.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
		// On loopback a compressor would cost more memory than it saves anything.
		DisableCompression: true,
	})
}

func (m *Metrics) observe(t jobs.Transition) {
	before, after := t.Before, t.After
	execution := string(after.Execution)
	switch {
	case t.Trigger == jobs.Start:
		m.queueWait.WithLabelValues(after.Profile, execution).Observe(max(after.UpdatedAt.Sub(before.QueuedAt), 0).Seconds())
	case before.State.Live() && !after.State.Live():
		m.attempts.WithLabelValues(after.Profile, execution, string(after.State)).Inc()
		m.attemptDuration.WithLabelValues(after.Profile, execution).Observe(max(after.Spent-before.Spent, 0).Seconds())
		earlier := byKind(before.Usage)
		for kind, total := range byKind(after.Usage) {
			// The figures are a CLI's, and a counter panics at a negative one.
			m.tokens.WithLabelValues(after.Profile, kind).Add(float64(max(total-earlier[kind], 0)))
		}
	}
}

// byKind splits usage into parts that do not overlap, so that they can be summed.
func byKind(u api.Usage) map[string]int64 {
	return map[string]int64{
		"input":       u.InputTokens - u.CachedInputTokens - u.CacheWriteTokens,
		"cache_read":  u.CachedInputTokens,
		"cache_write": u.CacheWriteTokens,
		"output":      u.OutputTokens - u.ReasoningTokens,
		"reasoning":   u.ReasoningTokens,
	}
}
