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
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/backends"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/checks"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/internal/buildinfo"
)

// Sources are the parts of the daemon that are measured.
type Sources struct {
	DB       *store.Store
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
	checks          *prometheus.CounterVec
	checkDuration   *prometheus.HistogramVec
	notifications   *prometheus.CounterVec
	landings        *prometheus.CounterVec
	scheduleStarts  *prometheus.CounterVec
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
		checks:          counter("checks_total", "Runs of a check, after a turn or before a landing, by how they came out.", "stage", "state"),
		checkDuration:   histogram("check_duration_seconds", "Time that checks ran, with any setup before them.", work, "stage"),
		notifications:   counter("notifications_total", "Tries to send a notification, by outcome: sent, failed or dropped.", "outcome"),
		landings:        counter("landings_total", "Work that has left a branch's queue: landed, repairing or failed.", "state"),
		scheduleStarts:  counter("schedule_starts_total", "Starts of a schedule that have come to an end: succeeded, failed, canceled or skipped.", "state"),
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
	m.startAtZero()

	sources.DB.Observe(func(commit store.Commit) {
		m.commitDuration.Observe(commit.Duration.Seconds())
		m.commitWrites.Add(float64(commit.Writes))
	})
	return m
}

// startAtZero lets a query see the first failure as an increase.
func (m *Metrics) startAtZero() {
	for _, stage := range []checks.Stage{checks.AfterTurn, checks.BeforeLanding} {
		m.checkDuration.WithLabelValues(string(stage))
		for _, state := range []api.CheckState{api.CheckPassed, api.CheckFailed, api.CheckTimedOut, api.CheckNotRun} {
			m.checks.WithLabelValues(string(stage), string(state))
		}
	}
	for _, state := range []api.LandingState{api.LandingLanded, api.LandingRepairing, api.LandingFailed} {
		m.landings.WithLabelValues(string(state))
	}
	for _, state := range []api.StartState{api.StartSucceeded, api.StartFailed, api.StartCanceled, api.StartSkipped} {
		m.scheduleStarts.WithLabelValues(string(state))
	}
	for _, outcome := range []string{"sent", "failed", "dropped"} {
		m.notifications.WithLabelValues(outcome)
	}
}

// Handler serves the figures. It checks no authority.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
		// On loopback a compressor would cost more memory than it saves anything.
		DisableCompression: true,
	})
}

// OnTransition is the queue's hook that counts and times attempts.
func (m *Metrics) OnTransition(_ context.Context, tx *store.Tx, t jobs.Transition) error {
	tx.AfterCommit(func() { m.observe(t) })
	return nil
}

// ObserveCheck counts and times a run of a check.
func (m *Metrics) ObserveCheck(stage checks.Stage, state api.CheckState, took time.Duration) {
	m.checks.WithLabelValues(string(stage), string(state)).Inc()
	m.checkDuration.WithLabelValues(string(stage)).Observe(max(took, 0).Seconds())
}

// ObserveLanding counts work that has left a queue.
func (m *Metrics) ObserveLanding(state api.LandingState) {
	m.landings.WithLabelValues(string(state)).Inc()
}

// ObserveStart counts what has come of a schedule's start.
func (m *Metrics) ObserveStart(state api.StartState) {
	m.scheduleStarts.WithLabelValues(string(state)).Inc()
}

// ObserveNotification counts a try to send a notification.
func (m *Metrics) ObserveNotification(outcome string) { m.notifications.WithLabelValues(outcome).Inc() }

func (m *Metrics) observe(t jobs.Transition) {
	before, after := t.Before, t.After
	execution := string(after.Execution)
	switch {
	case t.Trigger == jobs.Start:
		m.queueWait.WithLabelValues(after.Profile, execution).Observe(max(after.UpdatedAt.Sub(before.QueuedAt), 0).Seconds())
	case before.State.Live() && !after.State.Live():
		m.attempts.WithLabelValues(after.Profile, execution, string(after.State)).Inc()
		ran := after.Spent - before.Spent
		if t.Trigger == jobs.Repair { // whose turn starts with a whole deadline
			ran = after.UpdatedAt.Sub(before.StartedAt)
		}
		m.attemptDuration.WithLabelValues(after.Profile, execution).Observe(max(ran, 0).Seconds())
		earlier, metered := byKind(before.Usage), byKind(before.Metered)
		for kind, total := range byKind(after.Usage) {
			// The figures are a CLI's, and a counter panics at a negative one.
			m.tokens.WithLabelValues(after.Profile, kind).Add(float64(max(total-earlier[kind]+metered[kind], 0)))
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
