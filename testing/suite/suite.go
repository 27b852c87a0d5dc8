// Package suite runs the whole of Firefly for a test: the four programs as they
// ship, under firefly serve, on the real CLIs and a scripted model.
//
// Each suite has its own folders, port and model. A suite that leaves a process
// behind when it stops fails its test.
package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/client"
	"github.com/firefly-bridge/firefly/testing/procs"
	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
)

// Options describe a suite. The zero value gives both CLIs and no settings.
type Options struct {
	// Config is the config file, less its listen key. $HOME is not expanded.
	Config string
	// Providers are the CLIs to install. Nil means both, and empty means none.
	Providers []scripted.Provider
	// Env adds to, or overrides, the environment of the service and of commands.
	Env []string
	// Deep gives the suite folders whose paths are too long for a socket's address.
	Deep bool
	// Bin is the folder of the programs, if they are not those that [Build] made.
	Bin string
	// Model adjusts the scripted model.
	Model scripted.Options
	// Prepare runs once the folders are filled, before the service starts.
	Prepare func(*Suite)
}

// Suite is one installation of Firefly.
type Suite struct {
	// Dir holds all of the suite's files.
	Dir string
	// Bin is the folder of its programs.
	Bin string
	// Addr is the HTTP address, and URL its origin, with no /v1.
	Addr, URL string
	Model     *scripted.Model
	Home      *realcli.Home
	// Client is the owner's. It is nil until the service has first started.
	Client *client.Client
	// Env is the whole environment of the service and of commands.
	Env []string

	serve *server
	http  *http.Client
}

// A suite's port is below the range that the kernel hands out, and nothing else
// in the namespace picks one there, so it stays free across restarts.
const firstPort = 20000

// portsTaken keeps ports unique within the namespace of the process.
var portsTaken atomic.Int32

// Start gives a test a running suite of its own.
func Start(tb testing.TB, opts Options) *Suite {
	tb.Helper()
	s := New(tb, opts)
	s.Serve(tb)
	return s
}

// New gives a test a suite whose service is not yet running.
func New(tb testing.TB, opts Options) *Suite {
	tb.Helper()
	// The first call sets when the test's folders are removed, which must be after the service has stopped writing to them.
	_ = tb.TempDir()
	s, err := create(tb.Context(), opts)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := s.Close(); err != nil {
			tb.Error(err)
		}
	})
	s.logOnFailure(tb)
	return s
}

// Launch is [Start] for a caller that is no test, and must call [Suite.Close].
func Launch(ctx context.Context, opts Options) (*Suite, error) {
	s, err := create(ctx, opts)
	if err != nil {
		return nil, err
	}
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func create(ctx context.Context, opts Options) (*Suite, error) {
	if BinDir() == "" {
		return nil, errors.New("the programs are not built; call suite.Main from TestMain")
	}
	// Not /tmp, which may be in memory and which Codex's sandbox treats apart.
	name := "firefly-"
	if opts.Deep {
		name += strings.Repeat("deep-", 20)
	}
	dir, err := os.MkdirTemp("/var/tmp", name)
	if err != nil {
		return nil, err
	}
	model, err := scripted.Start(opts.Model)
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	addr := fmt.Sprintf("127.0.0.1:%d", firstPort+portsTaken.Add(1))
	s := &Suite{
		Dir: dir, Bin: cmp.Or(opts.Bin, BinDir()), Addr: addr, URL: "http://" + addr, Model: model, http: http.DefaultClient,
		Home: &realcli.Home{Dir: filepath.Join(dir, "home"), ConfigDir: filepath.Join(dir, "config"), ModelURL: model.URL()},
	}
	if err := s.fill(ctx, opts); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Suite) fill(ctx context.Context, opts Options) error {
	s.Env = slices.Concat(s.Home.Env(), []string{
		"XDG_CONFIG_HOME=" + filepath.Join(s.Dir, "config"),
		"XDG_STATE_HOME=" + filepath.Join(s.Dir, "state"),
		"XDG_RUNTIME_DIR=" + filepath.Join(s.Dir, "run"),
	}, opts.Env)
	if opts.Providers == nil {
		opts.Providers = scripted.Providers()
	}
	err := errors.Join(
		os.Mkdir(s.Home.Dir, 0o700),
		os.Mkdir(filepath.Join(s.Dir, "run"), 0o700),
		os.MkdirAll(filepath.Dir(s.ConfigFile()), 0o700),
		s.writeConfig(opts.Config),
		s.Home.Add(ctx, opts.Providers...),
	)
	if err == nil && opts.Prepare != nil {
		opts.Prepare(s)
	}
	return err
}

// Close stops the service and all its work, and removes the suite's files.
func (s *Suite) Close() error {
	if s.Client != nil {
		s.Client.Close()
	}
	return errors.Join(s.stopAll(), s.endAgents(), procs.Sweep(s.Processes), s.races(), s.refusals(), s.Model.Close(), os.RemoveAll(s.Dir))
}

// refusals returns the requests that a real service would have refused.
func (s *Suite) refusals() (err error) {
	for _, refusal := range s.Model.TakeRefusals() {
		err = errors.Join(err, refusal)
	}
	return err
}

// races returns what the race detector has reported in the service's programs.
func (s *Suite) races() error {
	if _, report, found := strings.Cut(s.Log(), "WARNING: DATA RACE"); found {
		return fmt.Errorf("a data race in the service:%.8000s", report)
	}
	return nil
}

// ConfigFile is the path of the config file.
func (s *Suite) ConfigFile() string { return filepath.Join(s.Dir, "config", "firefly", "config.toml") }

// StateDir is the folder of the database.
func (s *Suite) StateDir() string { return filepath.Join(s.Dir, "state", "firefly") }

// ControlSocket is the path of the owner's socket.
func (s *Suite) ControlSocket() string { return filepath.Join(s.Dir, "run", "firefly", "control.sock") }

// WriteConfig replaces [Options.Config]. The service is not told.
func (s *Suite) WriteConfig(tb testing.TB, config string) {
	tb.Helper()
	if err := s.writeConfig(config); err != nil {
		tb.Fatal(err)
	}
}

func (s *Suite) writeConfig(config string) error {
	return os.WriteFile(s.ConfigFile(), fmt.Appendf(nil, "listen = [%q]\n%s", s.Addr, config), 0o600)
}

// Log returns all that firefly serve and its parts have printed.
func (s *Suite) Log() string {
	log, _ := os.ReadFile(s.logFile()) // missing until the first start
	return string(log)
}

func (s *Suite) logFile() string { return filepath.Join(s.Dir, "serve.log") }

// logOnFailure shows what the service printed during a test, if the test fails.
func (s *Suite) logOnFailure(tb testing.TB) {
	tb.Helper()
	const most = 16 << 10
	from := len(s.Log())
	tb.Cleanup(func() {
		if log := s.Log(); tb.Failed() && len(log) > from {
			tb.Logf("firefly serve printed:\n%s", log[max(from, len(log)-most):])
		}
	})
}
