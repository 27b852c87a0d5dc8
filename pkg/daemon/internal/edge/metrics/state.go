package metrics

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/agents"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/bus"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/attention"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/landing"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/ledger"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/notifier"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/scheduler"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/schedules"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

const scrapeTimeout = 10 * time.Second

// state collects what is already counted elsewhere. A scrape starts no worker, and
// its cost does not grow with the jobs stored.
type state struct {
	Sources
	all []*prometheus.Desc

	jobs, queueDepth, schedulerPaused              *prometheus.Desc
	gateClosed, gateReopens, quotaUsed             *prometheus.Desc
	poolTurns, workers, workerStarts, workerBytes  *prometheus.Desc
	agents, agentActivity, landingQueue            *prometheus.Desc
	attention, unsent, schedules                   *prometheus.Desc
	usedTokens, requests, unknownRequests          *prometheus.Desc
	mirrorLag, deliveries, nodeConnected, nodeJobs *prometheus.Desc
}

func newState(sources Sources) *state {
	s := &state{Sources: sources}
	describe := func(name, help string, labels ...string) *prometheus.Desc {
		desc := prometheus.NewDesc(name, help, labels, nil)
		s.all = append(s.all, desc)
		return desc
	}
	s.jobs = describe("jobs", "Jobs stored, by state.", "execution", "state")
	s.queueDepth = describe("queue_depth", "Jobs that wait to start.", "profile", "execution")
	s.landingQueue = describe("landing_queue_depth", "Work in the queues of all branches.")
	s.attention = describe("attention_items", "What waits for a person, by kind.", "kind")
	s.schedules = describe("schedules", "Schedules, by state.", "state")
	s.usedTokens = describe("usage_tokens_total", "Tokens in the ledger, by the API token's name. Each is of one kind: input, cache_read, cache_write, output or reasoning.", "token", "profile", "kind")
	s.requests = describe("usage_requests_total", "Completions and agents' turns in the ledger.", "token", "profile")
	s.unknownRequests = describe("usage_unknown_requests_total", "Those among them that may have used more than they reported.", "token", "profile")
	s.unsent = describe("notifications_pending", "Notifications that a receiver has yet to take.")
	s.schedulerPaused = describe("scheduler_paused", "1 while the owner has paused the scheduler.")
	s.gateClosed = describe("gate_closed", "1 while any of a provider's work is held back for this reason: quota, overage, signed_out, unreachable or not_installed.", "provider", "reason")
	s.gateReopens = describe("gate_reopen_timestamp_seconds", "When a closed gate opens by itself, if it does.", "provider")
	s.quotaUsed = describe("quota_used_ratio", "Share of a usage window spent, as the CLI last reported it.", "provider", "window")
	s.poolTurns = describe("pool_turns_total", "Model turns, by the worker they found: continued, warm or cold.", "profile", "worker")
	s.workers = describe("workers", "Inference worker processes.", "profile")
	s.workerStarts = describe("worker_starts_total", "Inference worker processes started.", "profile")
	s.workerBytes = describe("worker_memory_bytes", "Memory of the inference workers when last measured.", "profile")
	s.agents = describe("agents", "Agents of runs that are not archived, by state.", "state")
	s.agentActivity = describe("agent_activity", "Running agents, by activity: working, idle, needs-input or unknown.", "activity")
	s.nodeConnected = describe("node_connected", "1 while a node is connected.", "node")
	s.nodeJobs = describe("node_jobs", "Agent jobs and commands of a node, by state: queued or running.", "node", "state")
	s.deliveries = describe("bus_deliveries", "Deliveries to agents whose run is not archived, by state.", "state")
	s.mirrorLag = describe("journal_lag_entries", "Audit entries not yet mirrored to the journal. 0 where there is no journal.")
	return s
}

func (s *state) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range s.all {
		out <- desc
	}
}

func (s *state) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	s.collectWorkers(out)
	err := s.DB.Read(ctx, func(ctx context.Context, tx *store.Tx) error {
		for _, collect := range []func(context.Context, *store.Tx, sink) error{
			s.collectJobs, s.collectNodes, s.collectLandings, s.collectGates, s.collectAgents, s.collectBus, s.collectMirror, s.collectAttention, s.collectSchedules, s.collectUsage,
		} {
			if err := collect(ctx, tx, out); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		out <- prometheus.NewInvalidMetric(s.jobs, err)
	}
}

type sink chan<- prometheus.Metric

func (out sink) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

func (out sink) counter(desc *prometheus.Desc, value uint64, labels ...string) {
	out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(value), labels...)
}

func (out sink) flag(desc *prometheus.Desc, set bool, labels ...string) {
	if set {
		out.gauge(desc, 1, labels...)
	} else {
		out.gauge(desc, 0, labels...)
	}
}

func (s *state) collectNodes(ctx context.Context, tx *store.Tx, out sink) error {
	counts, err := jobs.ActiveCounts(ctx, tx)
	for _, node := range s.Nodes() {
		running, queued := jobs.LoadOf(counts, node.Name)
		out.flag(s.nodeConnected, node.State == api.NodeConnected, node.Name)
		out.gauge(s.nodeJobs, float64(running), node.Name, string(api.JobRunning))
		out.gauge(s.nodeJobs, float64(queued), node.Name, string(api.JobQueued))
	}
	return err
}

func (s *state) collectWorkers(out sink) {
	for _, stats := range s.Workers() {
		out.counter(s.poolTurns, stats.Continued, stats.Profile, "continued")
		out.counter(s.poolTurns, stats.Warm, stats.Profile, "warm")
		out.counter(s.poolTurns, stats.Cold, stats.Profile, "cold")
		out.counter(s.workerStarts, stats.Started, stats.Profile)
		out.gauge(s.workers, float64(stats.Processes), stats.Profile)
		out.gauge(s.workerBytes, float64(stats.Memory), stats.Profile)
	}
}

