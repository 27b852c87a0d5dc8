//go:build system

package system

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestAChangedHostKeyIsRefused(t *testing.T) {
	inGuest(t, func(g *guest) {
		g.start()
		h := g.newHost("alpha", keyInFile)
		rekey := func() string {
			return g.root(`rm /etc/ssh/alpha.key*; ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/alpha.key
				systemctl restart sshd-alpha; ssh-keygen -l -f /etc/ssh/alpha.key | cut -d' ' -f2`)
		}
		g.dev("printf 'StrictHostKeyChecking yes\\n' >>~/.ssh/config")
		assert.Mentions(t, g.devFails("firefly node add alpha --ssh alpha"), "not in your known_hosts")
		g.dev("sed -i /StrictHostKeyChecking/d ~/.ssh/config; ssh -o StrictHostKeyChecking=accept-new alpha true")
		fingerprint := rekey()
		assert.Mentions(t, g.devFails("firefly node add alpha --ssh alpha"), "host key of alpha is not the one")

		g.dev("ssh-keygen -q -R " + h.address)
		assert.Mentions(t, g.dev("firefly node add alpha --ssh alpha 2>&1"), "pinned host key: ssh-ed25519 "+fingerprint)

		// Neither what the user's ssh trusts, nor a config that checks nothing, lifts the pin.
		fingerprint = rekey()
		g.dev("printf 'StrictHostKeyChecking no\\n' >>~/.ssh/config; ssh alpha true")
		h.cut()
		h.mend()
		h.await(api.NodeDisconnected, api.CodeHostKeyChanged)
		assert.Mentions(t, g.devFails("firefly node reconnect alpha"), "--repin alpha")
		assert.Mentions(t, g.devFails("firefly job submit --node alpha --scratch hello"), "host key")
		assert.Mentions(t, g.dev("firefly node reconnect --repin alpha 2>&1"), fingerprint)
	})
}

func TestAKeyThatOnlyTheAgentHoldsIsUsedAndNotForwarded(t *testing.T) {
	inGuest(t, func(g *guest) {
		g.start()
		h := g.newHost("beta", keyInAgent)
		g.dev("printf 'ForwardAgent yes\\nRemoteForward 7777 127.0.0.1:8766\\nRequestTTY force\\n' >>~/.ssh/config")
		h.run(`sed -i '1i printf "Welcome to beta"' .bashrc`)
		g.root("loginctl disable-linger beta")
		assert.Mentions(t, g.devFails("firefly node add beta --ssh beta"), "ssh-add")
		withAgent := "export SSH_AUTH_SOCK=" + h.agent + "; "
		assert.Mentions(t, g.dev(withAgent+"firefly node add beta --ssh beta 2>&1"), "beta is connected", "enable-linger")

		relay := g.root(`tr '\0' '\n' </proc/$(pgrep -n -u beta -f '^firefly-node stdio')/environ; ip netns exec beta ss -Hltn`)
		if strings.Contains(relay, "SSH_AUTH_SOCK") || strings.Contains(relay, ":7777") {
			t.Errorf("the node was given a way back:\n%s", relay)
		}

		g.dev("systemctl --user restart firefly")
		h.await(api.NodeConnected, "")
		g.dev(withAgent + "ssh-add -q -D; systemctl --user restart firefly")
		h.await(api.NodeDisconnected, api.CodeNodeLoginFailed)
		assert.Mentions(t, g.dev("firefly node list"), "ssh-add", "firefly node reconnect beta")
		assert.Mentions(t, g.devFails("firefly doctor"), "node beta", "ssh-add")
		g.dev(withAgent + "ssh-keygen -q -p -P 'a passphrase' -N '' -f ~/.ssh/beta; ssh-add -q ~/.ssh/beta; rm ~/.ssh/beta; firefly node reconnect beta")
	})
}

