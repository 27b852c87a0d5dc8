package pool_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/pool"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/worker"
)

const (
	startTime = 700 * time.Millisecond
	resetTime = 20 * time.Millisecond
	turnTime  = 50 * time.Millisecond
)

// driver makes workers that take simulated time, and answer with all that they have been told since their last reset.
type driver struct {
	// fixed makes a worker keep the settings of its first turn.
	fixed bool
	// lifetime is the number of conversations after which a worker is worn, or zero.
	lifetime int

	mu             sync.Mutex
	refusal        error
	living         []*fake
	started, tried int
	peak           int
}

func (d *driver) Report() worker.Report { return worker.Report{} }

func (d *driver) Start(context.Context) (worker.Worker, error) {
	time.Sleep(startTime)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.tried++
	if d.refusal != nil {
		return nil, d.refusal
	}
	w := &fake{driver: d, done: make(chan struct{})}
	w.die = sync.OnceFunc(func() { close(w.done) })
	d.living = append(d.living, w)
	d.started++
	d.peak = max(d.peak, len(d.living))
	return w, nil
}

func (d *driver) workers() []*fake {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.living)
}

type fake struct {
	driver   *driver
	done     chan struct{}
	die      func()
	settings worker.Key
	heard    []string
	uses     int
}

func (f *fake) Reset(_ context.Context, likely worker.Settings) error {
	time.Sleep(resetTime)
	if slices.Contains(f.heard, "hang") {
		time.Sleep(worker.ReplyTimeout)
	}
	if f.driver.lifetime > 0 && f.uses >= f.driver.lifetime {
		return worker.ErrWorn
	}
	if f.heard = nil; !f.driver.fixed {
		f.settings = likely.Key()
	}
	return nil
}

func (f *fake) Prepared() (worker.Key, bool) { return f.settings, f.driver.fixed && f.uses > 0 }

func (f *fake) Run(ctx context.Context, c worker.Conversation, _ func(inference.Delta)) (inference.Result, error) {
	if _, fixed := f.Prepared(); fixed && f.settings != c.Key() {
		return inference.Result{}, api.Errorf(api.CodeInternal, "a fixed worker got other settings")
	}
	f.settings = c.Key()
	f.uses++
	return f.Continue(ctx, c.Messages, nil)
}

func (f *fake) Continue(ctx context.Context, next []inference.Message, _ func(inference.Delta)) (inference.Result, error) {
	for _, message := range next {
		if message.Role == inference.RoleUser {
			f.heard = append(f.heard, message.Parts[0].Text)
		}
	}
	select {
	case <-f.done:
		return inference.Result{}, worker.UnstartedError{Err: api.Errorf(api.CodeWorkerFailed, "dead")}
	case <-ctx.Done():
		return inference.Result{}, ctx.Err()
	case <-time.After(turnTime):
		return inference.Result{Text: strings.Join(f.heard, " ")}, nil
	}
}

func (f *fake) Holding() bool                    { return !f.driver.fixed }
func (f *fake) Accepts([]inference.Message) bool { return true }
func (f *fake) Done() <-chan struct{}            { return f.done }

func (f *fake) Close() {
	f.die()
	f.driver.mu.Lock()
	defer f.driver.mu.Unlock()
	f.driver.living = slices.DeleteFunc(f.driver.living, func(other *fake) bool { return other == f })
}

type rig struct {
	*pool.Pool
	*testing.T
	counters pool.Counters
}

func simulate(t *testing.T, d *driver, size int, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t}
		r.Pool = pool.New(pool.Options{Launcher: d, Size: size, Counters: &r.counters})
		defer func() {
			r.Close()
			if left := len(d.workers()); left > 0 || d.peak > size {
				t.Errorf("%d workers are left, and there were up to %d in a pool of %d", left, d.peak, size)
			}
		}()
		test(r)
	})
}

// chat is one caller's conversation.
type chat struct {
	turn inference.Turn
	said []string
}

// say takes a turn, checks that the worker heard this conversation and no other, and returns how long that took.
func (r *rig) say(ctx context.Context, c *chat, text string) time.Duration {
	r.Helper()
	turn := c.turn
	turn.Messages = append(slices.Clone(turn.Messages), inference.TextMessage(inference.RoleUser, text))
	started := time.Now()
	result, err := r.Pool.Run(ctx, turn)
	if err != nil {
		if ctx.Err() == nil {
			r.Errorf("say %q: %v", text, err)
		}
		return 0
	}
	c.said = append(c.said, text)
	if want := strings.Join(c.said, " "); result.Text != want {
		r.Errorf("the worker heard %q, want %q", result.Text, want)
	}
	turn.Messages = append(turn.Messages, inference.TextMessage(inference.RoleAssistant, result.Text))
	c.turn = turn
	return time.Since(started)
}

func (r *rig) ask(text string) time.Duration {
	r.Helper()
	return r.say(r.Context(), &chat{}, text)
}

func TestSingleRequestsAlternateBetweenTwoReadyWorkers(t *testing.T) {
	d := &driver{}
	simulate(t, d, 5, func(r *rig) {
		r.ask("first")
		time.Sleep(time.Second)
		for i := range 20 {
			if took := r.ask(fmt.Sprint(i)); took != turnTime {
				r.Errorf("request %d took %v", i, took)
			}
			time.Sleep(200 * time.Millisecond)
		}
		if d.started != 2 || r.counters.Cold.Load() != 1 {
			r.Errorf("%d workers were started, and %d requests waited", d.started, r.counters.Cold.Load())
		}
	})
}

