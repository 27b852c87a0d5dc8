// Package cli tests the firefly command and the MCP servers, as their users run them.
package cli

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestMain(m *testing.M) { suite.Main(m) }

// TestScripts runs each script in testdata against a service of its own.
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir:   "testdata",
		Setup: launch,
		Cmds:  map[string]func(*testscript.TestScript, bool, []string){"keep": keep},
	})
}

func launch(env *testscript.Env) error {
	s, err := suite.Launch(context.Background(), suite.Options{Model: scripted.Options{Default: scripted.Obey}})
	if err != nil {
		return err
	}
	env.Defer(func() {
		if err := s.Close(); err != nil {
			env.T().Fatal(err)
		}
	})
	env.Vars = append(env.Vars, s.Env...)
	env.Setenv("PATH", suite.BinDir()+string(os.PathListSeparator)+env.Getenv("PATH"))
	env.Setenv("URL", s.URL)
	env.Setenv("CONFIG", s.ConfigFile())
	return nil
}

// keep NAME sets a variable to the last command's output.
func keep(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
}
