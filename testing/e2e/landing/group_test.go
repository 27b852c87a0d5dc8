package landing

import (
	"fmt"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestEachLineBecomesAJobOfTheGroup(t *testing.T) {
	u := newUser(t, suite.Options{}, nil)
	one, two, slow := u.agent("touch one"), u.agent("touch two"), u.agent("sleep 600")
	u.put(map[string]string{"../tasks.txt": fmt.Sprintf("\ufeffAdd the first file: %s\r\n\r\n  Add the first file, again %s  \r\n", one.Marker, two.Marker)})
	const submit = "firefly job submit --worktree --each ../tasks.txt --group files --idempotency-key k 'Be brief.'"
	u.sh(submit + "; " + submit + "; firefly job submit --worktree --name other " + slow.Marker)
	assert.Mentions(t, u.sh("firefly job wait --group files"), "NAME", "add-the-first-file ", "add-the-first-file-2 ")
	if prompt := two.prompts()[0]; prompt != "Be brief.\n\nAdd the first file, again "+two.Marker {
		t.Errorf("the prompt was %q", prompt)
	}
	u.want("firefly job list --group files | wc -l", "3")
	assert.Mentions(t, u.sh("firefly job result --group files"), "== add-the-first-file-2\nDid turn 1.")
	assert.Mentions(t, u.sh("firefly job land --group files"), "nothing was tested")
	u.want("git log -1 --format=%s", "Add the first file, again "+two.Marker)

	u.sh("echo " + slow.Marker + " | firefly job submit --worktree --each - --group slow; firefly job cancel --group slow")
	u.fails("firefly job wait --group slow", "canceled")
	if output := u.sh("firefly job clean --group slow"); strings.Count(output, "\n") != 0 || u.job("other").State.Ended() {
		t.Errorf("the commands reached beyond the group: %s", output)
	}
	u.fails("firefly job wait --group typo", "no job is in the group")
	u.want("printf '\n\n' | firefly job submit --each - 2>&1 | head -1", "firefly: standard input has no tasks; write one on each line")
}
