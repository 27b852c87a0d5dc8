package suite

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"

	"github.com/firefly-bridge/firefly/testing/realcli"
)

// binVariable carries the programs' folder into the network namespace. Set
// beforehand, it names programs to use as they are.
const binVariable = "FIREFLY_TEST_BIN"

const sharedConfig = `
[profiles.codex-envelope]
provider = "codex"
mode = "envelope"

[profiles.claude-envelope]
provider = "claude"
mode = "envelope"
`

// shared is one for each test binary, and Main ends it.
var shared struct {
	once  sync.Once
	suite *Suite
	err   error
}

// Main is the TestMain of a package that uses suites. It builds the programs,
// calls each prepare function while there is still a network, and runs the
// tests where there is none.
func Main(m *testing.M, prepare ...func(context.Context) error) {
	realcli.Isolate(append(prepare, Build)...)
	status := m.Run()
	if shared.suite != nil {
		if err := shared.suite.Close(); err != nil {
			fmt.Fprintln(os.Stderr, "FAIL: the shared suite:", err)
			status = 1
		}
	}
	os.Exit(status)
}

// Shared returns the package's one common suite, starting it on first use. It
// has the [SharedProfiles]. A test that kills a part, closes a quota gate or
// changes the config or a sign-in needs a suite of its own.
func Shared(tb testing.TB) *Suite {
	tb.Helper()
	shared.once.Do(func() {
		shared.suite, shared.err = Launch(context.Background(), Options{Config: sharedConfig})
	})
	if shared.err != nil {
		tb.Fatal(shared.err)
	}
	shared.suite.logOnFailure(tb)
	return shared.suite
}

// SharedProfiles names the shared suite's profiles: each CLI in each mode.
func SharedProfiles() []string {
	return []string{"codex", "claude", "codex-envelope", "claude-envelope"}
}

// Build compiles the four programs for the suites of this process and of its
// children. They are kept in the checkout's .cache, so that unchanged ones are
// not linked again.
func Build(ctx context.Context) error {
	if BinDir() != "" {
		return nil
	}
	root, err := Root(ctx)
	if err != nil {
		return err
	}
	bin, race := filepath.Join(root, ".cache", "bin"), racing()
	if race {
		bin += "-race"
	}
	if err := os.MkdirAll(bin, 0o755); err != nil {
		return err
	}
	lock := flock.New(bin + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	build := exec.CommandContext(ctx, "go", "build", "-trimpath", fmt.Sprint("-race=", race), "-o", bin+"/", "./cmd/...")
	build.Dir = root
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build the programs: %w\n%s", err, output)
	}
	return os.Setenv(binVariable, bin)
}

// racing reports whether the tests run under the race detector, as the programs then do too.
func racing() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// BinDir is the folder of the programs that [Build] made.
func BinDir() string { return os.Getenv(binVariable) }

// Root is the top of the checkout.
func Root(ctx context.Context) (string, error) {
	root, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/firefly-bridge/firefly").Output()
	if err != nil {
		return "", fmt.Errorf("find the checkout: %w", err)
	}
	return strings.TrimSpace(string(root)), nil
}
