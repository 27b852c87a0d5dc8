package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/client"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// wantAttention waits until the list is as given, each item as "NAME KIND", newest first.
func wantAttention(t *testing.T, c *client.Client, want ...string) (items []api.AttentionItem) {
	t.Helper()
	var got []string
	defer func() { t.Logf("the list is %q", got) }()
	suite.Eventually(t, fmt.Sprintf("the list to be %q", want), func() bool {
		var err error
		items, err = client.Collect(c.Attention(t.Context()))
		got = nil
		for _, item := range items {
			got = append(got, fmt.Sprint(item.Name, " ", item.Kind))
		}
		return err == nil && slices.Equal(got, want)
	})
	return items
}

// deal runs an item's command, as a user would who pastes it.
func deal(t *testing.T, s *suite.Suite, item api.AttentionItem) string {
	t.Helper()
	return s.Run(t, strings.Fields(item.Command)[1:]...)
}

func TestAttentionListsWhatWaitsUntilItIsDealtWith(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, asking(scripted.Codex, ""))
	far := s.AddNode(t, "far")
	checkout := userCheckout(t, s, map[string]string{"README": ""})
	submit := func(name string, script *scripted.Script, args ...string) agentJob {
		return submitAgent(t, s, append(args, "--name", name, "--workspace", checkout, "--worktree", script.Marker)...)
	}
	submit("docs", s.Model.Script(scripted.Shell("echo new > NEW"), scripted.Text("done"))).settles(api.JobSucceeded)
	submit("broken", s.Model.Script(scripted.Text("done")), "--check", "false", "--repairs", "0").settles(api.JobFailed)
	submit("idle", s.Model.Script(scripted.Text("nothing to change"))).settles(api.JobSucceeded)
	asker := submit("deploy", s.Model.Script(scripted.Escalate("touch "+outsideSandbox(t)), scripted.Hang()))
	asker.asks("")
	far.Cut(t)
	items := wantAttention(t, s.Client, "far node_lost", "deploy approval", "broken failed", "docs unmerged")
	assert.Mentions(t, s.Run(t, "attention"), "deploy asks to use", "touch /var/tmp", "firefly job diff job_", "broken failed (check_failed)")
	assert.Mentions(t, s.Run(t, "status"), "1 approval, 1 failed, 1 unmerged, 1 node_lost")
	assert.Mentions(t, s.Do(t, http.MethodGet, "/metrics", s.Token(t, api.ScopeMetrics), nil).Body, `firefly_attention_items{kind="approval"} 1`)
	for scope, want := range map[api.Scope]int{api.ScopeJobsApprove: 1, api.ScopeJobsRead: 0, api.ScopeAgentsRead: 1} {
		if list := s.Do(t, http.MethodGet, "/v1/bridge/attention", s.Token(t, scope), nil).Body; strings.Count(list, `"kind"`) != want {
			t.Errorf("a token with %s sees %s", scope, list)
		}
	}

	s.Run(t, "attention", "dismiss", "broken")
	s.Kill(t, suite.Daemon)
	wantAttention(t, s.Client, "far node_lost", "deploy approval", "docs unmerged")
	far.Mend(t)
	deal(t, s, items[0])
	deal(t, s, items[1])
	assert.Mentions(t, deal(t, s, items[3]), "NEW")
	s.Run(t, "job", "merge", "docs")
	wantAttention(t, s.Client)

	// A dismissal was for one failure, and not for the next.
	deal(t, s, items[2])
	wantAttention(t, s.Client, "broken failed")
	s.Run(t, "job", "clean", "--force", "broken")
	wantAttention(t, s.Client)
	assert.Mentions(t, s.Run(t, "events", "--subject", asker.id), "job.approval", "attention.raised", "attention.cleared")
}

