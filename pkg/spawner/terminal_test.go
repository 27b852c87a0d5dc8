package spawner_test

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/procs"
)

func (m *machine) launch(id string, spec spawnerproto.Spec) {
	m.t.Helper()
	_, err := m.Launch(m.ctx, id, spec, spawnerproto.Size{})
	assert.NoError(m.t, err)
}

func (m *machine) look(id string) spawnerproto.Terminal {
	m.t.Helper()
	terminal, err := m.Terminal(m.ctx, id)
	assert.NoError(m.t, err)
	return terminal
}

func (m *machine) awaitScreen(id, text string) (screen string) {
	m.t.Helper()
	eventually(m.t, "the screen shows "+text, func() bool {
		screen = m.look(id).Screen
		return strings.Contains(screen, text)
	})
	return screen
}

func (m *machine) launchFamily(id string) (f family, server procs.Process) {
	m.t.Helper()
	m.launch(id, m.shell(escapes+"echo ready; cat"))
	f = readFamily(m.t, strings.NewReader(m.awaitScreen(id, "ready")))
	server, _ = procs.Find(f.shim.Parent)
	return f, server
}

// viewer keeps what it is shown.
type viewer struct {
	*spawnerproto.Viewer
	t     *testing.T
	ended chan struct{}
	mu    sync.Mutex
	shown strings.Builder
}

func (m *machine) view(id string, columns, rows int) *viewer {
	m.t.Helper()
	return m.viewAs(id, "a-terminal-unknown-here", columns, rows)
}

func (m *machine) viewAs(id, term string, columns, rows int) *viewer {
	m.t.Helper()
	attached, err := m.View(m.ctx, id, spawnerproto.Size{Columns: columns, Rows: rows}, term)
	assert.NoError(m.t, err)
	v := &viewer{Viewer: attached, t: m.t, ended: make(chan struct{})}
	m.t.Cleanup(func() { _ = v.Close() })
	go func() {
		defer close(v.ended)
		for buffer := make([]byte, 4096); err == nil; {
			var n int
			n, err = v.Read(buffer)
			v.mu.Lock()
			v.shown.Write(buffer[:n])
			v.mu.Unlock()
		}
	}()
	return v
}

func (v *viewer) await(text string) *viewer {
	v.t.Helper()
	eventually(v.t, "the viewer is shown "+text, func() bool {
		v.mu.Lock()
		defer v.mu.Unlock()
		return strings.Contains(v.shown.String(), text)
	})
	return v
}

func (v *viewer) press(keys string) {
	v.t.Helper()
	_, err := io.WriteString(v, keys)
	assert.NoError(v.t, err)
}

func TestArgumentsFolderAndEnvironmentStayText(t *testing.T) {
	m := newMachine(t)
	const awkward = "it's \"q\"; $(touch ran) `touch ran` #{pane_id} #(touch ran)\n\x1b[31m 雪 %s ~;"
	assert.NoError(t, os.WriteFile(m.path(".tmux.conf"), []byte("run 'touch ~/ran'\n"), 0o600))
	spec := m.shell(`printf '%s\0' "$PWD" "$NOTE" "$TERM" "${TMUX-none}" "$@" >../seen`)
	args := []string{awkward, ";", "", "kill-server", strings.Repeat("long", 25_000)}
	spec.Argv, spec.Env, spec.Dir = append(append(spec.Argv, "sh"), args...), append(spec.Env, "NOTE="+awkward), m.path(awkward)
	assert.NoError(t, os.Mkdir(spec.Dir, 0o700))
	m.launch("agent", spec)
	_, err := m.AwaitExit(m.ctx, "agent")
	assert.NoError(t, err)

	seen, err := os.ReadFile(m.path("seen"))
	assert.NoError(t, err)
	if want := strings.Join(append([]string{spec.Dir, awkward, "tmux-256color", "none"}, args...), "\x00") + "\x00"; string(seen) != want {
		t.Errorf("the agent saw %.600q", seen)
	}
	if _, err := os.Stat(m.path("ran")); err == nil {
		t.Error("the user's tmux config was read")
	}
}

