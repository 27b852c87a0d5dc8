package spawner_test

import (
	"bufio"
	"context"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
	"github.com/firefly-bridge/firefly/pkg/spawner"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/procs"
)

const patience = time.Minute

// The system suite runs these tests a second time, under a real user manager.
var withCgroups = flag.Bool("cgroups", false, "use this session's systemd and sockets, so only in a guest; needs -test.parallel=1")

// TestMain makes the test binary the spawner, and so the shim, when it is run under their names.
func TestMain(m *testing.M) {
	if strings.HasPrefix(filepath.Base(os.Args[0]), "firefly-") {
		os.Exit(spawner.Main())
	}
	os.Exit(m.Run())
}

// machine is a spawner process with folders of its own, and a client of it.
type machine struct {
	*spawnerproto.Client
	t       *testing.T
	ctx     context.Context
	dir     string
	runtime string
	process *exec.Cmd
}

func newMachine(t *testing.T) *machine {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 5*patience)
	t.Cleanup(cancel)
	// The long name puts every shim's socket past the kernel's limit on addresses.
	m := &machine{t: t, ctx: ctx, dir: filepath.Join(t.TempDir(), strings.Repeat("deep", 20))}
	assert.NoError(t, os.Mkdir(m.dir, 0o700))
	m.runtime = m.dir
	if *withCgroups {
		m.runtime = os.Getenv("XDG_RUNTIME_DIR")
	}
	m.Client = m.controller("first")
	m.start()
	t.Cleanup(func() {
		m.signal(syscall.SIGTERM)
		assert.NoError(t, m.command(spawnerproto.EndAllCommand).Run())
	})
	return m
}

func (m *machine) path(name string) string { return filepath.Join(m.dir, name) }

func (m *machine) dial() transport.Dialer {
	return transport.Unix(filepath.Join(m.runtime, "firefly", "spawner.sock"))
}

func (m *machine) controller(name string) *spawnerproto.Client {
	client := spawnerproto.NewClient(m.dial(), name)
	m.t.Cleanup(client.Close)
	return client
}

func (m *machine) command(args ...string) *exec.Cmd {
	return &exec.Cmd{
		Path:   "/proc/self/exe",
		Args:   append([]string{"firefly-spawner"}, args...),
		Env:    []string{"HOME=" + m.dir, "XDG_RUNTIME_DIR=" + m.runtime, "PATH=" + os.Getenv("PATH"), "SPAWNER_SECRET=kept"},
		Stderr: m.t.Output(),
	}
}

func (m *machine) start() {
	m.process = m.command()
	assert.NoError(m.t, m.process.Start())
	_, err := m.List(m.ctx)
	assert.NoError(m.t, err)
	if status, err := m.Status(m.ctx); err != nil || (status.Cgroup != "") != *withCgroups {
		m.t.Fatalf("status = %+v, %v; want cgroups: %t", status, err, *withCgroups)
	}
}

// signal ends the spawner and waits for that.
func (m *machine) signal(signal syscall.Signal) {
	assert.NoError(m.t, m.process.Process.Signal(signal))
	if err := m.process.Wait(); err != nil && signal != syscall.SIGKILL {
		m.t.Errorf("the spawner ended with: %v", err)
	}
}

func (m *machine) endWorkers() { assert.NoError(m.t, m.command(spawnerproto.EndWorkersCommand).Run()) }

func (m *machine) shell(script string) spawnerproto.Spec {
	return spawnerproto.Spec{Argv: []string{"sh", "-c", script}, Env: []string{"PATH=" + os.Getenv("PATH")}, Dir: m.dir, Grace: 200 * time.Millisecond}
}

func (m *machine) attach(spec spawnerproto.Spec) *spawnerproto.Process {
	m.t.Helper()
	p, err := m.Start(m.ctx, spec)
	assert.NoError(m.t, err)
	m.t.Cleanup(func() { _ = p.Close() })
	return p
}

type result struct {
	Stdout []byte
	Exit   spawnerproto.Exit
}

// run runs an attached worker to its end.
func (m *machine) run(spec spawnerproto.Spec, stdin ...byte) result {
	m.t.Helper()
	p := m.attach(spec)
	var feeding sync.WaitGroup
	defer feeding.Wait()
	feeding.Go(func() {
		_, _ = p.Write(stdin) // a worker need not read its input
		_ = p.CloseWrite()
	})
	return result{[]byte(readAll(m.t, p)), p.Wait()}
}

// follower reads a spooled worker's stdout as it grows.
type follower struct {
	m      *machine
	id     string
	offset int64
	chunk  spawnerproto.Chunk
}

func (m *machine) follow(id string, offset int64) *follower {
	return &follower{m: m, id: id, offset: offset}
}

func (f *follower) Read(p []byte) (n int, err error) {
	for len(f.chunk.Data) == 0 {
		if f.chunk.Exit != nil {
			return 0, io.EOF
		}
		if f.chunk, err = f.m.Read(f.m.ctx, f.id, f.offset); err != nil {
			return 0, err
		}
		f.offset += int64(len(f.chunk.Data))
	}
	n = copy(p, f.chunk.Data)
	f.chunk.Data = f.chunk.Data[n:]
	return n, nil
}

// Exit is set by the time Read returns [io.EOF].
func (f *follower) Exit() *spawnerproto.Exit { return f.chunk.Exit }

func (m *machine) spawn(id string, spec spawnerproto.Spec) *follower {
	m.t.Helper()
	_, err := m.Spawn(m.ctx, id, spec)
	assert.NoError(m.t, err)
	return m.follow(id, 0)
}

// escapes leaves behind two processes that ignore polite signals: one in a session of
// its own, one orphaned by a double fork. It prints their numbers, its own and its shim's.
const escapes = `trap '' HUP TERM
setsid sleep 300 & detached=$!
orphan=$(sh -c 'setsid sleep 300 >/dev/null & echo $!')
echo $detached $orphan $$ $PPID
`

type family struct{ detached, orphan, leader, shim procs.Process }

func readFamily(t *testing.T, output io.Reader) family {
	t.Helper()
	var members []procs.Process
	for field := range strings.FieldsSeq(readLine(t, output)) {
		pid, err := strconv.Atoi(field)
		assert.NoError(t, err)
		process, ok := procs.Find(pid)
		if !ok {
			t.Fatalf("process %d has already ended", pid)
		}
		members = append(members, process)
	}
	return family{members[0], members[1], members[2], members[3]}
}

func (f family) workerIsGone() bool {
	return !f.detached.Alive() && !f.orphan.Alive() && !f.leader.Alive()
}

func readLine(t *testing.T, output io.Reader) string {
	t.Helper()
	line, err := bufio.NewReader(output).ReadString('\n')
	assert.NoError(t, err)
	return strings.TrimSuffix(line, "\n")
}

func readAll(t *testing.T, output io.Reader) string {
	t.Helper()
	all, err := io.ReadAll(output)
	assert.NoError(t, err)
	return string(all)
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
