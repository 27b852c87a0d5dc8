//go:build system

// Package faults kills parts of Firefly, fills its disk and cuts its links while
// inference, jobs, workflows, landings and messages go through it, and checks that nothing
// acknowledged is lost and no effect is repeated.
//
// The seed fixes the order of the faults. Where each lands in the work is up to the machine.
package faults

import (
	"context"
	"errors"
	"flag"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/client"
	"github.com/firefly-bridge/firefly/testing/procs"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

var (
	kills = flag.Int("kills", 30, "how many processes to kill")
	seed  = flag.Uint64("seed", 1, "the seed of the faults")
)

const (
	config = `
[profiles.claude]
provider = "claude"
tools = ["Bash"]

[profiles.landing]
provider = "codex"
writable = ["~/checked"]
`
	diskBytes = 256 << 20
	// longestCalm is the most time between two faults, and longestOutage how long a link or disk is out.
	longestCalm   = 1200 * time.Millisecond
	longestOutage = 3 * time.Second
	// recovery is how long a full disk may still be felt once there is room.
	recovery = 3 * time.Second
)

func TestMain(m *testing.M) { suite.Main(m) }

// world is a controller and one node, and what has happened to them.
type world struct {
	*suite.Suite
	t   *testing.T
	far *suite.Remote
	// effects has a file for each piece of work, to which each of its commands adds a line.
	effects string
	// target is how the IDs of the workers to kill end.
	target string

	mu sync.Mutex
	// killed holds the IDs of the workers that were killed, which start with their attempt's.
	killed []string
	// full holds the start and end of each time that the disk was full.
	full  [][2]time.Time
	tally map[string]int
}

func TestNothingIsLostOrRepeatedUnderFaults(t *testing.T) {
	w := newWorld(t)
	w.endure(w.prepareLoad())
	w.checkJobs()
	w.checkLedger()
	w.checkMessages()
	w.checkRemains("job succeeded", "inference answered", "message read")
}

// endure repeats each kind of work for as long as the faults last.
func (w *world) endure(kinds []func(round int)) {
	loading, stopLoad := context.WithCancel(w.t.Context())
	var load sync.WaitGroup
	defer load.Wait()
	defer stopLoad()
	for _, work := range kinds {
		load.Go(func() {
			for round := 0; loading.Err() == nil; round++ {
				work(round)
			}
		})
	}
	w.inflict(rand.New(rand.NewPCG(*seed, 0)))
}

func newWorld(t *testing.T) *world {
	w := &world{Suite: suite.New(t, suite.Options{Config: config}), t: t, effects: t.TempDir(), tally: map[string]int{}}
	if err := errors.Join(os.MkdirAll(w.StateDir(), 0o700), unix.Mount("tmpfs", w.StateDir(), "tmpfs", 0, "size=256m,mode=700")); err != nil {
		t.Fatalf("mount a small disk, which needs root: %v", err)
	}
	t.Cleanup(func() {
		w.Stop(t)
		_ = w.Command(context.Background(), "stop", "--all").Run()
		_ = unix.Unmount(w.StateDir(), unix.MNT_DETACH)
	})
	w.Serve(t)
	w.far = w.AddNode(t, "far", scripted.Codex)
	return w
}

func (w *world) count(what string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tally[what]++
}

// inflict deals the faults from a shuffled deck, so that even a short run has each.
func (w *world) inflict(random *rand.Rand) {
	done := 0
	kill := func(name string, on *suite.Suite, part suite.Part) func() {
		return func() {
			on.Kill(w.t, part)
			w.count("kill " + name)
			done++
		}
	}
	killWorker := func() {
		if w.killWorker(random.Int(), random.IntN(2) == 0) {
			done++
		}
	}
	outage := func() { time.Sleep(time.Duration(random.Int64N(int64(longestOutage)))) }
	deck := slices.Concat(
		slices.Repeat([]func(){
			kill("daemon", w.Suite, suite.Daemon), kill("spawner", w.Suite, suite.Spawner), kill("helper", w.Suite, suite.Node), killWorker,
		}, 4),
		[]func(){
			kill("far spawner", w.far.Suite, suite.Spawner), kill("far helper", w.far.Suite, suite.Node),
			func() { w.far.Cut(w.t); outage(); w.far.Mend(w.t); w.count("cut link") },
			func() { w.fillDisk(outage) },
		},
	)
	for done < *kills {
		random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		for _, fault := range deck {
			time.Sleep(time.Duration(random.Int64N(int64(longestCalm))))
			fault()
		}
	}
}

// workers lists the shims of jobs and warm workers. Agents' terminals are the bus's
// fixed ends, and are left alone.
func (w *world) workers() []procs.Process {
	return slices.DeleteFunc(append(w.Processes(), w.far.Processes()...), func(p procs.Process) bool {
		return p.Name() != "firefly-shim" || strings.HasPrefix(p.Args[1], "-")
	})
}

// killWorker kills a worker's CLI, or its shim.
func (w *world) killWorker(pick int, spareShim bool) bool {
	var shims []procs.Process
	for start := time.Now(); len(shims) == 0; time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > longestOutage {
			return false
		}
		shims = slices.DeleteFunc(w.workers(), func(p procs.Process) bool { return !strings.HasSuffix(p.Args[1], w.target) })
	}
	shim := shims[pick%len(shims)]
	w.mu.Lock()
	w.killed = append(w.killed, shim.Args[1])
	w.mu.Unlock()
	victim, name := shim, "kill shim"
	if below := procs.Descendants(shim.PID); spareShim && len(below) > 0 {
		victim, name = below[0], "kill CLI"
	}
	victim.Signal(syscall.SIGKILL)
	w.count(name)
	return true
}

