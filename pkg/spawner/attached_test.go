package spawner_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/procs"
)

func TestAttachedWorkerGivesOutputStatusAndTheEndOfStderr(t *testing.T) {
	m := newMachine(t)
	input := bytes.Repeat([]byte("né 雪 🦊\x00\xff\n"), 200_000)
	result := m.run(m.shell(`cat; seq 100000 >&2; echo last words >&2; exit 3`), input...)
	if !bytes.Equal(result.Stdout, input) {
		t.Errorf("stdout has %d bytes that differ from the %d sent", len(result.Stdout), len(input))
	}
	exit := result.Exit
	if exit.Cause != spawnerproto.Exited || exit.Code != 3 || exit.CPUTime <= 0 {
		t.Errorf("exit = %s, status %d, after %s of CPU time", exit.Cause, exit.Code, exit.CPUTime)
	}
	if !strings.HasSuffix(exit.Stderr, "100000\nlast words\n") || len(exit.Stderr) > 32<<10 {
		t.Errorf("stderr has %d bytes and ends in %q", len(exit.Stderr), exit.Stderr[max(0, len(exit.Stderr)-30):])
	}
	if message := exit.Failure("tool").Message; !strings.HasPrefix(message, "tool exited with status 3") || !strings.Contains(message, "last words") {
		t.Errorf("failure = %s", message)
	}
}

func TestLentFileLastsUntilItIsClosed(t *testing.T) {
	m := newMachine(t)
	file, err := m.Lend(m.ctx, spawnerproto.LendRequest{Extension: ".txt", Data: []byte("né")})
	assert.NoError(t, err)
	got := string(m.run(m.shell("cat " + file.Path + "; readlink $(readlink " + file.Path + ")")).Stdout)
	if !strings.HasPrefix(got, "né/memfd:") || !strings.HasSuffix(file.Path, ".txt") {
		t.Errorf("at %s the worker found %q, want the text in memory", file.Path, got)
	}
	assert.NoError(t, file.Close())
	m.run(m.shell("while test -L " + file.Path + "; do sleep 0.01; done"))

	if _, err := m.Lend(m.ctx, spawnerproto.LendRequest{Extension: "/../elsewhere"}); !api.HasCode(err, api.CodeInvalidRequest) {
		t.Errorf("an extension with a path gave %v", err)
	}
}

func TestWorkerInheritsNothing(t *testing.T) {
	m := newMachine(t)
	got := string(m.run(m.shell(`echo "${SPAWNER_SECRET-none} $(pwd)"; ls /proc/$$/fd; cat /proc/$PPID/comm`)).Stdout)
	if want := "none " + m.dir + "\n0\n1\n2\nfirefly-shim\n"; got != want {
		t.Errorf("the worker saw %q, want %q", got, want)
	}
}

func TestFailureToStartNamesTheCause(t *testing.T) {
	m := newMachine(t)
	assert.NoError(t, os.WriteFile(m.path("launcher"), []byte("#!/renamed/node\n"), 0o700))
	assert.NoError(t, os.WriteFile(m.path("text"), nil, 0o600))
	for i, test := range []struct {
		spec    spawnerproto.Spec
		code    api.Code
		message string
	}{
		{spawnerproto.Spec{Argv: []string{"/renamed/codex"}}, api.CodeCLINotInstalled, "/renamed/codex was not found"},
		{spawnerproto.Spec{Argv: []string{"sh"}}, api.CodeCLINotInstalled, "sh was not found"}, // the spawner's PATH is not used
		{spawnerproto.Spec{Argv: []string{m.path("launcher")}}, api.CodeCLINotInstalled, "interpreter"},
		{spawnerproto.Spec{Argv: []string{m.path("text")}}, api.CodeCLINotInstalled, "permission denied"},
		{spawnerproto.Spec{Argv: []string{"/bin/sh"}, Dir: "/deleted"}, api.CodeWorkerFailed, "/deleted"},
		{spawnerproto.Spec{}, api.CodeInvalidRequest, "needs a program"},
	} {
		_, attachedErr := m.Start(m.ctx, test.spec)
		_, spooledErr := m.Spawn(m.ctx, fmt.Sprint(i), test.spec)
		for _, err := range []error{attachedErr, spooledErr} {
			if !api.HasCode(err, test.code) || !strings.Contains(err.Error(), test.message) {
				t.Errorf("%q: got %v, want %s with %q", test.spec.Argv, err, test.code, test.message)
			}
		}
	}
	if workers, err := m.List(m.ctx); len(workers) > 0 || err != nil {
		t.Errorf("workers that never started are listed: %v, %v", workers, err)
	}
}

