//go:build system

package console

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
	"github.com/firefly-bridge/firefly/testing/tui"
)

func TestSteering(t *testing.T) {
	const retainedEvents = 100
	s := suite.Start(t, suite.Options{
		Config: fmt.Sprintf("[limits]\nretained_events = %d\n", retainedEvents),
		Model: answering(map[string][]scripted.Reply{
			"for ever":        {scripted.Text("Starting on it.").Then(scripted.Reasoning("…"), scripted.Hang())},
			"some markup":     {scripted.Text("Here it comes.").Then(scripted.Shell("echo '" + markup + "'")), scripted.Text("Done.")},
			"Spend the quota": {scripted.UsageLimit(time.Now().Add(2 * time.Hour))},
		}),
	})
	builder := s.AddNode(t, "builder")
	browse(t, s, "steering", cues{
		"stop":           func() { s.Stop(t) },
		"serve":          func() { s.Serve(t) },
		"cut-node":       func() { builder.Cut(t) },
		"mend-node":      func() { builder.Mend(t) },
		"cut-off-launch": func() { cutOffLaunch(t, s) },
		"expire-events": func() {
			for range retainedEvents {
				_, pauseErr := s.Client.PauseScheduler(t.Context())
				_, resumeErr := s.Client.ResumeScheduler(t.Context())
				assert.NoError(t, pauseErr, resumeErr)
			}
		},
	})
}

// cutOffLaunch leaves an agent's state unknown: its launch is held at a frozen spawner while the daemon dies.
func cutOffLaunch(t *testing.T, s *suite.Suite) {
	t.Helper()
	s.Run(t, "agent", "profile", "add", "--name", "sleeper", "--adapter", "generic", "--workspace", s.Home.Dir, "--argv-json", `["/bin/sleep","3600"]`)
	_, err := s.Client.CreateBusRun(t.Context(), api.CreateBusRun{Name: "night"})
	assert.NoError(t, err)
	await := func(state api.AgentState) {
		suite.Eventually(t, "the agent to be "+string(state), func() bool {
			agent, err := s.Client.Agent(t.Context(), "sleeper")
			return err == nil && agent.State == state
		})
	}
	s.Process(t, suite.Spawner).Signal(syscall.SIGSTOP)
	launch := s.Command(t.Context(), "agent", "launch", "sleeper", "--run", "night", "--yes")
	assert.NoError(t, launch.Start())
	await(api.AgentLaunching)
	s.Kill(t, suite.Daemon)
	_ = launch.Wait() // It fails with its daemon.
	await(api.AgentUnknown)
	s.Kill(t, suite.Spawner)
}

func codexRuntime() tui.Runtime {
	return tui.Runtime{Adapter: api.AdapterCodex, Version: realcli.Version(scripted.Codex)}
}

func TestRuntime(t *testing.T) {
	s := suite.Start(t, suite.Options{Providers: []scripted.Provider{scripted.Codex}})
	argv, err := codexRuntime().Command(t.Context(), s.Home)
	assert.NoError(t, err)
	_, err = s.Client.AddAgentProfile(t.Context(), api.AddAgentProfile{Name: "codex", Adapter: api.AdapterCodex, Workspace: t.TempDir(), Argv: argv})
	assert.NoError(t, err)
	browse(t, s, "runtime", cues{"kill-daemon": func() { s.Kill(t, suite.Daemon) }})
}