func TestAJobOutlastsThirtySecondsWithoutItsLink(t *testing.T) {
	inGuest(t, func(g *guest) {
		g.start()
		h, other := g.addNode("alpha", keyInFile, scripted.Codex), g.addNode("beta", keyInAgent, scripted.Codex)
		h.run("mkdir work")
		script := g.model.Script(scripted.Shell("echo run >> runs; until test -e go; do sleep 0.1; done"), scripted.Text("done"))
		g.dev("firefly job submit --name task --node alpha --workspace '~/work' " + script.Marker)
		suite.Eventually(t, "the command to start", func() bool { return h.run("ls work") == "runs" })

		h.hang()
		outage := time.After(30 * time.Second)
		h.run("touch work/go")
		g.dev("firefly job submit --wait --scratch --node " + other.name + " " + g.model.Script(scripted.Text("meanwhile")).Marker)
		h.await(api.NodeDisconnected, "")
		<-outage
		h.mend()
		if job := g.awaitJob("task"); job.State != api.JobSucceeded || job.AttemptCount != 1 || h.run("cat work/runs") != "run" {
			t.Errorf("job = %+v, error %v", job, job.Error)
		}
	})
}

func TestUpgradeCarriesTheControllersPrograms(t *testing.T) {
	inGuest(t, func(g *guest) {
		g.install()
		// The controller runs another build than the package's, which the node has.
		g.dev(`mkdir -p ~/newer ~/.config/systemd/user/firefly-node.service.d
			for p in firefly-node firefly-spawner; do cp /usr/bin/$p ~/newer; echo >>~/newer/$p; done
			printf '[Service]\nExecStart=\nExecStart=%%h/newer/firefly-node\n' >~/.config/systemd/user/firefly-node.service.d/test.conf
			systemctl --user daemon-reload; systemctl --user start firefly`)
		h := g.addNode("alpha", keyInFile)
		expectRunning := func(dir string) {
			t.Helper()
			h.await(api.NodeConnected, "")
			got := h.run(`for u in firefly-node firefly-spawner; do readlink /proc/$(systemctl --user show --value -p MainPID $u)/exe; done`)
			if want := dir + "/firefly-node\n" + dir + "/firefly-spawner"; got != want {
				t.Errorf("the node runs %q, want %q", got, want)
			}
		}
		g.dev("firefly node upgrade alpha")
		expectRunning(h.home + "/.local/lib/firefly")

		g.dev(`rm -r ~/.config/systemd/user/firefly-node.service.d; systemctl --user daemon-reload; systemctl --user restart firefly
			firefly node upgrade alpha`)
		expectRunning("/usr/bin")
		if left := h.run("find .local/lib .config/systemd -type f"); left != "" {
			t.Errorf("left on the node:\n%s", left)
		}
	})
}

func TestANodeBehindAJumpHostWithACertificate(t *testing.T) {
	inGuest(t, func(g *guest) {
		g.start()
		h := g.newHost("alpha", keyInFile)
		g.root(`ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ca; ssh-keygen -q -s /etc/ssh/ca -I alpha -h -n 127.0.0.1 /etc/ssh/alpha.key.pub
			systemd-run -q -p Type=notify -p NetworkNamespacePath=/run/netns/alpha /usr/sbin/sshd -D -h /etc/ssh/alpha.key \
				-o HostCertificate=/etc/ssh/alpha.key-cert.pub -o ListenAddress=127.0.0.1:2222 -o PidFile=none`)
		g.dev(`ssh -o StrictHostKeyChecking=accept-new alpha true
			echo "@cert-authority [127.0.0.1]:2222 $(</etc/ssh/ca.pub)" >~/.ssh/"my hosts"
			printf 'Host 127.0.0.1\n  ProxyJump alpha\n  IdentityFile ~/.ssh/alpha\n  UserKnownHostsFile "~/.ssh/my hosts"\n' >>~/.ssh/config`)
		assert.Mentions(t, g.dev("firefly node add alpha --ssh ssh://alpha@127.0.0.1:2222 2>&1"), "pinned host key: @cert-authority ssh-ed25519")
		g.dev("systemctl --user restart firefly")
		h.await(api.NodeConnected, "")
	})
}