func TestClosingEndsEscapedDescendantsAndNoOutsider(t *testing.T) {
	m := newMachine(t)
	outsider := exec.CommandContext(m.ctx, "sleep", "300")
	assert.NoError(t, outsider.Start())
	t.Cleanup(func() { _ = outsider.Wait() })
	p := m.attach(m.shell(escapes + "sleep 300"))
	family := readFamily(t, p)
	// A worker that has stopped reading must not keep its end from being noticed.
	go func() { _, _ = p.Write(make([]byte, 8<<20)) }()

	assert.NoError(t, p.Close())
	if exit := p.Wait(); exit.Cause != spawnerproto.Stopped || exit.Signal != "SIGKILL" || !family.workerIsGone() || family.shim.Alive() {
		t.Errorf("exit = %+v, worker gone: %t, shim alive: %t", exit, family.workerIsGone(), family.shim.Alive())
	}
	if process, _ := procs.Find(outsider.Process.Pid); !process.Alive() {
		t.Error("the user's own copy of the program was ended too")
	}
}

func TestDescendantsEndWhenTheLeaderExitsFirst(t *testing.T) {
	m := newMachine(t)
	p := m.attach(m.shell(escapes + "read _"))
	family := readFamily(t, p)
	_, err := io.WriteString(p, "\n")
	assert.NoError(t, err)
	if exit := p.Wait(); !exit.Success() || !family.workerIsGone() {
		t.Errorf("exit = %+v, worker gone: %t", exit, family.workerIsGone())
	}
}

func TestWorkerThatKeepsForkingIsEnded(t *testing.T) {
	m := newMachine(t)
	// Every process holds the FIFO open, so its reader gets an EOF only when none is left.
	assert.NoError(t, syscall.Mkfifo(m.path("held"), 0o600))
	p := m.attach(m.shell(`trap '' TERM; exec 3>held; echo started; for i in $(seq 300); do (setsid sleep 300 &); done; sleep 300`))
	held, err := os.Open(m.path("held"))
	assert.NoError(t, err)
	defer held.Close()
	readLine(t, p)
	assert.NoError(t, p.Close())
	assert.NoError(t, held.SetReadDeadline(time.Now().Add(patience)))
	readAll(t, held)
}

func TestTerminationLetsTheWorkerCleanUp(t *testing.T) {
	m := newMachine(t)
	spec := m.shell(`trap 'echo tidy >&2; exit 7' TERM; echo ready; while :; do sleep 0.05; done`)
	spec.Grace = patience
	p := m.attach(spec)
	readLine(t, p)
	assert.NoError(t, p.Close())
	if exit := p.Wait(); exit.Code != 7 || !strings.Contains(exit.Stderr, "tidy") {
		t.Errorf("exit = %+v", exit)
	}
}

func TestOrphansAreReapedAndLeftoversCounted(t *testing.T) {
	m := newMachine(t)
	p := m.attach(m.shell(`for i in $(seq 30); do (true &); done; (sleep 300 &); echo warning >&2; echo $PPID; read _`))
	readLine(t, p)
	eventually(t, "only the worker and its living helper are left", func() bool {
		usage, err := p.Usage(m.ctx)
		assert.NoError(t, err)
		return usage.Processes == 2 && usage.Memory > 0 && usage.Stderr == "warning\n"
	})
}

func TestAttachedWorkerEndsWithWhateverHoldsIt(t *testing.T) {
	for name, drop := range map[string]func(*machine, family){
		"shim killed":     func(_ *machine, f family) { f.shim.Signal(syscall.SIGKILL) },
		"spawner killed":  func(m *machine, _ family) { m.signal(syscall.SIGKILL); m.start() },
		"spawner stopped": func(m *machine, _ family) { m.signal(syscall.SIGTERM); m.start() },
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			p := m.attach(m.shell(escapes + "sleep 300"))
			family := readFamily(t, p)
			drop(m, family)
			if exit := p.Wait(); exit.Cause != spawnerproto.Lost {
				t.Errorf("exit = %+v", exit)
			}
			eventually(t, "the worker is gone", func() bool { return family.workerIsGone() && !family.shim.Alive() })
		})
	}
}
