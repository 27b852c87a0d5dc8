package landing

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// sentBytes is how much git data a job's node had to be given.
func (u user) sentBytes(name string) (sum int) {
	for _, entry := range u.audited(name, "workspace.send") {
		var detail struct{ Bytes int }
		assert.NoError(u.t, json.Unmarshal(entry.Detail, &detail))
		sum += detail.Bytes
	}
	return sum
}

const fireflysRefs = "git for-each-ref --format='%(refname)' | grep firefly || true"

func TestCodeGoesWithTheJob(t *testing.T) {
	u := newUser(t, suite.Options{}, map[string]string{api.ProjectFile: checkedBy("git describe --tags && " + noBadFiles), "sub/keep": "", ".worktreeinclude": ".env\n"})
	far := u.AddNode(t, "far", scripted.Codex)
	u.sh(`head -c 300000 /dev/urandom > large; git add large; git commit -qm Large; git tag -am First v1
		echo .env >> .git/info/exclude; echo secret > .env; firefly project trust`)

	inFolder := user{u.Suite, t, u.dir + "/sub"}
	inFolder.finish("first", "--node far", "test -e ../.env && touch leaked; touch one; git add one; git commit -qm Own; touch two")
	first := u.job("first")
	if first.Project != u.dir || !strings.HasPrefix(first.Workspace, far.Dir) || first.Check.State != api.CheckPassed || u.sentBytes("first") < 300000 {
		t.Errorf("the job is %+v", first)
	}
	assert.Mentions(t, strings.Join(first.Warnings, "\n"), "include_on_nodes")
	u.want("firefly job diff --stat first | awk 'NR > 1 {print $3}'", "sub/one\nsub/two")
	u.fails("firefly job clean first", "not merged")
	u.want("cd /; firefly job merge first >/dev/null; cd - >/dev/null; git log -2 --format='%an %ce'; ls sub", "Test User user@example.test\nTest User user@example.test\nkeep\none\ntwo")
	u.want(fireflysRefs+"; firefly job clean first >/dev/null; "+fireflysRefs, "refs/remotes/far/firefly/first")

	// The branch gains a commit that conflicts, which the node must be sent for the repair.
	u.sh("echo 'include_on_nodes = true' >> .firefly.toml; git commit -qam Allow; firefly project trust")
	second := u.finish("second", "--node far", "cp .env seen; echo theirs > story.txt", "echo both > story.txt")
	if sent := u.sentBytes("second"); sent == 0 || sent > 2000 {
		t.Errorf("the second job's node was sent %d bytes", sent)
	}
	u.sh("echo ours > story.txt; git commit -qam Ours; firefly job land --repair second")
	u.want("cat story.txt seen; git status --short; git ls-files .env; git log -1 --format=%an; "+fireflysRefs, "both\nsecret\nTest User")
	if job := u.job("second"); job.Cleaned == nil || len(second.prompts()) != 2 {
		t.Errorf("the job is %+v, after the prompts %q", job, second.prompts())
	}

	// Work that the user has merged by hand is no longer at stake.
	u.finish("third", "--node far", "echo third > story.txt")
	u.fails("echo mine > story.txt; git commit -qam Mine; firefly job merge third", "git merge far/firefly/third")
	u.want("git merge -q -X theirs far/firefly/third >/dev/null; firefly job clean third >/dev/null; "+fireflysRefs, "")
}
