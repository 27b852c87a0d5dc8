package surface_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path"
	"testing"

	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/surface"
)

func glob(t *testing.T, checkout fs.FS, pattern string) []string {
	t.Helper()
	paths, err := fs.Glob(checkout, pattern)
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s (%v)", pattern, err)
	}
	return paths
}

func TestSurfaceOfProgramsUnitsAndStoredFormats(t *testing.T) {
	checkout := os.DirFS(surface.Root(t))
	var facts surface.Facts
	for _, program := range glob(t, checkout, "cmd/*") {
		facts.Addf("program %s", path.Base(program))
	}
	for _, unit := range glob(t, checkout, "systemd/*") {
		facts.Addf("unit %s", path.Base(unit))
	}
	// A database that has had a migration never gets an edit to it.
	const fixtures = "testing/e2e/storage/testdata/"
	migrations := glob(t, checkout, "pkg/daemon/internal/base/store/migrations/*.sql")
	for _, file := range append(glob(t, checkout, fixtures+"format-*"), migrations...) {
		content, err := fs.ReadFile(checkout, file)
		assert.NoError(t, err)
		facts.Addf("stored %s sha256 %.8x", path.Base(file), sha256.Sum256(content))
	}
	surface.Check(t, "files", facts)

	if _, err := fs.Stat(checkout, fmt.Sprintf("%sformat-%d.db.gz", fixtures, len(migrations))); err != nil {
		t.Errorf("the present format needs a fixture; run `go test ./testing/e2e/storage -run EveryFixture -update`: %v", err)
	}
}
