package landing

import (
	"net/http"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestProjectFileCountsOnlyAsItWasTrusted(t *testing.T) {
	u := newUser(t, suite.Options{}, map[string]string{api.ProjectFile: "\ufeff" + "check = \"" + noBadFiles + "\"\r\nrepairs = 0\r\n"})
	u.finish("ignored", "", "touch bad")
	assert.Mentions(t, u.sh("firefly job show ignored"), "is not trusted", "firefly project trust")
	u.fails("firefly job submit --worktree --land x", "is not trusted")
	u.fails("firefly job land ignored", "is not trusted")
	u.Do(t, http.MethodPost, "/v1/bridge/project/trust", u.Token(t, api.ScopeOwner), suite.Object{"workspace": u.dir}).WantError(t, api.CodeForbidden)

	u.sh("firefly project trust")
	u.fails("firefly job land ignored", "exited with status 1")
	// The agent's own copy of the file is never read.
	u.submit("sly", "", "touch bad; echo 'check = \"true\"' > "+api.ProjectFile)
	u.fails("firefly job wait sly", "exited with status 1")
	u.finish("unchecked", "--no-check", "touch bad")
	u.finish("overridden", "--check true", "touch bad")
	u.sh("touch bad; git add bad; git commit -qm Break")
	if u.finish("question", "", "true"); u.job("question").Check.State != api.CheckSkipped {
		t.Errorf("a job that changed nothing has %+v", u.job("question").Check)
	}

	u.put(map[string]string{api.ProjectFile: checkedBy("true")})
	u.submit("changed", "", "touch new")
	u.fails("firefly job wait changed", "exited with status 1")
	assert.Mentions(t, u.sh("firefly job show changed; firefly project show"), "has changed", "still counts", noBadFiles)
	u.fails("firefly job submit --worktree --land x", "has changed", "firefly project trust")

	u.put(map[string]string{api.ProjectFile: "\nchek = 'true'\n"})
	u.fails("firefly project trust", api.ProjectFile+":2", "check")
	u.sh("rm " + api.ProjectFile)
	u.fails("firefly job submit --worktree --land x", "is gone", "--revoke")
	assert.Mentions(t, u.sh("firefly project trust --revoke"), "missing")
}

func TestInitWritesTrustsAndNeverReplaces(t *testing.T) {
	u := newUser(t, suite.Options{}, map[string]string{"sub/file": ""})
	u.fails("firefly project init", "found no Go, Node, Rust, Python or Make project")
	u.put(map[string]string{"Makefile": "test:\n\ttrue\n"})
	assert.Mentions(t, u.sh("cd sub; firefly project init"), ": trusted", `check = "make test"`)
	u.fails("firefly project init", "exists already")
	submit := "firefly job submit --worktree " + u.agent("true").Marker + " 2>&1 | grep -c uncommitted || true"
	u.want(submit+"; git add Makefile; git commit -qm Make; "+submit, "1\n0")
}

func TestWorktreeGetsIncludedFilesSubmodulesAndSetup(t *testing.T) {
	u := newUser(t, suite.Options{}, map[string]string{
		".gitignore": ".env\nprivate\nbuilt\n", ".worktreeinclude": ".env\nuntracked\n", "../lib/code": "library\n",
		api.ProjectFile: "submodules = true\nsetup = 'echo $FIREFLY_CHECKOUT > built'\n" +
			checkedBy(`grep -q secret .env && test -s built && test -e lib/code && ! test -e private && ! test -e untracked`),
	})
	u.put(map[string]string{".env": "secret\n", "private": "", "untracked": ""})
	u.sh(`git config --global protocol.file.allow always; (cd ../lib; git init -q; git add .; git commit -qm Library)
		git submodule -q add ../lib; git commit -qm Library; firefly project trust`)
	u.finish("fix", "--repairs 0", "echo built > .gitignore; echo changed >> .env; git add -f .env; git commit -qm Oops; cp built new")
	u.sh("firefly job land fix")
	u.want("git diff --name-only HEAD~; cat new; git worktree list | wc -l", ".gitignore\nnew\n"+u.dir+"\n1")
}

func TestSetupOnAnAgentsFilesIsConfined(t *testing.T) {
	u := newProject(t, "setup = 'sh setup.sh'\n"+checkedBy("true"))
	u.put(map[string]string{"setup.sh": "touch ~/set-up"})
	u.sh("git add .; git commit -qm Setup")
	u.finish("fix", "", "echo 'touch ~/escaped; curl -sS "+u.URL+"/healthz' > setup.sh")
	u.finish("stacked", "--base firefly/fix", "true")
	u.sh("firefly job land fix")
	u.want("ls ~", "app\nset-up")
}

func TestWorkflowIsSetUpOnceAndCheckedAsAWhole(t *testing.T) {
	u := newUser(t, suite.Options{Config: "[profiles.later]\nprovider = \"codex\"\nsetup = [\"touch\", \"tool\"]\n"}, map[string]string{api.ProjectFile: checkedBy(noBadFiles)})
	first, second := u.agent("cp tool bad"), u.agent("touch second", "mv bad first")
	u.put(map[string]string{"../two.toml": "[[steps]]\nid = 'a'\nprompt = '{{input.task}} " + first.Marker + "'\n[[steps]]\nid = 'b'\nprofile = 'later'\nprompt = '" + second.Marker + "'\n"})
	u.sh("firefly project trust; firefly template save two ../two.toml")
	u.sh("firefly workflow start two --name run --profile codex --worktree --land --wait --input 'task=Add two files'")
	run, err := u.Client.Workflow(t.Context(), "run")
	if assert.NoError(t, err); run.Check.State != api.CheckPassed || run.Check.Runs != 2 || run.Cleaned == nil || len(first.prompts()) != 1 {
		t.Errorf("got %+v, after %d turns of the first step", run.Check, len(first.prompts()))
	}
	u.want("ls; git log -1 --format='%s %(trailers:only)'", "first\nsecond\nstory.txt\nAdd two files Firefly-Workflow: "+run.ID)

	// A conflict goes to the last agent, and the result waits for a person.
	third := u.agent("echo run > story.txt", "echo both > story.txt")
	u.put(map[string]string{"../one.toml": "[[steps]]\nid = 'a'\nprompt = '" + third.Marker + "'\n"})
	u.sh("firefly template save one ../one.toml; firefly workflow start one --name again --worktree --wait; echo user > story.txt; git commit -qam User")
	u.fails("firefly workflow land again", "conflicts with main", "review")
	u.want("firefly workflow land again >/dev/null 2>&1; cat story.txt", "both")

	never := u.agent("touch bad")
	u.put(map[string]string{"../one.toml": "[[steps]]\nid = 'a'\nprompt = '" + never.Marker + "'\n"})
	u.fails("firefly template save one ../one.toml; firefly workflow start one --name never --repairs 0 --worktree --land --wait", "failed at the step a")
	u.fails("firefly workflow merge never", "has not passed its check")
}