func (w *world) wasKilled(attempt api.Attempt) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.ContainsFunc(w.killed, func(id string) bool { return strings.HasPrefix(id, attempt.ID) })
}

func (w *world) fillDisk(outage func()) {
	filler, err := os.Create(filepath.Join(w.StateDir(), "filler"))
	if err != nil {
		w.t.Fatal(err)
	}
	w.mu.Lock()
	w.full = append(w.full, [2]time.Time{time.Now(), time.Now().Add(patience)})
	w.mu.Unlock()
	for step := int64(diskBytes); step > 0; step /= 2 {
		size, _ := filler.Seek(0, io.SeekEnd)
		_ = unix.Fallocate(int(filler.Fd()), 0, size, step) // takes all of the step or none
	}
	outage()
	if err := errors.Join(os.Remove(filler.Name()), filler.Close()); err != nil {
		w.t.Fatal(err)
	}
	w.mu.Lock()
	w.full[len(w.full)-1][1] = time.Now().Add(recovery)
	w.mu.Unlock()
	w.count("full disk")
}

func (w *world) metFullDisk(job api.Job) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.ContainsFunc(w.full, func(span [2]time.Time) bool { return job.CreatedAt.Before(span[1]) && job.EndedAt.After(span[0]) })
}

// checkJobs runs once all work has settled.
func (w *world) checkJobs() {
	t := w.t
	names := map[string]bool{}
	for _, job := range insist(w, "list the jobs", func(ctx context.Context) ([]api.Job, error) {
		return client.Collect(w.Client.Jobs(ctx, api.JobFilter{All: true}))
	}) {
		if job.Execution == api.ExecutionAgent && job.WorkflowID == "" && names[job.Name] {
			t.Errorf("the job %s was admitted twice", job.Name)
		}
		names[job.Name] = true
		if settled := w.settle(job.ID); settled.AttemptCount > 1 && job.Execution == api.ExecutionAgent {
			t.Errorf("the job %s had %d attempts", job.ID, settled.AttemptCount)
		}
	}
}

// checkLedger holds each job's usage against what the model reported for it, and the ledger against all of them.
func (w *world) checkLedger() {
	var recorded, reported, unknown int64
	for _, job := range insist(w, "list the jobs", func(ctx context.Context) ([]api.Job, error) {
		return client.Collect(w.Client.Jobs(ctx, api.JobFilter{All: true}))
	}) {
		own := w.Model.Reported(scripted.Markers(job.Prompt)[0])
		recorded, reported = recorded+job.Usage.Total(), reported+own
		if job.Usage.Partial {
			unknown++
		} else if job.Usage.Total() != own {
			w.t.Errorf("%s (%s, %v) has used %+v, and the model reported %d tokens", job.ID, job.State, job.Error, job.Usage, own)
		}
	}
	ledger := insist(w, "read the ledger", func(ctx context.Context) (api.UsageReport, error) { return w.Client.Usage(ctx, api.UsageFilter{}) }).Total
	if ledger.Usage.Total() != recorded || ledger.Unknown != unknown {
		w.t.Errorf("the ledger has %+v; the jobs have %d tokens, and %d of them are unknown", ledger, recorded, unknown)
	}
	w.t.Logf("the model reported %d tokens; the ledger has %d, with %d of %d requests unknown", reported, recorded, unknown, ledger.Requests)
}

// checkRemains also requires that each of some outcomes was seen.
func (w *world) checkRemains(seen ...string) {
	t := w.t
	defer t.Logf("seed %d: %v", *seed, w.tally)
	suite.Eventually(t, "every job's worker and spool to be gone", func() bool {
		return !slices.ContainsFunc(w.workers(), func(p procs.Process) bool { return !strings.HasPrefix(p.Args[1], "attached-") }) &&
			!holdsSpool(w.Suite) && !holdsSpool(w.far.Suite)
	})
	if report := insist(w, "check the database", w.Client.CheckDatabase); report.Problem != "" {
		t.Error(report.Problem)
	}
	w.Run(t, "audit", "verify")
	for _, what := range seen {
		if w.tally[what] == 0 {
			t.Errorf("no %s, so the faults met no such work", what)
		}
	}
}

func holdsSpool(s *suite.Suite) bool {
	spools, _ := fs.Glob(os.DirFS(s.StateDir()), "spools/*/*/worker.json")
	return len(spools) > 0
}