func TestExitIsPushedWithTheLastScreenAndNotLaunchedAgain(t *testing.T) {
	m := newMachine(t)
	spec := m.shell(`echo ran >>runs; seq 50000; printf 'né 雪\033]2;cut off'; exit 3`)
	m.launch("agent", spec)
	terminal, err := m.AwaitExit(m.ctx, "agent")
	assert.NoError(t, err)
	if !strings.HasSuffix(terminal.Screen, "\n50000\nné 雪") || terminal.Exit.Cause != spawnerproto.Exited || terminal.Exit.Code != 3 {
		t.Errorf("exit = %+v, screen:\n%s", terminal.Exit, terminal.Screen)
	}
	m.launch("agent", spec)
	if runs, _ := os.ReadFile(m.path("runs")); string(runs) != "ran\n" || m.look("agent").Screen != terminal.Screen {
		t.Errorf("runs = %q", runs)
	}
	if _, err := m.View(m.ctx, "agent", spawnerproto.Size{}, ""); !api.HasCode(err, api.CodeInvalidState) {
		t.Errorf("attaching to an ended agent gave %v", err)
	}
}

func TestFailedLaunchLeavesNoTerminal(t *testing.T) {
	m := newMachine(t)
	if _, err := m.Launch(m.ctx, "agent", spawnerproto.Spec{Argv: []string{"/renamed/omp"}}, spawnerproto.Size{}); !api.HasCode(err, api.CodeCLINotInstalled) {
		t.Errorf("launch gave %v", err)
	}
	if _, err := m.Terminal(m.ctx, "agent"); !api.HasCode(err, api.CodeNotFound) {
		t.Errorf("inspect gave %v", err)
	}
}

func TestTerminalsOutliveTheSpawnerAndEachOther(t *testing.T) {
	m := newMachine(t)
	build, server := m.launchFamily("build")
	other, _ := m.launchFamily("build-2")
	m.signal(syscall.SIGKILL)
	m.endWorkers()
	m.start()
	if listed, err := m.Terminals(m.ctx); len(listed) != 2 || listed[0].Exit != nil || !build.leader.Alive() {
		t.Fatalf("after a restart: %+v, %v", listed, err)
	}

	stopped, err := m.StopTerminal(m.ctx, "build")
	assert.NoError(t, err)
	if stopped.Exit.Cause != spawnerproto.Stopped || !strings.Contains(stopped.Screen, "ready") || !build.workerIsGone() {
		t.Errorf("stopped = %+v, worker gone: %t", stopped, build.workerIsGone())
	}
	eventually(t, "its shim and server are gone", func() bool { return !build.shim.Alive() && !server.Alive() })
	if m.look("build-2").Exit != nil || !other.leader.Alive() || !other.orphan.Alive() {
		t.Error("stopping build ended build-2")
	}
}

func TestTerminalIsLostWithItsShimOrServer(t *testing.T) {
	m := newMachine(t)
	for _, victim := range []string{"shim", "server"} {
		family, server := m.launchFamily(victim)
		map[string]procs.Process{"shim": family.shim, "server": server}[victim].Signal(syscall.SIGKILL)
		m.look(victim) // must not fail while the worker is on its way out
		terminal, err := m.AwaitExit(m.ctx, victim)
		if err != nil || terminal.Exit.Cause != spawnerproto.Lost || !family.workerIsGone() {
			t.Errorf("without its %s: %+v, %v; worker gone: %t", victim, terminal.Exit, err, family.workerIsGone())
		}
		eventually(t, "the server is gone", func() bool { return !server.Alive() })
	}
}

