//go:build system

package upgrade

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"

	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// release is the commit of a published version.
type release string

// releases lists what the present build must take over from. A new release needs only a line here.
func releases() []release {
	return []release{
		"e447bab548d6a46073d780b13d207c2bfe0627d4",
	}
}

func TestMain(m *testing.M) {
	var builds []func(context.Context) error
	for _, r := range releases() {
		builds = append(builds, r.build)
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

func (r release) String() string { return string(r[:7]) }

// dir holds the release's source, and its programs in bin.
func (r release) dir(checkout string) string {
	return filepath.Join(checkout, ".cache", "releases", r.String())
}

func (r release) bin(t *testing.T) string {
	t.Helper()
	checkout, err := suite.Root(t.Context())
	assert.NoError(t, err)
	return filepath.Join(r.dir(checkout), "bin")
}

// build compiles the release's programs, and oldclient against the release's Go client.
// Go skips those that are up to date.
func (r release) build(ctx context.Context) error {
	checkout, err := suite.Root(ctx)
	if err != nil {
		return err
	}
	dir := r.dir(checkout)
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	if _, err := os.Stat(dir); err != nil {
		if err := r.export(ctx, checkout, dir); err != nil {
			return err
		}
	}
	for output, source := range map[string]string{
		"bin/":          "./cmd/...",
		"bin/oldclient": filepath.Join(checkout, "testing", "upgrade", "oldclient", "main.go"),
	} {
		build := exec.CommandContext(ctx, "go", "build", "-trimpath", "-buildvcs=false", "-o", output, source)
		build.Dir = dir
		build.Env = append(build.Environ(), "GOWORK="+filepath.Join(dir, "go.work"))
		if printed, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("build %s for the release %s in %s: %w\n%s", source, r, dir, err, printed)
		}
	}
	return nil
}

// export fills dir with the release's source in one step, so an interrupted export is never used.
func (r release) export(ctx context.Context, checkout, dir string) error {
	var complaint bytes.Buffer
	archive := exec.CommandContext(ctx, "git", "-C", checkout, "archive", string(r))
	archive.Stderr = &complaint
	source, err := archive.Output()
	if err != nil {
		return fmt.Errorf("the release %s is built from git history, which %s does not have; "+
			"use a full clone, or in a shallow one run `git fetch --unshallow`: %w\n%s", r, checkout, err, &complaint)
	}
	partial := dir + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	if err := os.Mkdir(partial, 0o755); err != nil {
		return err
	}
	unpack := exec.CommandContext(ctx, "tar", "-x", "-C", partial)
	unpack.Stdin = bytes.NewReader(source)
	if printed, err := unpack.CombinedOutput(); err != nil {
		return fmt.Errorf("unpack the release %s: %w\n%s", r, err, printed)
	}
	return os.Rename(partial, dir)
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
