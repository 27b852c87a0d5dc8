//go:build system

package system

import (
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/testing/suite"
)

// launchSleeper starts an agent that leaves a child in a session of its own.
func (g *guest) launchSleeper(name, seconds string) {
	g.dev(`firefly agent profile add --name ` + name + ` --adapter generic --workspace ~ \
			--argv-json '["/bin/sh", "-c", "trap \"\" HUP; setsid env -i /bin/sleep $0 & exec /bin/sleep $0", "` + seconds + `"]'
		firefly agent launch ` + name + ` --run run --yes`)
	suite.Eventually(g.t, name+" to fork", func() bool { return strings.Count(g.processes("^/bin/sleep "+seconds), "\n") == 2 })
}

func (g *guest) awaitAgent(name, want string) {
	g.t.Helper()
	suite.Eventually(g.t, name+" to be "+want, func() bool {
		return g.dev(`firefly agent show --json `+name+` | jq -r '[.state, .exit.cause // empty] | join(" ")'`) == want
	})
}

func TestAgentsSurviveRestartsAndAnUpgradeButNotRemoval(t *testing.T) {
	inGuest(t, func(g *guest) {
		g.start()
		g.dev("firefly bus run create run")
		g.launchSleeper("build", "301")
		g.launchSleeper("build-2", "302")
		before, second := g.processes("^/bin/sleep 30"), g.processes("^/bin/sleep 302")
		if cgroups := g.root("for pid in $(pgrep -f '^/bin/sleep 30'); do grep ^0:: /proc/$pid/cgroup; done | sort -u"); strings.Count(cgroups, "/firefly-pool.service/worker-") != 2 {
			t.Errorf("the two agents are in:\n%s", cgroups)
		}

		g.dev(`systemctl --user restart firefly firefly-spawner firefly-node
			systemctl --user daemon-reexec
			firefly stop
			systemctl --user start firefly`)
		g.root("apt install -y ./.cache/system/upgrade/firefly_*.deb")
		g.awaitAgent("build", "running")
		if after := g.processes("^/bin/sleep 30"); after != before {
			t.Fatalf("the agents were:\n%sand are:\n%s", before, after)
		}

		g.dev("firefly agent stop build")
		if left := g.processes("^/bin/sleep 30"); left != second {
			t.Errorf("after stopping build, these run:\n%s", left)
		}

		g.root("apt remove -y firefly")
		g.expectNothingLeft()
		g.install()
		g.awaitAgent("build", "stopped stopped")
		g.awaitAgent("build-2", "exited lost")
	})
}
