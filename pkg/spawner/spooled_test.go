package spawner_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/procs"
)

func (m *machine) send(id string, seq int64, text string) {
	m.t.Helper()
	assert.NoError(m.t, m.Send(m.ctx, id, spawnerproto.Input{Seq: seq, Data: []byte(text), Close: text == ""}))
}

func TestSpawningTwiceRunsOnce(t *testing.T) {
	m := newMachine(t)
	spec := m.shell("echo ran >>runs; echo output")
	var spawns sync.WaitGroup
	for range 8 {
		spawns.Go(func() {
			if _, err := m.Spawn(m.ctx, "attempt", spec); err != nil {
				t.Error(err)
			}
		})
	}
	spawns.Wait()
	readAll(t, m.follow("attempt", 0))

	worker, err := m.Spawn(m.ctx, "attempt", spec)
	assert.NoError(t, err)
	runs, err := os.ReadFile(m.path("runs"))
	assert.NoError(t, err)
	if string(runs) != "ran\n" || worker.Exit == nil || worker.Output != int64(len("output\n")) {
		t.Errorf("runs = %q, worker = %+v", runs, worker)
	}
}

func TestShimKilledAsItStartsIsReplacedOrItsWorkerIsLost(t *testing.T) {
	m := newMachine(t)
	for round := range 10 {
		id := fmt.Sprint("attempt", round)
		var spawning sync.WaitGroup
		spawning.Go(func() {
			if _, err := m.Spawn(m.ctx, id, m.shell("echo ran >>"+id+"; exec sleep infinity")); err != nil {
				t.Error(err)
			}
		})
		// With no pause, to meet the shim as early as can be.
		for killed := false; !killed && m.ctx.Err() == nil; {
			for _, p := range procs.Descendants(m.process.Process.Pid) {
				if slices.Equal(p.Args, []string{"firefly-shim", id}) && !killed {
					p.Signal(syscall.SIGKILL)
					killed = true
				}
			}
		}
		spawning.Wait()
		assert.NoError(t, m.Release(m.ctx, id))
		if runs, _ := os.ReadFile(m.path(id)); strings.Count(string(runs), "ran") > 1 {
			t.Errorf("%s ran twice", id)
		}
	}
}

func TestRepeatedInputIsDroppedAndAGapRefused(t *testing.T) {
	m := newMachine(t)
	output := m.spawn("cat", m.shell("cat"))
	m.send("cat", 1, "one ")
	m.send("cat", 1, "again ")
	if err := m.Send(m.ctx, "cat", spawnerproto.Input{Seq: 3, Data: []byte("early ")}); !api.HasCode(err, api.CodeInvalidRequest) {
		t.Errorf("a gap gave %v", err)
	}
	m.send("cat", 2, "two")
	m.send("cat", 3, "")
	if got := readAll(t, output); got != "one two" || !output.Exit().Success() {
		t.Errorf("got %q, then %+v", got, output.Exit())
	}
	m.send("cat", 4, "too late")
}

func TestKillingTheSpawnerAtAnyMomentLosesAndRepeatsNothing(t *testing.T) {
	m := newMachine(t)
	const workers, lines = 6, 40
	var want strings.Builder
	for line := range lines {
		fmt.Fprintln(&want, line)
	}
	progress := make(chan struct{})
	var clients sync.WaitGroup
	clients.Go(func() {
		defer close(progress)
		for worker := range workers {
			id := fmt.Sprint("cat", worker)
			progress <- struct{}{}
			if _, err := m.Spawn(m.ctx, id, m.shell("cat")); err != nil {
				t.Error(err)
			}
			clients.Go(func() { m.expectOutput(id, want.String()) })
			for line := range lines {
				if line == worker*lines/workers {
					progress <- struct{}{}
				}
				input := spawnerproto.Input{Seq: int64(line + 1), Data: fmt.Appendln(nil, line), Close: line == lines-1}
				if err := m.Send(m.ctx, id, input); err != nil {
					t.Error(err)
				}
			}
		}
	})
	for range progress {
		m.signal(syscall.SIGKILL)
		m.start()
	}
	clients.Wait()
}

func (m *machine) expectOutput(id, want string) {
	var got strings.Builder
	for {
		chunk, err := m.Read(m.ctx, id, int64(got.Len()))
		got.Write(chunk.Data)
		if err == nil && chunk.Exit == nil {
			continue
		}
		if err != nil || !chunk.Exit.Success() || got.String() != want {
			m.t.Errorf("%s wrote %q, then %+v, %v", id, got.String(), chunk.Exit, err)
		}
		return
	}
}

