package backends_test

import (
	"context"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/backends"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/procs"
	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestMain(m *testing.M) { suite.Main(m) }

// rig is one profile's backend on a real CLI, spawner and helper, without the daemon above it.
type rig struct {
	*suite.Suite
	provider scripted.Provider
	set      *backends.Set
	profile  *profiles.Profile
	limits   config.Limits

	mu     sync.Mutex
	quotas []inference.Quota
}

// onEachCLI runs test on a rig of its own for each provider. No worker has started yet.
func onEachCLI(t *testing.T, test func(*testing.T, *rig)) {
	t.Parallel()
	for _, provider := range scripted.Providers() {
		t.Run(string(provider), func(t *testing.T) {
			t.Parallel()
			test(t, newRig(t, provider))
		})
	}
}

func newRig(t *testing.T, provider scripted.Provider) *rig {
	t.Helper()
	r := &rig{provider: provider, limits: config.Default().Limits}
	r.Suite = suite.New(t, suite.Options{
		Providers: []scripted.Provider{provider},
		Env:       []string{"ANTHROPIC_API_KEY=" + strayKey, "CODEX_API_KEY=" + strayKey, "OPENAI_API_KEY=" + strayKey},
	})
	where := paths.Paths{Runtime: filepath.Dir(r.ControlSocket())}
	r.startPart(t, suite.Spawner, where.SpawnerSocket())
	r.startPart(t, suite.Node, where.NodeSocket())

	fleet := nodes.NewFleet(where, "test")
	t.Cleanup(fleet.Close)
	r.profile = &profiles.Profile{Name: string(provider), Config: config.DefaultProfile(config.Provider(provider)), Node: fleet.Local()}
	r.set = backends.New(backends.Options{
		Limits: func() config.Limits { return r.limits },
		Observe: func(_ *profiles.Profile, quota inference.Quota) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.quotas = append(r.quotas, quota)
		},
	})
	t.Cleanup(r.set.Close)
	return r
}

const strayKey = "sk-stray-key"

func (r *rig) startPart(t *testing.T, part suite.Part, socket string) {
	t.Helper()
	cmd := exec.Command(filepath.Join(suite.BinDir(), string(part)))
	cmd.Env = r.Env
	assert.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	})
	// The socket's file appears before the program listens on it.
	suite.Eventually(t, socket, func() bool {
		conn, err := net.Dial("unix", socket)
		return err == nil && conn.Close() == nil
	})
}

// reconfigure replaces the profile, as a reload does.
func (r *rig) reconfigure(change func(*config.Profile)) {
	next := *r.profile
	change(&next.Config)
	r.profile = &next
	r.set.Keep([]*profiles.Profile{r.profile})
}

// interpose puts a shell script in front of the CLI, which it runs as "$cli".
func (r *rig) interpose(t *testing.T, script string) {
	t.Helper()
	program, err := realcli.Install(t.Context(), r.provider)
	assert.NoError(t, err)
	inner := filepath.Join(r.Dir, "inner")
	assert.NoError(t, realcli.WriteExecutable(inner, r.Home.Wrapper(r.provider, program)))
	assert.NoError(t, realcli.WriteExecutable(r.Home.Executable(r.provider), "#!/bin/bash\ncli="+realcli.Quote(inner)+
		"\ncase $1 in app-server|-p) ;; *) exec \"$cli\" \"$@\";; esac\n"+script+"\n"))
}

func (r *rig) try(ctx context.Context, turn inference.Turn) (inference.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	return r.set.For(r.profile).Run(ctx, turn)
}

func (r *rig) run(t *testing.T, turn inference.Turn) inference.Result {
	t.Helper()
	result, err := r.try(t.Context(), turn)
	assert.NoError(t, err)
	return result
}

// fail runs a turn that must fail with the code, and a message that has the words.
func (r *rig) fail(t *testing.T, turn inference.Turn, code api.Code, words string) api.Error {
	t.Helper()
	result, err := r.try(t.Context(), turn)
	if !api.HasCode(err, code) || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %+v and the error %#v, want %s with %q", result, err, code, words)
	}
	return *api.AsError(err)
}

// background starts a turn, and returns a function that waits for it.
func (r *rig) background(ctx context.Context, turn inference.Turn) func() (inference.Result, error) {
	wait := sync.OnceValues(func() (inference.Result, error) { return r.try(ctx, turn) })
	go wait() //nolint:errcheck // The caller gets the same results.
	return wait
}

func (r *rig) stats() backends.Stats { return r.set.Stats()[0] }

func (r *rig) observed(match func(inference.Quota) bool) func() bool {
	return func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return slices.ContainsFunc(r.quotas, match)
	}
}

// workers lists the CLI's own processes.
func (r *rig) workers() []procs.Process {
	return slices.DeleteFunc(r.Processes(), func(p procs.Process) bool { return p.Name() != string(r.provider) })
}

func turnOf(messages ...inference.Message) inference.Turn {
	return inference.Turn{Request: inference.Request{Messages: messages}}
}

func system(text string) inference.Message { return inference.TextMessage(inference.RoleSystem, text) }
func user(text string) inference.Message   { return inference.TextMessage(inference.RoleUser, text) }

func assistant(text string, calls ...inference.Call) inference.Message {
	message := inference.TextMessage(inference.RoleAssistant, text)
	message.Calls = calls
	return message
}

func resultOf(callID, text string) inference.Message {
	message := inference.TextMessage(inference.RoleTool, text)
	message.CallID = callID
	return message
}

func functions(names ...string) []inference.Function {
	all := make([]inference.Function, len(names))
	for i, name := range names {
		all[i] = inference.Function{Name: name, Parameters: []byte(`{"type":"object","properties":{"n":{"type":"integer"}}}`)}
	}
	return all
}

// stream records what a turn emits.
type stream struct {
	mu              sync.Mutex
	text, reasoning strings.Builder
}

func (s *stream) emit(delta inference.Delta) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.text.WriteString(delta.Text)
	s.reasoning.WriteString(delta.Reasoning)
}

func (s *stream) await(t *testing.T, text string) {
	t.Helper()
	suite.Eventually(t, "the text "+text, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.text.String() == text
	})
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%.3000s", what, diff)
	}
}
