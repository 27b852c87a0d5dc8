// Package landing tests checks, repairs and landings, from the command line and on real repositories.
package landing

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/client"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestMain(m *testing.M) { suite.Main(m) }

// user has a Firefly of their own, and a checkout in their home.
type user struct {
	*suite.Suite
	t   *testing.T
	dir string
}

// noBadFiles is a check that fails while a file named bad* exists, and says which.
const noBadFiles = `! ls bad* 2>/dev/null`

func newUser(t *testing.T, opts suite.Options, files map[string]string) user {
	t.Helper()
	t.Parallel()
	if opts.Providers == nil {
		opts.Providers = []scripted.Provider{scripted.Codex}
	}
	return userOf(t, suite.Start(t, opts), files)
}

func userOf(t *testing.T, s *suite.Suite, files map[string]string) user {
	t.Helper()
	u := user{s, t, filepath.Join(s.Home.Dir, "app")}
	u.put(map[string]string{"../.gitconfig": "[user]\nname = Test User\nemail = user@example.test\n", "story.txt": "once\n"})
	u.put(files)
	u.sh("git init -q -b main; git add .; git commit -qm Start")
	return u
}

// newProject is a user who has trusted a project file.
func newProject(t *testing.T, settings string) user {
	t.Helper()
	u := newUser(t, suite.Options{}, map[string]string{api.ProjectFile: settings})
	u.sh("firefly project trust")
	return u
}

func checkedBy(command string) string { return fmt.Sprintf("check = %q\n", command) }

func (u user) put(files map[string]string) {
	u.t.Helper()
	for name, text := range files {
		assert.NoError(u.t, realcli.WriteExecutable(filepath.Join(u.dir, name), text))
	}
}

func (u user) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(u.dir, name))
	return string(text)
}

// sh runs a script in the checkout, and returns all that it printed.
func (u user) sh(script string) string {
	u.t.Helper()
	return strings.TrimSpace(u.Shell(u.t, u.dir, "timeout 100 sh -ec "+realcli.Quote(script)))
}

// fails runs a command that must exit with 1, and mention some words.
func (u user) fails(command string, words ...string) {
	u.t.Helper()
	assert.Mentions(u.t, u.sh(command+" && exit 9 || test $? = 1"), words...)
}

func (u user) want(script, output string) {
	u.t.Helper()
	if got := u.sh(script); got != output {
		u.t.Errorf("%s printed:\n%s\nwant:\n%s", script, got, output)
	}
}

// agent is a model that runs one shell command in each turn, and the last again in any further turn.
type agent struct {
	*scripted.Script
}

func (u user) agent(commands ...string) agent {
	var turns atomic.Int32
	return agent{u.Model.ScriptFunc(func(request *scripted.Request) scripted.Reply {
		if request.Last().Role == scripted.Returned {
			return scripted.Text(fmt.Sprintf("Did turn %d.", turns.Load()))
		}
		return scripted.Shell(commands[min(int(turns.Add(1)), len(commands))-1])
	})}
}

// prompts returns what began each turn.
func (a agent) prompts() (prompts []string) {
	for _, request := range a.Requests() {
		if last := request.Last(); last.Role == scripted.User {
			prompts = append(prompts, last.Text)
		}
	}
	return prompts
}

// submit queues a job on a worktree. Its task is its name.
func (u user) submit(name, flags string, commands ...string) agent {
	u.t.Helper()
	a := u.agent(commands...)
	u.sh(fmt.Sprintf("firefly job submit --worktree --name %[1]s %[2]s 'Do %[1]s.\n%[3]s'", name, flags, a.Marker))
	return a
}

// finish is submit for a job that must succeed.
func (u user) finish(name, flags string, commands ...string) agent {
	u.t.Helper()
	return u.submit(name, flags+" --wait", commands...)
}

func (u user) job(name string) api.Job {
	u.t.Helper()
	job, err := u.Client.Job(u.t.Context(), name)
	assert.NoError(u.t, err)
	return job
}

func (u user) awaitLanding(name string, state api.LandingState) api.Landing {
	u.t.Helper()
	var landing *api.Landing
	suite.Eventually(u.t, name+" to be "+string(state), func() bool {
		landing = u.job(name).Landing
		return landing != nil && (landing.State == state || landing.State == api.LandingFailed)
	})
	if landing.State != state {
		u.t.Fatalf("the landing of %s is %+v, want %s", name, landing, state)
	}
	return *landing
}

// audited returns the job's entries of one kind.
func (u user) audited(name, kind string) (found []api.AuditEntry) {
	u.t.Helper()
	entries, err := client.Collect(u.Client.JobAudit(u.t.Context(), name))
	assert.NoError(u.t, err)
	for _, entry := range entries {
		if entry.Kind == kind {
			found = append(found, entry)
		}
	}
	return found
}

// gate holds a check for as long as a test wishes, and counts its runs. Its folder is one that the profile lets checks write to.
type gate struct{ user }

func newGate(t *testing.T) gate {
	t.Helper()
	u := newUser(t, suite.Options{Config: "[profiles.codex]\nwritable = [\"~/gate\"]\n"}, nil)
	u.sh("mkdir ~/gate; : > ~/gate/runs")
	return gate{u}
}

const atGate = `echo run >> ~/gate/runs; until test -e ~/gate/open; do sleep 0.05; done`

func (g gate) runs() int { return strings.Count(g.read("../gate/runs"), "run") }

func (g gate) reached(runs int) {
	g.t.Helper()
	suite.Eventually(g.t, "the check to start", func() bool { return g.runs() >= runs })
}

func (g gate) open() { g.sh("touch ~/gate/open") }

// checkProcesses lists what runs at the gate.
func (g gate) checkProcesses() (found []string) {
	for _, process := range g.Processes() {
		if text := process.String(); strings.Contains(text, "gate/open") {
			found = append(found, text)
		}
	}
	return found
}