func TestWorkerThatEndsWhileTheSpawnerIsDownIsCollected(t *testing.T) {
	m := newMachine(t)
	assert.NoError(t, syscall.Mkfifo(m.path("gate"), 0o600))
	family := readFamily(t, m.spawn("job", m.shell(escapes+"read _ <gate; head -c 3145728 /dev/zero; echo why >&2; exit 4")))
	workers, err := m.List(m.ctx)
	assert.NoError(t, err)

	m.signal(syscall.SIGTERM)
	assert.NoError(t, os.WriteFile(m.path("gate"), []byte("\n"), 0))
	eventually(t, "the shim has gone", func() bool { return !family.shim.Alive() })
	m.start()

	rest := m.follow("job", workers[0].Output)
	if got := readAll(t, rest); got != strings.Repeat("\x00", 3<<20) {
		t.Errorf("read %d bytes from the offset on", len(got))
	}
	if exit := rest.Exit(); exit.Cause != spawnerproto.Exited || exit.Code != 4 || exit.Stderr != "why\n" || !family.workerIsGone() {
		t.Errorf("exit = %+v, worker gone: %t", exit, family.workerIsGone())
	}
}

func TestEveryEndIsRecordedWithItsCauseAndLeavesNoProcess(t *testing.T) {
	for name, test := range map[string]struct {
		end   func(*machine, family)
		cause spawnerproto.Cause
	}{
		"stop":        {func(m *machine, _ family) { _, _ = m.Stop(m.ctx, "job") }, spawnerproto.Stopped},
		"crash":       {func(_ *machine, f family) { f.leader.Signal(syscall.SIGKILL) }, spawnerproto.Exited},
		"shim killed": {func(_ *machine, f family) { f.shim.Signal(syscall.SIGKILL) }, spawnerproto.Lost},
		"shutdown":    {func(_ *machine, f family) { f.shim.Signal(syscall.SIGTERM) }, spawnerproto.Lost},
		"end-workers": {func(m *machine, _ family) { m.endWorkers() }, spawnerproto.Lost},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			spec := m.shell(escapes + "sleep 300")
			output := m.spawn("job", spec)
			family := readFamily(t, output)
			test.end(m, family)
			readAll(t, output)
			if exit := output.Exit(); exit.Cause != test.cause || exit.Success() || !family.workerIsGone() {
				t.Errorf("exit = %+v, worker gone: %t", exit, family.workerIsGone())
			}
			if again, err := m.Spawn(m.ctx, "job", spec); err != nil || again.Exit == nil || *again.Exit != *output.Exit() || again.Output == 0 {
				t.Errorf("spawning again gave %+v, %v", again, err)
			}
		})
	}
}

func TestOutputIsBounded(t *testing.T) {
	m := newMachine(t)
	spec := m.shell("yes")
	spec.MaxOutput = 100_001
	output := m.spawn("yes", spec)
	if got := readAll(t, output); len(got) != 100_001 || output.Exit().Failure("yes").Code != api.CodeOutputTooLarge {
		t.Errorf("got %d bytes, then %+v", len(got), output.Exit())
	}
}

func TestControllersSeeOnlyTheirOwnWorkers(t *testing.T) {
	m := newMachine(t)
	family := readFamily(t, m.spawn("job", m.shell(escapes+"sleep 300")))
	other := m.controller("second")
	if _, err := other.Stop(m.ctx, "job"); !api.HasCode(err, api.CodeNotFound) {
		t.Errorf("another controller's stop gave %v", err)
	}
	if err := other.Release(m.ctx, "../first/job"); !api.HasCode(err, api.CodeInvalidRequest) {
		t.Errorf("a path as an ID gave %v", err)
	}
	if workers, err := other.List(m.ctx); len(workers) > 0 || err != nil || !family.leader.Alive() {
		t.Errorf("another controller lists %v, %v; worker alive: %t", workers, err, family.leader.Alive())
	}
}

func TestReleaseEndsTheWorkerAndDeletesItsSpool(t *testing.T) {
	m := newMachine(t)
	family := readFamily(t, m.spawn("job", m.shell(escapes+"sleep 300")))
	assert.NoError(t, m.Release(m.ctx, "job"))
	assert.NoError(t, m.Release(m.ctx, "job"))
	left, err := os.ReadDir(m.path(".local/state/firefly/spools/first"))
	assert.NoError(t, err)
	if _, err := m.Read(m.ctx, "job", 0); !api.HasCode(err, api.CodeNotFound) || len(left) > 0 || !family.workerIsGone() {
		t.Errorf("read gave %v; files: %v; worker gone: %t", err, left, family.workerIsGone())
	}
}

func TestSpoolOfANewerVersionIsNeitherRunAgainNorDeleted(t *testing.T) {
	m := newMachine(t)
	dir := m.path(".local/state/firefly/spools/first/job")
	assert.NoError(t, os.MkdirAll(dir, 0o700))
	assert.NoError(t, os.WriteFile(dir+"/worker.json", []byte(`{"version":99}`), 0o600))
	_, spawnErr := m.Spawn(m.ctx, "job", m.shell("true"))
	for _, err := range []error{spawnErr, m.Release(m.ctx, "job")} {
		if !api.HasCode(err, api.CodeProtocolMismatch) {
			t.Errorf("got %v", err)
		}
	}
	assert.NoError(t, os.Remove(dir+"/worker.json"))
}
