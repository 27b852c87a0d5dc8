package probe_test

import (
	"path/filepath"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestACatalogThatFailedOnceIsTriedAgainAndRenewsTheWorkers(t *testing.T) {
	s := newService(t, t.TempDir())
	script := "#!/bin/sh\n[ \"$1\" = --version ] && exec echo 1.2.3\nexec /bin/cat " + filepath.Join(s.home, "catalog") + "\n"
	spec := nodeproto.CLISpec{Profile: "work", Provider: config.Codex, Executable: s.write("codex", script)}
	without := s.prepare(spec)

	s.write("catalog", `{"models": [{}]}`)
	suite.Eventually(t, "the catalog to be saved", func() bool { return s.prepare(spec).ModelCatalog != "" })
	if without.ModelCatalog != "" || s.prepare(spec).Fingerprint == without.Fingerprint {
		t.Errorf("the first catalog is %q, or the fingerprint has not changed since", without.ModelCatalog)
	}
}
