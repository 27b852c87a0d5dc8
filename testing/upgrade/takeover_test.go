//go:build system

package upgrade

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

const config = `
[profiles.codex]
provider = "codex"

[profiles.claude]
provider = "claude"
tools = ["Read", "Edit", "Write", "Bash"]
`

func TestThePresentBuildTakesOver(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, r release) {
		s := suite.Start(t, suite.Options{Bin: r.installed(t), Config: config})
		finish := localSite(s).begin(t, slices.Concat(controllerWork(), nodeWork()))
		upgrade(t, s)
		finish(t)
		s.Run(t, "doctor")
	})
}

func TestAnOldNodeWorksUnderThePresentController(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, r release) {
		s := suite.Start(t, suite.Options{Bin: r.installed(t), Config: config, Providers: []scripted.Provider{}})
		node := s.StartNode(t, "far", suite.Options{Bin: r.installed(t), Providers: scripted.Providers()})
		s.Run(t, "node", "add", node.Name, "--ssh", node.Name)
		finish := remoteSite(s, node, "old").begin(t, nodeWork())
		upgrade(t, s)
		node.Await(t, api.NodeConnected)
		t.Run("what the old controller began", finish)
		t.Run("new work", remoteSite(s, node, "new").begin(t, nodeWork()))
		wantPrograms(t, node.Suite, r.bin(t))

		finish = remoteSite(s, node, "last").begin(t, nodeWork())
		node.Cut(t)
		upgrade(t, node.Suite)
		node.Await(t, api.NodeDisconnected)
		node.Mend(t)
		node.Await(t, api.NodeConnected)
		t.Run("across the node's own upgrade", finish)
	})
}

func TestEveryKeyedRequestIsStillARepeat(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, r release) {
		c := newKeyedCaller(t, r.installed(t))
		c.sendAll(t)
		upgrade(t, c.Suite)
		for _, request := range keyedRequests() {
			if status, id := c.send(t, request); status >= http.StatusBadRequest || !request.unreleased && id != c.values[request.key] {
				t.Errorf("the repeat of %s got the status %d and the ID %q, want %s", request.key, status, id, c.values[request.key])
			}
		}
		wantEqual(t, "the agent's repeated message", c.sendAsAgent(t), c.values["from_agent"])
		other := suite.Object{"prompt": "something else"}
		c.DoAsOwner(t, http.MethodPost, "/v1/bridge/jobs", other, api.HeaderIdempotencyKey, "job").WantError(t, api.CodeIdempotencyConflict)
	})
}

func TestTheOldCommandWorksWithThePresentDaemon(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, r release) {
		s := suite.Start(t, suite.Options{Config: config})
		old := *s
		old.Bin = r.bin(t)
		localSite(&old).begin(t, slices.Concat(controllerWork(), nodeWork()))(t)
		for command, mention := range map[string]string{
			"status":             "codex",
			"doctor":             "database",
			"env":                s.URL,
			"job list --all":     "succeeded",
			"workflow list":      "succeeded",
			"template list":      "plan-build-review",
			"token list":         "rotated",
			"node list":          "local",
			"agent profile list": "generic",
			"bus run list":       "archived",
			"audit export":       "workspace.merge",
			"prune --before 30d": "",
			"reload":             "",
			"backup copy.db":     "",
		} {
			assert.Mentions(t, old.Run(t, strings.Fields(command)...), mention)
		}
		assert.Mentions(t, old.Refused(t, "job", "show", "nothing"), "nothing")
		wantPrograms(t, s, suite.BinDir())
	})
}

func TestTheOldGoClientWorksWithThePresentDaemon(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, r release) {
		s := suite.Start(t, suite.Options{Providers: []scripted.Provider{scripted.Codex}})
		checkout := newCheckout(t, s, "app")
		program := exec.CommandContext(t.Context(), filepath.Join(r.bin(t), "oldclient"), "-url", s.URL, "-checkout", checkout,
			"-question", s.Model.Script(scripted.Text("Hel", "lo")).Marker,
			"-task", s.Model.Script(scripted.Shell("echo work > work.txt"), scripted.Text("done")).Marker)
		program.Env = s.Env
		printed, err := program.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, printed)
		}
		wantEqual(t, "the program's output", string(printed), `answer: "Hello", streamed as "Hello"
without the scope: forbidden
job: succeeded, "done"; the repeat is the same job: true
events: [queued running succeeded]
diff: [work.txt]
clean before the merge: unmerged_work
merged into main, and cleaned firefly/task
audit intact: true
`)
		wantEqual(t, "the merged file", s.Shell(t, checkout, "git show main:work.txt"), "work\n")
	})
}
