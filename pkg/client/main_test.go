package client_test

import (
	"context"
	"errors"
	"log"
	"os"
	"path/filepath"
	"testing"

	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// TestMain gives the examples a local service, on the real Codex CLI and a scripted model.
func TestMain(m *testing.M) {
	realcli.Isolate(suite.Build)
	s, err := suite.Launch(context.Background(), suite.Options{Providers: []scripted.Provider{scripted.Codex}})
	if err != nil {
		log.Fatal(err)
	}
	if err = os.Setenv("XDG_RUNTIME_DIR", filepath.Join(s.Dir, "run")); err == nil {
		m.Run()
	}
	if err := errors.Join(err, s.Close()); err != nil {
		log.Fatal(err)
	}
}
