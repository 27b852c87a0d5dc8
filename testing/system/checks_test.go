//go:build system

package system

import (
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
)

// escapes prints each thing that a check must not be able to do, if it can.
const escapes = `systemctl --user is-active firefly >/dev/null 2>&1 && echo reached-dbus
firefly status >/dev/null 2>&1 && echo reached-firefly
grep -qs . ~/.codex/auth.json && echo reached-sign-in
touch ~/made 2>/dev/null && echo reached-home
true`

func TestCheckIsConfinedInACgroupAndOutlivesARestart(t *testing.T) {
	inGuest(t, func(g *guest) {
		g.configure("[profiles.codex]\nwritable = [\"~/gate\"]\n")
		g.start()
		g.dev(`mkdir ~/app ~/gate; cd ~/app; git init -q -b main; git config user.name Dev; git config user.email dev@example.test
			printf 'test:\n\t! sh escapes | grep .\n\tuntil test -e ~/gate/open; do sleep 0.25; done\n' > Makefile
			echo '` + escapes + `' > escapes; git add .; git commit -qm Start; firefly project init`)
		if reached := g.dev("sh ~/app/escapes"); strings.Count(reached, "reached") != 4 {
			t.Fatalf("outside a check, the script gives only:\n%s", reached)
		}

		script := g.model.Script(scripted.Shell("touch new"), scripted.Text("done"))
		g.dev("cd ~/app; firefly job submit --profile codex --name new --worktree --repairs 0 --land " + script.Marker)
		g.awaitProcess("^/bin/sh -c until test")
		assert.Mentions(t, g.root("cat /proc/$(pgrep -of '^/bin/sh -c until test')/cgroup"), "/firefly-pool.service/worker-")
		g.dev("systemctl --user restart firefly; touch ~/gate/open")
		if job := g.awaitJob("new"); job.Check.Runs != 1 || job.Landing.State != api.LandingLanded {
			t.Errorf("the check is %+v, and the landing %+v", job.Check, job.Landing)
		}
		assert.Mentions(t, g.dev("git -C ~/app show --stat"), "Firefly-Job: ", "new")
	})
}
