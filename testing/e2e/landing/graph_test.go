package landing

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// start runs a template from a file, in a worktree, under the name "run".
const start = "firefly workflow start ../flow.toml --name run --worktree "

func (u user) run() api.Workflow {
	u.t.Helper()
	run, err := u.Client.Workflow(u.t.Context(), "run")
	assert.NoError(u.t, err)
	return run
}

func choice(word, reason string) scripted.Reply {
	return scripted.JSON(fmt.Sprintf(`{"reason": %q, "choice": %q}`, reason, word))
}

func onBothCLIs(t *testing.T, settings string) user {
	t.Helper()
	u := newUser(t, suite.Options{Providers: scripted.Providers(), Config: "default_profile = 'codex'\n[profiles.claude]\ntools = ['Bash']\n"}, map[string]string{api.ProjectFile: settings})
	u.sh("firefly project trust")
	return u
}

func TestBuildIsRepeatedUntilTheReviewerAccepts(t *testing.T) {
	u := onBothCLIs(t, "")
	builder := u.agent("touch bad", "mv bad first", "echo named > second")
	reviewer := u.Model.Script(choice("revise", "Add a second file."), choice("accept", "Good."))
	u.put(map[string]string{"../flow.toml": fmt.Sprintf(`
[[steps]]
id = "build"
prompt = "{{input.task}} {{last.review}}"
check = %q

[[steps]]
id = "review"
profile = "claude"
execution = "inference"
prompt = "%s Review this change: {{run.diff}}"
choices = ["accept", "revise"]
repeat = { from = "build", until = "accept", max = 3 }
`, noBadFiles, reviewer.Marker)})
	assert.Mentions(t, u.sh(start+"--dry-run --input task=x; firefly workflow list"), "back to build until accept, at most 3 rounds")
	u.want("firefly workflow list --json | grep -c wf_ || true", "0")
	assert.Mentions(t, u.sh(start+"--wait --land --input task="+builder.Marker), "review: succeeded, revise: Add a second file.", "review, round 2: succeeded, accept")
	if prompts := builder.prompts(); len(prompts) != 3 || !strings.HasSuffix(prompts[2], "revise\n\nAdd a second file.") {
		t.Errorf("the builder was asked %q", prompts)
	}
	assert.Mentions(t, reviewer.Request(t, 1).Last().Text, "+named")
	assert.Mentions(t, u.sh("firefly workflow show run"), "✓ build, round 2", "└─ ✓ round 1")
	u.want("ls; git log -1 --format=%b | head -1; firefly workflow result run 2>/dev/null", "first\nsecond\nstory.txt\nDid turn 3.\naccept")
}

func TestFanOutRetriesOnlyItsFailedItem(t *testing.T) {
	g := newGate(t)
	g.put(map[string]string{"../flow.toml": `steps = [
		{id = "list", run = "seq 50"},
		{id = "each", each = "steps.list", stdin = "{{each.item}}", run = """
			n=$(cat); echo $n >> ~/gate/runs; mkdir busy
			test $n != 17 -o -e ~/gate/open || { rmdir busy; echo "no luck" >&2; exit 3; }
			rmdir busy; echo "got $n" """},
		{id = "sum", run = "grep -v '^$' | sed -n '33,34p;$p'", stdin = "{{steps.each}}"},
	]`})
	g.fails("firefly workflow start ../flow.toml --name run --scratch --wait", "item 17 (17): the command exited with status 3", "no luck")
	g.want("sort -u ~/gate/runs | wc -l; firefly workflow show run | grep -c '✓ [0-9]'", "50\n49")
	g.open()
	g.want("firefly workflow retry run >/dev/null; firefly workflow wait run >/dev/null; firefly workflow result run", "## 17\ngot 17\ngot 50")
	g.want("wc -l < ~/gate/runs; sort ~/gate/runs | uniq -d", "51\n17")
	g.fails("firefly job send "+g.run().Steps[0].JobID+" more", "takes no follow-up")
}

// attempts scripts the agents of a best-of. Each runs the next command, in the order in which they begin.
func (u user) attempts(verdict func(prompt string) scripted.Reply, commands ...string) string {
	var begun atomic.Int32
	return u.Model.ScriptFunc(func(request *scripted.Request) scripted.Reply {
		switch last := request.Last(); {
		case strings.Contains(last.Text, "# Attempt"):
			return verdict(last.Text)
		case last.Role == scripted.Returned:
			return scripted.Text("Tried.")
		}
		return scripted.Shell(commands[begun.Add(1)-1])
	}).Marker
}

func TestOnlyTheAttemptThatPassesLands(t *testing.T) {
	u := onBothCLIs(t, "repairs = 0\n"+checkedBy(noBadFiles))
	task := u.attempts(func(string) scripted.Reply {
		t.Error("a judge was asked, with one attempt to choose from")
		return choice("1", "Any.")
	}, "touch bad1", "touch good", "touch bad2")
	u.fails("firefly workflow start best-of --input profiles=codex --input task=x", "--worktree")
	u.fails("firefly workflow start best-of --worktree --input profiles=codex,gpt --input task=x", `"gpt"`)
	u.sh("firefly workflow start best-of --name run --worktree --land --wait --input profiles='codex, claude, codex' --input task=" + task)
	u.want("ls; git branch --list 'firefly/*'; git worktree list | wc -l", "good\nstory.txt\n1")
	run := u.run()
	if last := run.Steps[len(run.Steps)-1]; last.ID != "run.check" || run.Check.State != api.CheckPassed || run.Result.Text != "Tried." || u.job(run.Items[1].JobID).Profile != "claude" {
		t.Errorf("the run is %+v", run)
	}
	for _, item := range run.Items {
		if job := u.job(item.JobID); job.Merged == nil {
			assert.Mentions(t, u.sh("git ls-tree --name-only "+job.Cleaned.Saved), "bad")
			u.fails("firefly job retry "+job.ID, "fork")
		}
	}
}

