//go:build system

package landing

import (
	"strings"
	"syscall"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestAwkwardCheckoutsGoToANodeOrSayWhyNot(t *testing.T) {
	// The roots keep the node, which shares this file system, from finding the user's checkouts under their own paths.
	u := newUser(t, suite.Options{Config: "[profiles.codex]\nworkspace_roots = ['~']"}, nil)
	far := u.AddNode(t, "far", scripted.Codex)
	u.put(map[string]string{"../flow.toml": `steps = [{id = "only", run = "git rev-list --count HEAD; cat story.txt; echo more >> story.txt"}]`})
	const run = "firefly workflow start ~/flow.toml --name run --node far --worktree --land --wait >/dev/null 2>~/log || cat ~/log; firefly workflow result run; "
	u.sh("echo twice > story.txt; git commit -qam Second; git config uploadpack.allowFilter true")

	u.want("git clone -q --depth 1 file://$PWD ../shallow; cd ../shallow; "+run+"git rev-list --count HEAD", "1\ntwice\n2")
	u.want("git clone -q --filter=blob:none file://$PWD ../partial; cd ../partial; "+run+"git rev-list --count HEAD", "2\ntwice\n3")
	u.want("git init -q --object-format=sha256 '../odd name'; cd '../odd name'; echo odd > story.txt; git add .; git commit -qm Odd; "+run+"cat story.txt", "1\nodd\nodd\nmore")
	// The mirror still has a branch whose name has become a folder's.
	u.want("git switch -qc topic; "+run+"git branch -m topic topic/next; "+run, "2\ntwice\n3\ntwice\nmore")

	u.sh("git clone -q . " + far.Home.Dir + "/app; echo newer > story.txt; git commit -qam Newer")
	assert.Mentions(t, u.sh("firefly workflow start ~/flow.toml --dry-run --node far --workspace '~/app' --worktree"), "on the node far the work starts from", u.dir)
	u.sh("git config filter.vault.smudge cat; echo 'story.txt filter=vault' > .gitattributes; git add .; git commit -qm Vault")
	u.fails("firefly job submit --node far --worktree hello", `need the git filter "vault"`)
	token := strings.TrimSpace(u.Run(t, "token", "create", "far-only", "--scope", "jobs:submit", "--node", "far"))
	u.Do(t, "POST", "/v1/bridge/jobs", token, api.SubmitJob{Prompt: "x", Place: api.Place{Node: "far", Worktree: true, From: u.Home.Dir + "/gone"}}).WantError(t, api.CodeForbidden)
}

func TestJobMovesToAnotherNodeWithItsWork(t *testing.T) {
	u := newProject(t, "setup = 'echo ready > made'\n"+checkedBy("test -e made"))
	far := u.AddNode(t, "far", scripted.Codex)
	u.finish("task", "", "touch here", "touch there", "touch behind; sleep 600", "touch again", "touch back")
	u.sh("cd " + u.job("task").Workspace + "; git init -q inner; echo kept > inner/file")
	u.sh("firefly job retry --node far task; firefly job wait task")
	_, saved, _ := strings.Cut(strings.Join(u.job("task").Warnings, "\n"), "what was left out is saved as commit ")
	saved, _, _ = strings.Cut(saved, " ")
	u.want("git show "+saved+":inner/file", "kept")
	u.want("firefly job diff --stat task | awk 'NR > 1 {print $3}'; git worktree list | wc -l", "here\nthere\n1")

	// The node is lost in the middle of a turn.
	u.sh("firefly job send task 'Go on.'; until test -e " + u.job("task").Workspace + "/behind; do sleep 0.05; done")
	u.fails("firefly job retry --node local task", "it is at work")
	far.Cut(t)
	far.Await(t, api.NodeDisconnected)
	u.sh("firefly job retry --node local task; firefly job wait task")
	assert.Mentions(t, strings.Join(u.job("task").Warnings, "\n"), "what it did on far stays there")
	far.Mend(t)
	far.Await(t, api.NodeConnected)
	assert.Mentions(t, u.sh("firefly orphan diff --stat "+u.job("task").ID), "behind", "there")
	u.fails("firefly node forget far", "left behind")
	assert.Mentions(t, u.sh("firefly job log task"), "moved from the node far to local")

	u.sh("firefly job retry --node far task; firefly job wait task; firefly job land task")
	assert.Mentions(t, strings.Join(u.job("task").Warnings, "\n"), "before it moved is saved as commit")
	u.want("ls; "+fireflysRefs, "again\nback\nhere\nstory.txt")

	sessions := "find " + u.StateDir() + " " + far.StateDir() + " -name 'rollout-*' | wc -l; "
	u.want(sessions+"firefly prune --before now >/dev/null; "+sessions, "4\n0")
}

func TestWritableFolderIsTheNodesOwnRightAfterARestart(t *testing.T) {
	u := newGate(t)
	far := u.AddNode(t, "far", scripted.Codex)
	far.Shell(t, far.Home.Dir, "mkdir gate")
	u.put(map[string]string{"../flow.toml": `steps = [{id = "only", run = "echo ran > ~/gate/runs"}]`})
	// The next daemon takes the attempt up before it has connected, and the command has yet to start.
	far.Process(t, suite.Spawner).Signal(syscall.SIGSTOP)
	u.sh(start + "--node far")
	suite.Eventually(t, "the step to run", func() bool { return u.job(u.run().Steps[0].JobID).State == api.JobRunning })
	u.Kill(t, suite.Daemon)
	far.Kill(t, suite.Spawner)
	u.sh("firefly workflow wait run")
	assert.Mentions(t, far.Shell(t, far.Home.Dir, "cat gate/runs"), "ran")
}

func TestForksSpreadOverNodes(t *testing.T) {
	u := newUser(t, suite.Options{Config: "[profiles.codex]\nnodes = ['one', 'local', 'two']"}, nil)
	one, two := u.AddNode(t, "one", scripted.Codex), u.AddNode(t, "two", scripted.Codex)
	u.put(map[string]string{"../flow.toml": `steps = [
		{id = "first", run = "echo base > base"},
		{id = "each", each = ["a", "b", "c"], fork = "merge", stdin = "{{each.item}}", run = "n=$(cat); cp base $n; pwd"},
		{id = "try", each = ["x", "y", "z"], fork = "pick", stdin = "{{each.item}}", run = "n=$(cat); cat a b c > $n"},
		{id = "judge", pick = "try", execution = "inference", prompt = "` + u.attempts(func(prompt string) scripted.Reply {
		assert.Mentions(t, prompt, "b/x", "b/y", "b/z")
		return choice("3", "It is last.")
	}) + `"},
	]`})
	u.sh(start + "--land --wait")
	u.want("ls; cat z; git worktree list | wc -l; "+fireflysRefs, "a\nb\nbase\nc\nstory.txt\nz\nbase\nbase\nbase\n1")
	ran := map[string]int{}
	for _, item := range u.run().Items {
		if job := u.job(item.JobID); job.Cleaned != nil {
			ran[job.Node]++
		}
	}
	if u.run().Node != "one" || ran["one"] != 2 || ran["two"] != 2 || ran["local"] != 2 {
		t.Errorf("the forks ran on %v", ran)
	}

	u.put(map[string]string{"../flow.toml": `steps = [
		{id = "first", run = "echo more >> base"},
		{id = "each", each = ["a"], fork = "merge", run = "cp base copy"},
	]`})
	u.sh(start + "--node two --land --wait")
	u.want("cat copy; "+fireflysRefs, "base\nmore")

	u.put(map[string]string{"../flow.toml": `steps = [{id = "each", each = ["a", "b", "c"], fork = "merge", run = "echo precious > file; false"}]`})
	u.fails(start+"--wait", "status 1")
	u.fails("firefly workflow clean run", "not merged")
	u.want("firefly workflow clean --force run >/dev/null; find "+one.StateDir()+" "+two.StateDir()+" "+u.StateDir()+" -name file", "")

	// The run itself is now on this machine.
	one.Cut(t)
	one.Await(t, api.NodeDisconnected)
	u.put(map[string]string{"../flow.toml": `steps = [{id = "each", each = ["a", "b"], fork = "merge", run = "touch last"}]`})
	u.sh(start + "--land --wait")
	u.want("ls last; "+fireflysRefs, "last")
	if node := u.run().Node; node != "local" {
		t.Errorf("the run was on %s", node)
	}
}

func TestClaudeCodeWorksInAMirrorAndItsWorkLands(t *testing.T) {
	u := newUser(t, suite.Options{Providers: []scripted.Provider{scripted.Claude}, Config: "[profiles.claude]\ntools = ['Bash']"}, nil)
	far := u.AddNode(t, "far", scripted.Claude)
	u.finish("task", "--profile claude --node far --check 'test -e fixed' --land", "cat story.txt > copy; git add copy; git commit -qm Own", "touch fixed")
	u.want("cat copy; git ls-files; git log --format=%an; "+fireflysRefs, "once\ncopy\nfixed\nstory.txt\nTest User\nTest User")
	if job := u.job("task"); !strings.HasPrefix(job.Workspace, far.Dir) || job.Check.Runs < 2 {
		t.Errorf("the job is %+v", job)
	}
}
