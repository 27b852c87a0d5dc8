// Package history builds earlier releases from git history, into the checkout's .cache.
package history

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/firefly-bridge/firefly/testing/suite"
)

// Release is the commit of a published version.
type Release string

// First is the first release.
const First Release = "e447bab548d6a46073d780b13d207c2bfe0627d4"

func (r Release) String() string { return string(r[:7]) }

// Bin returns the folder of the programs that [Release.Build] makes.
func (r Release) Bin(ctx context.Context) (string, error) {
	checkout, err := suite.Root(ctx)
	return filepath.Join(r.dir(checkout), "bin"), err
}

// dir holds the release's source, and its programs in bin.
func (r Release) dir(checkout string) string {
	return filepath.Join(checkout, ".cache", "releases", r.String())
}

// Build compiles the release's programs, and oldclient against the release's Go client.
// Go skips those that are up to date.
func (r Release) Build(ctx context.Context) error {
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
func (r Release) export(ctx context.Context, checkout, dir string) error {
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