func TestANodeThatShutsDownInterruptsItsJob(t *testing.T) {
	inGuest(t, func(g *guest) {
		g.start()
		h := g.addNode("alpha", keyInFile, scripted.Codex)
		script := g.model.Script(scripted.Hang())
		g.dev("firefly job submit --name task --node alpha --scratch " + script.Marker)
		script.Request(t, 0)
		h.cut()
		g.root("systemctl restart user@$(id -u alpha)")
		h.mend()
		if job := g.awaitJob("task"); job.State != api.JobInterrupted || job.AttemptCount != 1 {
			t.Errorf("job = %+v, error %v", job, job.Error)
		}
	})
}

func TestTenTasksFromOneMachineAreCheckedOnTwoAndLand(t *testing.T) {
	inGuest(t, func(g *guest) {
		g.start()
		alpha, beta := g.addNode("alpha", keyInFile, scripted.Codex), g.addNode("beta", keyInFile, scripted.Codex)
		// The model holds each task at a gate, so the link is cut at the same point on any machine.
		gates := map[*scripted.Script]chan struct{}{}
		var tasks strings.Builder
		for n := range 10 {
			gate := make(chan struct{})
			script := g.model.Script(scripted.Hold(gate).Then(scripted.Shell(fmt.Sprintf("id -un > file%d", n))), scripted.Text("done"))
			gates[script] = gate
			fmt.Fprintf(&tasks, "Task %d %s\n", n, script.Marker)
		}
		awaitFullSlots := func() (running []*scripted.Script) {
			suite.Eventually(t, "a task in each of the four slots", func() bool {
				running = slices.DeleteFunc(slices.Collect(maps.Keys(gates)), func(s *scripted.Script) bool { return len(s.Requests()) == 0 })
				return len(running) == 4
			})
			return running
		}
		awaitLanded := func(byAlpha, byBeta int) {
			want := strings.Repeat(alpha.name+"\n", byAlpha) + strings.Repeat(beta.name+"\n", byBeta)
			suite.Eventually(t, fmt.Sprintf("%d tasks of alpha and %d of beta to land", byAlpha, byBeta), func() bool {
				return g.dev("git -C ~/app grep -h . main -- 'file*' | sort || true")+"\n" == want
			})
		}
		// The check fails on the controller, whose account is dev.
		g.dev(`cd; mkdir -p ~/.config/firefly; printf '[profiles.codex]\nnodes = ["alpha", "beta"]\n[nodes.alpha]\nslots = 2\n[nodes.beta]\nslots = 2\n' >>~/.config/firefly/config.toml
			firefly reload; git config --global user.name Dev; git config --global user.email dev@example.test
			git init -q -b main ~/app; cd ~/app; echo 'check = "test $(id -un) != dev"' > .firefly.toml; git add .; git commit -qm Start; firefly project trust
			printf %s ` + realcli.Quote(tasks.String()) + ` | firefly job submit --worktree --land --each - --group ten`)

		for _, script := range awaitFullSlots() {
			close(gates[script])
			delete(gates, script)
		}
		awaitLanded(2, 2)

		awaitFullSlots() // alpha now runs two tasks, and has a third in its queue
		alpha.cut()
		alpha.await(api.NodeDisconnected, "")
		for _, gate := range gates {
			close(gate)
		}
		awaitLanded(2, 5)
		alpha.mend()
		g.dev("firefly job wait --group ten")

		const want = "5 alpha\n5 beta\n11 Dev\n10 passed"
		got := g.dev(`cd ~/app; { sort file*; git log --format=%an; firefly job list --group ten --json | jq -r '.data[].check.state'; } | uniq -c | awk '{print $1, $2}'
			git status --short; git for-each-ref | grep firefly || true`)
		if got != want {
			t.Errorf("the checkout shows:\n%s\nwant:\n%s", got, want)
		}
	})
}