func TestAStepIsRevisedAndApprovedByName(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, agentOptions(scripted.Codex, ""))
	plan, build := s.Model.Script(scripted.Text("a poor plan")), s.Model.Script(scripted.Text("built"))
	putFiles(t, s.Home.Dir, map[string]string{"careful.toml": fmt.Sprintf(`steps = [
  {id = "plan", prompt = %q},
  {id = "build", prompt = "%s {{steps.plan}}", approve = true},
  {id = "ship", prompt = "Ship it", approve = true},
]`, plan.Marker, build.Marker)})
	s.Run(t, "template", "save", "careful", filepath.Join(s.Home.Dir, "careful.toml"))
	s.Run(t, "workflow", "start", "careful", "--name", "release", "--scratch")
	stale := wantAttention(t, s.Client, "release approval")[0]

	assert.Mentions(t, s.Refused(t, "workflow", "revise", "release", "build", "early"), "has no answer yet")
	assert.Mentions(t, s.Refused(t, "workflow", "resume", "release", "--step", "ship"), "does not wait for approval of the step ship")
	s.Shell(t, s.Home.Dir, `EDITOR='sed -i s/poor/better/' firefly workflow revise release plan`)
	assert.Mentions(t, s.Run(t, "workflow", "result", "--step", "plan", "release"), "a better plan")
	deal(t, s, stale)
	if request := build.Request(t, 0); !request.Contains("a better plan") || request.Contains("poor") {
		t.Errorf("the next step was asked %+v", request.Messages)
	}
	suite.Eventually(t, "the last step to wait", func() bool { return strings.Contains(s.Run(t, "attention"), "--step ship") })
	assert.Mentions(t, s.Refused(t, strings.Fields(stale.Command)[1:]...), "does not wait for approval of the step build")
	s.Run(t, "workflow", "cancel", "release")
	assert.Mentions(t, s.Refused(t, "workflow", "revise", "release", "plan", "late"), "only a paused run")
	wantAttention(t, s.Client)
}

func TestCrashesLandingsAndLostSignInsAreToldOf(t *testing.T) {
	t.Parallel()
	log := filepath.Join(t.TempDir(), "log")
	s := suite.Start(t, agentOptions(scripted.Codex, fmt.Sprintf("[[notify]]\ncommand = [\"tee\", \"-a\", %q]\n", log)))
	s.Run(t, "bus", "run", "create", "run")
	s.Run(t, "agent", "profile", "add", "--name", "frail", "--adapter", "generic", "--workspace", s.Home.Dir, "--argv-json", `["/bin/sh", "-c", "exit 3"]`)
	s.Run(t, "agent", "launch", "frail", "--run", "run", "--yes")
	deal(t, s, wantAttention(t, s.Client, "frail crashed")[0])
	s.Run(t, "agent", "remove", "frail")

	script := s.Model.Script(scripted.Shell("echo new > NEW"), scripted.Text("done"))
	submitAgent(t, s, "--name", "docs", "--workspace", userCheckout(t, s, map[string]string{"README": ""}), "--worktree", "--check", "true", "--land", script.Marker).run("wait")
	wantAttention(t, s.Client)

	assert.NoError(t, s.Home.SignOut(scripted.Codex))
	held := submitAgent(t, s, "--name", "held", "--scratch", "Say hello")
	item := wantAttention(t, s.Client, "codex signed_out")[0]
	assert.NoError(t, s.Home.SignIn(scripted.Codex, time.Now().Add(24*time.Hour)))
	deal(t, s, item)
	wantAttention(t, s.Client)
	held.run("resume")

	var types []string
	suite.Eventually(t, "the last notification", func() bool {
		logged, _ := os.ReadFile(log)
		types = nil
		for _, match := range regexp.MustCompile(`"type":"(.*?)"`).FindAllSubmatch(logged, -1) {
			types = append(types, string(match[1]))
		}
		return slices.Contains(types, "job.succeeded")
	})
	// The reload may have cut a try short, which is then repeated.
	if want := []string{"agent.crashed", "job.landed", "provider.signed_out", "job.succeeded"}; !slices.Equal(slices.Compact(types), want) {
		t.Errorf("the notifications are %q, want %q", types, want)
	}
}
