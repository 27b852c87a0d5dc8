//go:build system

package upgrade

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/history"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// release is a published version.
type release struct{ history.Release }

// releases lists what the present build must take over from. A new release needs only a line here.
func releases() []release {
	return []release{
		{history.First},
	}
}

func TestMain(m *testing.M) {
	var builds []func(context.Context) error
	for _, r := range releases() {
		builds = append(builds, r.Build)
	}
	suite.Main(m, builds...)
}

// fromEachRelease runs a test once for each release.
func fromEachRelease(t *testing.T, test func(*testing.T, release)) {
	t.Parallel()
	for _, r := range releases() {
		t.Run(r.String(), func(t *testing.T) {
			t.Parallel()
			test(t, r)
		})
	}
}

func (r release) bin(t *testing.T) string {
	t.Helper()
	dir, err := r.Bin(t.Context())
	assert.NoError(t, err)
	return dir
}

// installed returns a new folder that holds the release's programs, for [upgrade] to replace.
func (r release) installed(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	install(t, r.bin(t), dir)
	return dir
}

// install puts the programs in place as a package manager does: a running one keeps its old file.
func install(t *testing.T, from, to string) {
	t.Helper()
	programs, err := filepath.Glob(filepath.Join(from, "firefly*"))
	assert.NoError(t, err)
	if printed, err := exec.CommandContext(t.Context(), "install", append([]string{"-t", to}, programs...)...).CombinedOutput(); err != nil {
		t.Fatalf("install the programs of %s: %v\n%s", from, err, printed)
	}
}

// upgrade installs the present build over a running release, and restarts the service.
func upgrade(t *testing.T, s *suite.Suite) {
	t.Helper()
	install(t, suite.BinDir(), s.Bin)
	s.Run(t, "stop") // unlike SIGTERM, this leaves jobs running
	s.Restart(t)
	wantPrograms(t, s, suite.BinDir())
}

// wantPrograms checks which build the service runs, since two builds may print one version.
func wantPrograms(t *testing.T, s *suite.Suite, dir string) {
	t.Helper()
	for _, part := range []suite.Part{suite.Daemon, suite.Spawner, suite.Node} {
		running := fmt.Sprintf("/proc/%d/exe", s.Process(t, part).PID)
		if printed, err := exec.CommandContext(t.Context(), "cmp", running, filepath.Join(dir, string(part))).CombinedOutput(); err != nil {
			t.Fatalf("the running %s is not that of %s: %v\n%s", part, dir, err, printed)
		}
	}
}
