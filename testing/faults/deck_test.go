//go:build system

package faults

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/procs"
	"github.com/firefly-bridge/firefly/testing/suite"
)

const (
	// longestCalm is the most time between two faults, and longestOutage how long a link, a disk or a stopped process is out.
	longestCalm   = 1200 * time.Millisecond
	longestOutage = 3 * time.Second
	// A hang is a stop so long that callers give up, and that the spawner's watchdog may act. It is
	// shorter than a try at a notification may take. One follows every few decks, so a short run has none.
	shortestHang, longestHang = 11 * time.Second, 25 * time.Second
	decksPerHang              = 3
	// recovery is how long a full disk may still be felt once there is room.
	recovery = 3 * time.Second
	// roomy is the size of the disk while it is not full. Only what is used takes memory.
	roomy = "size=50%"
)

// service is one of the parts that firefly serve keeps running, on one machine.
type service struct {
	name    string
	machine *suite.Suite
	part    suite.Part
}

// dealer makes the faults of one test.
type dealer struct {
	*world
	random *rand.Rand
	// stopped waits for each stopped process to be continued.
	stopped sync.WaitGroup
}

// inflict deals the faults from a shuffled deck, so that even a short run has each.
func (w *world) inflict(random *rand.Rand) {
	d := &dealer{world: w, random: random}
	defer d.stopped.Wait()
	near := []service{{"daemon", w.Suite, suite.Daemon}, {"spawner", w.Suite, suite.Spawner}, {"helper", w.Suite, suite.Node}}
	all := append(slices.Clone(near), service{"far spawner", w.far.Suite, suite.Spawner}, service{"far helper", w.far.Suite, suite.Node})
	deck := []func(){d.killShim, d.killShim, d.killCLI, d.killCLI, d.stopShim, d.cutLink, d.fillDisk}
	for _, s := range slices.Concat(all, near, near, near) {
		deck = append(deck, func() { s.machine.Kill(w.t, s.part); d.countKill(s.name) })
	}
	for _, s := range all {
		deck = append(deck, func() { d.stop("stop "+s.name, s.machine.Process(w.t, s.part), d.upTo(longestOutage)) })
	}
	for decks := 1; ; decks++ {
		random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		for _, fault := range deck {
			if w.counted("kills") == w.kills || w.t.Failed() {
				return
			}
			time.Sleep(d.upTo(longestCalm))
			fault()
		}
		if decks%decksPerHang == 0 {
			d.hang(all[random.IntN(len(all))])
		}
	}
}

func (d *dealer) upTo(most time.Duration) time.Duration {
	return time.Duration(d.random.Int64N(int64(most)))
}

func (d *dealer) countKill(name string) {
	d.count("kill " + name)
	d.count("kills")
}

// stop returns at once, so that the next faults meet the process while it stands still.
func (d *dealer) stop(name string, p procs.Process, pause time.Duration) {
	p.Signal(syscall.SIGSTOP)
	d.count(name)
	d.stopped.Go(func() {
		time.Sleep(pause)
		p.Signal(syscall.SIGCONT)
	})
}

// hang comes alone, since another fault would soon end it.
func (d *dealer) hang(s service) {
	d.stopped.Wait()
	d.stop("hang "+s.name, s.machine.Process(d.t, s.part), shortestHang+d.upTo(longestHang-shortestHang))
	d.stopped.Wait()
}

func (d *dealer) cutLink() {
	d.far.Cut(d.t)
	time.Sleep(d.upTo(longestOutage))
	d.far.Mend(d.t)
	d.count("cut link")
}

func (d *dealer) stopShim() {
	pause := d.upTo(longestOutage)
	if shim, found := d.pickShim(); found {
		d.stop("stop shim", shim, pause)
	}
}

func (d *dealer) killShim() {
	if shim, found := d.pickShim(); found {
		d.killWorker("shim", shim, shim)
	}
}