func TestJudgeSeesTheAttemptsThatPassedAndItsChoiceIsKept(t *testing.T) {
	u := newProject(t, "repairs = 0\n"+checkedBy(noBadFiles))
	task := u.attempts(func(prompt string) scripted.Reply {
		if strings.Count(prompt, "# Attempt") != 2 || strings.Contains(prompt, "bad") {
			t.Errorf("the judge was asked:\n%s", prompt)
		}
		before, _, _ := strings.Cut(prompt, "+better")
		return choice(before[strings.LastIndex(before, "# Attempt ")+10:][:1], "It is better.")
	}, "echo plain > work", "touch bad", "echo better > work")
	u.sh("firefly workflow start best-of --name run --worktree --wait --input profiles=codex,codex,codex --input task=" + task)
	assert.Mentions(t, u.sh("firefly workflow result run"), "is kept. It is better.")
	u.want("firefly workflow merge run >/dev/null; cat work", "better")
}

func TestForksAreMergedInOrderAndNoneIsLost(t *testing.T) {
	u := newProject(t, "")
	u.put(map[string]string{"../flow.toml": `steps = [
		{id = "first", run = "echo base > base"},
		{id = "each", each = ["a", "b", "c"], fork = "merge", stdin = "{{each.item}}", run = "n=$(cat); cp base $n; test $n = a || echo $n > both"},
		{id = "look", fork = "discard", run = "touch junk; cat both"},
	]`})
	u.fails(start+"--wait", "conflicts with the run's work in both", "git merge firefly/run")
	fork := u.job(u.run().Items[2].JobID).Workspace
	u.fails("firefly workflow clean run", "not merged")
	u.sh("cd " + fork + "; git merge -X ours firefly/run; firefly workflow retry run; firefly workflow wait run")
	u.want("firefly workflow merge run >/dev/null; ls; cat a; firefly workflow result run", "a\nb\nbase\nboth\nc\nstory.txt\nbase\nc")

	u.put(map[string]string{"../flow.toml": `steps = [{id = "first", run = "touch first"}, {id = "each", fork = "merge", run = "echo precious > file; false"}]`})
	u.fails("firefly workflow clean run; "+start+"--wait", "status 1")
	u.fails("firefly workflow clean run", "not merged")
	u.sh("firefly workflow clean --force run")
	saved := u.run().Cleaned.Saved
	u.want("git show "+saved+"^2:file; git ls-tree --name-only "+saved+" first; git branch --list 'firefly/*'; git worktree list | wc -l", "precious\nfirst\n1")
}

func TestStepAnswersOnlyForItsOwnChangesToProtectedPaths(t *testing.T) {
	u := newProject(t, "")
	fixer := u.agent("echo weaker > a_test", "echo strict > a_test; touch fixed")
	u.put(map[string]string{"../flow.toml": fmt.Sprintf(`steps = [
		{id = "test", run = "echo strict > a_test"},
		{id = "fix", prompt = %q, check = "true", protect = ["*_test"]},
	]`, fixer.Marker)})
	u.sh(start + "--wait")
	if prompts := fixer.prompts(); len(prompts) != 2 || !strings.Contains(prompts[1], "protected paths were changed: a_test") {
		t.Errorf("the agent was asked %q", prompts)
	}
}

func TestFixBugFailsWithTheProjectsCheck(t *testing.T) {
	u := newProject(t, checkedBy("false"))
	task := u.Model.ScriptFunc(func(*scripted.Request) scripted.Reply { return scripted.Text("The tests still fail.") }).Marker
	for _, place := range []string{"--worktree", ""} {
		u.fails("firefly workflow start fix-bug --repairs 0 --wait "+place+" --input task="+task, "failed at the step verify", "the check exited with status 1")
	}
}

func TestStepsKeepToTheirCallersAuthority(t *testing.T) {
	u := onBothCLIs(t, "")
	marker := u.Model.Script(scripted.Text("codex\nclaude"), scripted.Text("Hello.")).Marker
	u.put(map[string]string{"../run.toml": `steps = [{id = "a", run = "echo leak > ~/leak"}]`, "../flow.toml": fmt.Sprintf(`steps = [
		{id = "who", execution = "inference", prompt = %q},
		{id = "ask", execution = "inference", prompt = %[1]q, each = "steps.who", profile = "{{each.item}}"},
	]`, marker)})
	u.sh("firefly template save run ../run.toml; firefly template save flow ../flow.toml")
	token := u.sh("firefly token create app --scope infer,workflows:run,workflows:read --profile codex 2>/dev/null")
	asToken := fmt.Sprintf("FIREFLY_URL=%s FIREFLY_TOKEN=%s firefly workflow start --scratch --wait ", u.URL, token)
	u.fails(asToken+"run", "jobs:submit")
	u.fails(asToken+"../flow.toml", "scope owner")
	u.fails(asToken+"flow", "ask, item 1: succeeded", `"claude" is no profile that this run may use`)
	u.fails("firefly workflow start --scratch --wait run", "Read-only file system")
}