// collectJobs reports zeros too, since a rule cannot compare a series that is absent.
func (s *state) collectJobs(ctx context.Context, tx *store.Tx, out sink) error {
	counts, err := jobs.Counts(ctx, tx)
	if err != nil {
		return err
	}
	byState, queued := map[[2]string]int64{}, map[[2]string]int64{}
	for _, execution := range jobs.Executions(func(jobs.Kind) bool { return true }) {
		for _, jobState := range api.JobStates() {
			byState[[2]string{string(execution), string(jobState)}] = 0
		}
	}
	for _, profile := range s.Profiles.All() {
		for _, execution := range jobs.Executions(func(kind jobs.Kind) bool { return kind.UsesCLI }) {
			queued[[2]string{profile.Name, string(execution)}] = 0
		}
	}
	for _, count := range counts {
		byState[[2]string{string(count.Execution), string(count.State)}] += count.Jobs
		if count.State == api.JobQueued {
			queued[[2]string{count.Profile, string(count.Execution)}] += count.Jobs
		}
	}
	for labels, n := range byState {
		out.gauge(s.jobs, float64(n), labels[:]...)
	}
	for labels, n := range queued {
		out.gauge(s.queueDepth, float64(n), labels[:]...)
	}
	scheduling, err := scheduler.State(ctx, tx)
	out.flag(s.schedulerPaused, scheduling.Paused)
	return err
}

func (s *state) collectGates(ctx context.Context, tx *store.Tx, out sink) error {
	accounts := profiles.Accounts(s.Profiles.All())
	for _, provider := range config.Providers() {
		if provider.Can(api.CanServeModels) {
			accounts = append(accounts, string(provider))
		}
	}
	slices.Sort(accounts)
	for _, account := range slices.Compact(accounts) {
		status, err := s.Gates.Status(ctx, tx, account)
		if err != nil {
			return err
		}
		holds := append([]api.Hold{{Pause: status.Pause}}, status.Holds...)
		for _, reason := range []api.PauseReason{api.PauseQuota, api.PauseOverage, api.PauseSignedOut, api.PauseUnreachable, api.PauseNotInstalled} {
			closed := slices.ContainsFunc(holds, func(hold api.Hold) bool { return hold.Pause != nil && hold.Pause.Reason == reason })
			out.flag(s.gateClosed, closed, status.Name, string(reason))
		}
		if status.Pause != nil && !status.Pause.ResumeAt.IsZero() {
			out.gauge(s.gateReopens, float64(status.Pause.ResumeAt.Unix()), status.Name)
		}
		for _, window := range status.Windows {
			out.gauge(s.quotaUsed, window.UsedPercent/100, status.Name, window.Name)
		}
	}
	return nil
}

func (s *state) collectMirror(ctx context.Context, tx *store.Tx, out sink) error {
	head, err := audit.Head(ctx, tx)
	sent := head
	if s.Mirrored != nil {
		sent = s.Mirrored()
	}
	out.gauge(s.mirrorLag, float64(max(head-sent, 0)))
	return err
}

func (s *state) collectAgents(ctx context.Context, tx *store.Tx, out sink) error {
	retained, err := agents.All(ctx, tx)
	byState, byActivity := map[api.AgentState]float64{}, map[api.Activity]float64{}
	for _, agent := range retained {
		if byState[agent.State]++; agent.State == api.AgentRunning {
			byActivity[agent.Activity]++
		}
	}
	for _, agentState := range api.AgentStates() {
		out.gauge(s.agents, byState[agentState], string(agentState))
	}
	for _, activity := range []api.Activity{api.ActivityWorking, api.ActivityIdle, api.ActivityNeedsInput, api.ActivityUnknown} {
		out.gauge(s.agentActivity, byActivity[activity], string(activity))
	}
	return err
}

func (s *state) collectBus(ctx context.Context, tx *store.Tx, out sink) error {
	counts, err := bus.Counts(ctx, tx)
	for _, deliveryState := range api.DeliveryStates() {
		out.gauge(s.deliveries, float64(counts[deliveryState]), string(deliveryState))
	}
	return err
}

func (s *state) collectLandings(ctx context.Context, tx *store.Tx, out sink) error {
	queued, err := landing.Count(ctx, tx)
	out.gauge(s.landingQueue, float64(queued))
	return err
}

func (s *state) collectAttention(ctx context.Context, tx *store.Tx, out sink) error {
	counts, err := attention.Count(ctx, tx, auth.Owner())
	if err != nil {
		return err
	}
	for _, kind := range api.AttentionKinds() {
		out.gauge(s.attention, float64(counts[kind]), string(kind))
	}
	pending, err := notifier.Pending(ctx, tx)
	var total int64
	for _, count := range pending {
		total += count
	}
	out.gauge(s.unsent, float64(total))
	return err
}

func (s *state) collectSchedules(ctx context.Context, tx *store.Tx, out sink) error {
	counts, err := schedules.Count(ctx, tx)
	for state, n := range counts {
		out.gauge(s.schedules, float64(n), string(state))
	}
	return err
}

func (s *state) collectUsage(ctx context.Context, tx *store.Tx, out sink) error {
	totals, err := ledger.Totals(ctx, tx)
	for key, row := range totals {
		for kind, n := range byKind(row.Usage) {
			out.counter(s.usedTokens, uint64(max(n, 0)), key[0], key[1], kind)
		}
		out.counter(s.requests, uint64(row.Requests), key[:]...)
		out.counter(s.unknownRequests, uint64(row.Unknown), key[:]...)
	}
	return err
}