func (d *dealer) killCLI() {
	if shim, found := d.pickShim(); found {
		if below := procs.Descendants(shim.PID); len(below) > 0 {
			d.killWorker("CLI or command", shim, below[0])
		}
	}
}

func (d *dealer) killWorker(name string, shim, victim procs.Process) {
	d.mu.Lock()
	d.killed[shim.Args[1]] = append(d.killed[shim.Args[1]], time.Now())
	d.mu.Unlock()
	victim.Signal(syscall.SIGKILL)
	d.countKill(name)
}

// pickShim waits a while for there to be one.
func (d *dealer) pickShim() (procs.Process, bool) {
	pick := d.random.Int()
	for start := time.Now(); time.Since(start) < longestOutage; time.Sleep(10 * time.Millisecond) {
		if shims := slices.DeleteFunc(d.workers(), func(p procs.Process) bool { return !strings.HasSuffix(p.Args[1], d.target) }); len(shims) > 0 {
			return shims[pick%len(shims)], true
		}
	}
	return procs.Process{}, false
}

// workers lists the shims of jobs and warm workers. Agents' terminals are the bus's
// fixed ends, and are left alone.
func (w *world) workers() []procs.Process {
	return slices.DeleteFunc(append(w.Processes(), w.far.Processes()...), func(p procs.Process) bool {
		return p.Name() != "firefly-shim" || strings.HasPrefix(p.Args[1], "-")
	})
}

// fillDisk shrinks the disk to what it holds, which works however long the run has been.
func (d *dealer) fillDisk() {
	resize := func(size string) error { return unix.Mount("", d.StateDir(), "", unix.MS_REMOUNT, size) }
	d.mu.Lock()
	d.full = append(d.full, [2]time.Time{time.Now(), time.Now().Add(patience)})
	d.mu.Unlock()
	// The size is refused if more has been written since it was measured.
	suite.Eventually(d.t, "the disk to shrink", func() bool { return resize(fmt.Sprint("size=", d.diskUsed())) == nil })
	time.Sleep(d.upTo(longestOutage))
	if err := resize(roomy); err != nil {
		d.t.Fatal(err)
	}
	d.mu.Lock()
	d.full[len(d.full)-1][1] = time.Now().Add(recovery)
	d.mu.Unlock()
	d.count("full disk")
}

func (w *world) diskUsed() uint64 {
	var disk unix.Statfs_t
	if err := unix.Statfs(w.StateDir(), &disk); err != nil {
		w.t.Fatal(err)
	}
	return (disk.Blocks - disk.Bfree) * uint64(disk.Bsize)
}

// excuse reports whether a fault explains why an attempt did not succeed: its own worker was
// killed, or the disk was full under the CLI or git, which do not wait for room.
func (w *world) excuse(job api.Job, attempt api.Attempt) bool {
	switch {
	case (attempt.State == api.JobInterrupted || attempt.State == api.JobFailed) && w.wasKilled(attempt):
		w.count("job " + string(attempt.State) + " with its worker")
	case attempt.State == api.JobFailed && job.Node != w.far.Name && w.wasFull(attempt.StartedAt, attempt.EndedAt):
		w.t.Logf("%s met the full disk: %v", job.Name, attempt.Error)
		w.count("job failed on the full disk")
	default:
		return false
	}
	return true
}

func (w *world) wasKilled(attempt api.Attempt) bool {
	return w.anyKilled(func(id string, _ []time.Time) bool { return strings.HasPrefix(id, attempt.ID) })
}

func (w *world) killedThriceSince(start time.Time) bool {
	return w.anyKilled(func(_ string, times []time.Time) bool { return len(times) >= 3 && times[len(times)-1].After(start) })
}

func (w *world) anyKilled(matches func(id string, times []time.Time) bool) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for id, times := range w.killed {
		if matches(id, times) {
			return true
		}
	}
	return false
}

func (w *world) wasFull(from, to time.Time) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.ContainsFunc(w.full, func(span [2]time.Time) bool { return from.Before(span[1]) && to.After(span[0]) })
}