func TestViewersShareATerminalThatNoKeyEscapes(t *testing.T) {
	m := newMachine(t)
	m.launch("agent", m.shell(`echo ready; while read line; do echo "heard:$line"; done`))
	first, second := m.view("agent", 80, 24).await("ready"), m.view("agent", 80, 24).await("ready")
	// Ctrl-Z, then tmux's usual keys for a new window and for its prompt.
	first.press("\x1a\x02c\x02:")
	m.look("agent")
	first.press("né雪\r")
	second.await("heard:né")

	first.press("\x02d")
	<-first.ended
	assert.NoError(t, second.Close())
	third := m.view("agent", 80, 24).await("heard:né")
	third.press("\x03")
	if terminal, err := m.AwaitExit(m.ctx, "agent"); err != nil || terminal.Exit.Signal != "SIGINT" {
		t.Errorf("after Ctrl-C: %+v, %v", terminal.Exit, err)
	}
	<-third.ended
}

func TestTerminalStartsAtTheSizeThatWasAskedFor(t *testing.T) {
	m := newMachine(t)
	_, err := m.Launch(m.ctx, "agent", m.shell("stty size; cat"), spawnerproto.Size{Columns: 132, Rows: 43})
	assert.NoError(t, err)
	assert.Mentions(t, m.awaitScreen("agent", " "), "43 132")
}

func TestWindowFollowsTheRemainingViewerAndNeverCollapses(t *testing.T) {
	m := newMachine(t)
	m.launch("agent", m.shell("echo ready; cat"))
	awaitSize := func(columns, rows int) {
		t.Helper()
		want := spawnerproto.Size{Columns: columns, Rows: rows}
		eventually(t, fmt.Sprint("the size is ", want), func() bool { return m.look("agent").Size == want })
	}
	desk := m.view("agent", 150, 40)
	awaitSize(150, 40)
	browser := m.view("agent", 60, 20)
	awaitSize(60, 20)
	assert.NoError(t, browser.Close())
	awaitSize(150, 40)

	hidden := m.view("agent", 0, 0).await("ready")
	assert.NoError(t, hidden.Resize(spawnerproto.Size{Columns: 2, Rows: 1}))
	hidden.press("typed\r")
	m.awaitScreen("agent", "typed")
	awaitSize(150, 40)
	assert.NoError(t, hidden.Close())
	assert.NoError(t, desk.Resize(spawnerproto.Size{Columns: 100, Rows: 30}))
	awaitSize(100, 30)
}

func TestStalledViewerHoldsUpNeitherTheAgentNorItsEnd(t *testing.T) {
	m := newMachine(t)
	m.launch("agent", m.shell("echo ready; read _; seq 500000; echo finished; cat"))
	stalled, err := m.View(m.ctx, "agent", spawnerproto.Size{}, "")
	assert.NoError(t, err)
	defer stalled.Close()
	v := m.view("agent", 0, 0).await("ready")
	v.press("\r")
	v.await("finished")
	if terminal, err := m.StopTerminal(m.ctx, "agent"); err != nil || !strings.Contains(terminal.Screen, "finished") {
		t.Errorf("stop gave %+v, %v", terminal, err)
	}
}

func TestViewerGetsACopyAndIsNeverAskedForItsClipboard(t *testing.T) {
	m := newMachine(t)
	// The second question is wrapped for tmux to pass on, which version 3.2 does.
	m.launch("agent", m.shell(`stty -echo; echo ready; read go; printf '\033]52;c;%s\a' "$(head -c 90000 /dev/zero | base64 -w0)Y29weQ=="
		printf '\033]52;c;?\a\033Ptmux;\033\033]52;c;?\a\033\\'; echo asked; exec sleep 300`))
	viewers := map[string]*viewer{}
	for _, term := range []string{"xterm-256color", "screen"} {
		viewers[term] = m.viewAs("agent", term, 80, 24).await("ready")
	}
	viewers["screen"].press("\r")
	for term, v := range viewers {
		v.await(";" + strings.Repeat("A", 120_000) + "Y29weQ==\a").await("asked")
		v.mu.Lock()
		shown := v.shown.String()
		v.mu.Unlock()
		if strings.Count(shown, "]52;") != 1 {
			t.Errorf("%s was sent more than the copy: %q", term, strings.ReplaceAll(shown, "AAAA", ""))
		}
	}
}
