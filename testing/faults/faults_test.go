//go:build system

// Package faults kills and stops parts of Firefly, fills its disk and cuts its links while
// every kind of work goes through it, and checks that nothing acknowledged is lost and no
// effect is repeated.
//
// The seed fixes the order of the faults. Where each lands in the work is up to the machine.
package faults

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/firefly-bridge/firefly/testing/procs"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

var (
	kills = flag.Int("kills", 120, "how many processes to kill in all, shared among the tests that run")
	seed  = flag.Uint64("seed", 1, "the seed of the faults")
)

// config takes the webhook's address.
const config = `
[profiles.claude]
provider = "claude"
tools = ["Bash"]

[profiles.landing]
provider = "codex"
writable = ["~/checked"]

[profiles.asking]
provider = "claude"

[profiles.limited]
provider = "codex"
job_fallback = ["claude"]

[[notify]]
url = %q
secret = "whsec_bWFkZSB1cCBmb3IgdGhlIGZhdWx0IHN1aXRl"
`

func TestMain(m *testing.M) { suite.Main(m) }

// world is a controller and one node, and what has happened to them.
type world struct {
	*suite.Suite
	*tally
	t    *testing.T
	far  *suite.Remote
	hook *webhook
	// effects has a file for each piece of work, to which each of its commands adds a line.
	effects string
	// kills is this test's share.
	kills int
	// target is how the IDs of the workers to kill or stop end.
	target string

	mu sync.Mutex
	// killed holds when each worker was killed, by its ID, which starts with its attempt's.
	killed map[string][]time.Time
	// full holds the start and end of each time that the disk was full.
	full [][2]time.Time
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, killed: map[string][]time.Time{}}
	w.kills, w.tally = takeShare(t)
	w.hook = startWebhook(t)
	// A long run has too many requests for the model to keep.
	w.Suite = suite.New(t, suite.Options{Config: fmt.Sprintf(config, w.hook.URL), Model: scripted.Options{Forget: true}})
	w.effects = t.TempDir()
	if err := errors.Join(os.MkdirAll(w.StateDir(), 0o700), unix.Mount("tmpfs", w.StateDir(), "tmpfs", 0, roomy+",mode=700")); err != nil {
		t.Fatalf("mount a disk to fill, which needs root: %v", err)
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

// endure repeats each kind of work for as long as the faults last, and requires some outcomes.
// On a slow machine, a short run's faults can spoil each piece of one kind, so the work goes on until each outcome is seen.
func (w *world) endure(kinds []func(round int), outcomes ...string) {
	loading, stopLoad := context.WithCancel(w.t.Context())
	var load sync.WaitGroup
	defer load.Wait()
	defer stopLoad()
	for _, work := range kinds {
		load.Go(func() {
			for round := 0; loading.Err() == nil && !w.t.Failed(); round++ {
				work(round)
			}
		})
	}
	w.inflict(rand.New(rand.NewPCG(*seed, 0)))
	deadline := time.Now().Add(patience)
	for _, outcome := range outcomes {
		for ; w.counted(outcome) == 0 && !w.t.Failed(); time.Sleep(retryPause) {
			if time.Now().After(deadline) {
				w.t.Errorf("no work ended as %q", outcome)
			}
		}
	}
}

// checkRemains ends each test, once all its work has settled.
func (w *world) checkRemains() {
	t := w.t
	w.checkNotifications()
	suite.Eventually(t, "every job's worker and spool to be gone", func() bool {
		return !slices.ContainsFunc(w.workers(), func(p procs.Process) bool { return !strings.HasPrefix(p.Args[1], "attached-") }) &&
			!holdsSpool(w.Suite) && !holdsSpool(w.far.Suite)
	})
	if report := insist(w, "check the database", w.Client.CheckDatabase); report.Problem != "" {
		t.Error(report.Problem)
	}
	w.Run(t, "audit", "verify")
	t.Logf("the state folder has grown to %d MiB", w.diskUsed()>>20)
}

func holdsSpool(s *suite.Suite) bool {
	spools, _ := fs.Glob(os.DirFS(s.StateDir()), "spools/*/*/worker.json")
	return len(spools) > 0
}