func TestLongRunOfSingleRequestsIsNotHeldUntilOneIsContinued(t *testing.T) {
	simulate(t, &driver{}, 5, func(r *rig) {
		for range 10 {
			r.ask("single")
			time.Sleep(time.Second)
		}
		for want := range uint64(2) {
			var c chat
			for _, text := range []string{"one", "two"} {
				r.say(r.Context(), &c, text)
				time.Sleep(time.Second)
			}
			if got := r.counters.Continued.Load(); got != want {
				r.Errorf("%d turns were continued in place, want %d", got, want)
			}
		}
	})
}

func TestOngoingConversationsKeepTheirWorkersAmongSingleRequests(t *testing.T) {
	simulate(t, &driver{}, 4, func(r *rig) {
		chats := []*chat{{}, {}}
		for round := range 10 {
			if round == 2 {
				r.counters.Continued.Store(0)
			}
			for i, c := range chats {
				r.say(r.Context(), c, fmt.Sprint(round, "/", i))
				time.Sleep(time.Second)
				r.ask("single")
				time.Sleep(time.Second)
			}
		}
		if n := r.counters.Continued.Load(); n != 16 {
			r.Errorf("%d of 16 later turns ran in place", n)
		}
	})
}

func TestHeldWorkerYieldsToAWaitingRequest(t *testing.T) {
	simulate(t, &driver{}, 1, func(r *rig) {
		var held chat
		r.say(r.Context(), &held, "a")
		r.say(r.Context(), &held, "b")
		time.Sleep(time.Second)
		if took := r.ask("other"); took != resetTime+turnTime {
			r.Errorf("the request took %v", took)
		}
		r.say(r.Context(), &held, "c")
	})
}

func TestHungResetHoldsUpNobodyForLong(t *testing.T) {
	simulate(t, &driver{}, 2, func(r *rig) {
		r.ask("hang")
		for i := range 5 {
			if took := r.ask(fmt.Sprint(i)); took > 2*time.Second {
				r.Errorf("request %d took %v", i, took)
			}
		}
	})
}

func TestFailedSpareLeavesThePoolReady(t *testing.T) {
	d := &driver{}
	simulate(t, d, 3, func(r *rig) {
		_, err := r.Check(r.Context())
		d.refusal = api.Errorf(api.CodeOutOfMemory, "no room")
		r.ask("a")
		time.Sleep(time.Minute)
		if _, again := r.Check(r.Context()); err != nil || again != nil {
			r.Errorf("the checks gave %v and %v", err, again)
		}
		r.ask("b")
	})
}

func TestIdlePoolEmptiesAndStartsAgain(t *testing.T) {
	d := &driver{}
	simulate(t, d, 3, func(r *rig) {
		r.ask("a")
		time.Sleep(9 * time.Minute)
		if r.Empty() {
			r.Error("the pool emptied early")
		}
		time.Sleep(time.Hour)
		if !r.Empty() || d.started != 2 {
			r.Errorf("%d of %d workers are left", len(d.workers()), d.started)
		}
		r.ask("b")
	})
}

func TestRefusalToStartIsSharedForAMoment(t *testing.T) {
	d := &driver{refusal: api.Errorf(api.CodeCLINotSignedIn, "signed out")}
	simulate(t, d, 3, func(r *rig) {
		for range 5 {
			if _, err := r.Pool.Run(r.Context(), inference.Turn{}); !api.HasCode(err, api.CodeCLINotSignedIn) {
				r.Errorf("got %v", err)
			}
		}
		time.Sleep(time.Minute)
		if d.tried != 1 {
			r.Errorf("the CLI was started %d times", d.tried)
		}
		d.refusal = nil
		r.ask("a")
	})
}

func TestDrainedPoolFinishesItsTurns(t *testing.T) {
	simulate(t, &driver{}, 3, func(r *rig) {
		var turns sync.WaitGroup
		turns.Go(func() { r.ask("waiting") })
		time.Sleep(startTime / 2)
		r.Drain()
		turns.Wait()
		time.Sleep(time.Second)
		if !r.Empty() {
			r.Error("a worker is left")
		}
	})
}

func TestRandomCallersNeverHearEachOther(t *testing.T) {
	for seed := range uint64(40) {
		d := &driver{fixed: seed%4 == 0, lifetime: 5}
		simulate(t, d, 1+int(seed%5), func(r *rig) {
			var callers sync.WaitGroup
			for caller := range uint64(4) {
				callers.Go(func() { r.callRandomly(rand.New(rand.NewPCG(seed, caller))) })
			}
			callers.Wait()
		})
	}
}

func (r *rig) callRandomly(random *rand.Rand) {
	c := &chat{}
	for range 40 {
		patience := time.Hour
		switch random.IntN(8) {
		case 0, 1:
			c = &chat{}
			c.turn.Model, c.turn.Principal = fmt.Sprint(random.IntN(3)), fmt.Sprint(random.IntN(2))
		case 2:
			patience = time.Duration(random.IntN(100)) * time.Millisecond
		}
		ctx, cancel := context.WithTimeout(r.Context(), patience)
		// Few words, so that different callers often send the same history.
		if r.say(ctx, c, fmt.Sprint(random.IntN(2))) == 0 && patience == time.Hour {
			r.Error("a request never got a worker")
		}
		cancel()
		time.Sleep(time.Duration(random.IntN(200)) * time.Millisecond)
	}
}

func TestDeadIdleWorkersCostNoRequest(t *testing.T) {
	d := &driver{}
	simulate(t, d, 3, func(r *rig) {
		var c chat
		r.say(r.Context(), &c, "a")
		time.Sleep(time.Second)
		for _, w := range d.workers() {
			w.die()
		}
		r.say(r.Context(), &c, "b")
	})
}
