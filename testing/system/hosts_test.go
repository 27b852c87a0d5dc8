//go:build system

package system

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// host is another machine: a real sshd in a network namespace, with its own host key
// and its own lingering account. Its name is that of the account, of the entry in
// dev's ssh config and of the node. The account's services run outside the namespace,
// so its CLIs reach the model.
type host struct {
	g          *guest
	name, home string
	address    string
	// agent is the socket of the ssh-agent that alone holds the host's key, if one does.
	agent string
}

// keyPlace says where dev keeps the private key for a host.
type keyPlace bool

const (
	keyInFile  keyPlace = false
	keyInAgent keyPlace = true
)

// newHost sets up a machine that has the given CLIs. Firefly must be installed.
func (g *guest) newHost(name string, key keyPlace, providers ...scripted.Provider) *host {
	g.t.Helper()
	subnet := g.root("echo 10.77.$(($(ip netns list | wc -l) + 1))")
	h := &host{g: g, name: name, home: "/home/" + name, address: subnet + ".2"}
	g.root("useradd -m -s /bin/bash " + name)
	assert.NoError(g.t, (&realcli.Home{Dir: h.home, ModelURL: g.model.URL()}).Add(g.t.Context(), providers...))
	g.dev(fmt.Sprintf(`mkdir -p -m 700 ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/%[1]s
		printf 'Host %[1]s\n  HostName %[2]s\n  User %[1]s\n  IdentityFile ~/.ssh/%[1]s\n' >>~/.ssh/config`, name, h.address))
	g.root(fmt.Sprintf(`n=%s net=%s
		install -D -m 600 /home/dev/.ssh/$n.pub /home/$n/.ssh/authorized_keys; chown -R $n: /home/$n
		loginctl enable-linger $n; systemctl start user@$(id -u $n)
		ip netns add $n; ip link add to-$n type veth peer name eth0 netns $n
		ip address add $net.1/24 dev to-$n; ip link set to-$n up
		ip -n $n address add $net.2/24 dev eth0; ip -n $n link set eth0 up; ip -n $n link set lo up
		ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/$n.key; mkdir -p /run/sshd
		systemd-run -q -u sshd-$n -p Type=notify -p NetworkNamespacePath=/run/netns/$n /usr/sbin/sshd -D -h /etc/ssh/$n.key -o PidFile=none`, name, subnet))
	if key == keyInAgent {
		h.agent = home + "/.ssh/" + name + ".agent"
		g.dev(fmt.Sprintf(`systemd-run -q --user -u agent-%[1]s -p Type=forking ssh-agent -a %[2]s
			SSH_AUTH_SOCK=%[2]s ssh-add -q ~/.ssh/%[1]s; ssh-keygen -q -p -N 'a passphrase' -f ~/.ssh/%[1]s`, name, h.agent))
	}
	return h
}

// addNode is [guest.newHost], enrolled.
func (g *guest) addNode(name string, key keyPlace, providers ...scripted.Provider) *host {
	g.t.Helper()
	h := g.newHost(name, key, providers...)
	g.dev(fmt.Sprintf("SSH_AUTH_SOCK=%s firefly node add %s --ssh %[2]s", h.agent, name))
	return h
}

// run runs a script as the host's account, whatever the state of the link.
func (h *host) run(script string) string {
	h.g.t.Helper()
	stdout, _ := shell(h.g.t, h.home, script, "runuser", "-u", h.name, "--", "env", "-i", "HOME="+h.home, "PATH=/usr/bin:/bin",
		"XDG_RUNTIME_DIR=/run/user/"+h.g.root("id -u "+h.name))
	return stdout
}

// hang drops every packet, so that neither side is told.
func (h *host) hang() { h.g.root("ip -n " + h.name + " link set eth0 down") }

// cut also ends the connection, which the controller then notices at once.
func (h *host) cut() {
	h.hang()
	h.g.root(fmt.Sprintf(`for pid in $(ss -Htnp dst %s | grep -oP '"ssh",pid=\K\d+'); do kill $pid; done`, h.address))
}

// mend undoes hang and cut. The controller reconnects by itself.
func (h *host) mend() { h.g.root("ip -n " + h.name + " link set eth0 up") }

// await waits until the controller shows the node in a state, with an error of the code if one is given.
func (h *host) await(state api.NodeState, code api.Code) (node api.Node) {
	h.g.t.Helper()
	suite.Eventually(h.g.t, strings.TrimSpace(fmt.Sprintf("%s to be %s %s", h.name, state, code)), func() bool {
		node = api.Node{}
		listed := h.g.dev(fmt.Sprintf(`firefly node list --json | jq '.. | objects | select(.name == %q)'`, h.name))
		return json.Unmarshal([]byte(listed), &node) == nil && node.State == state && (code == "" || node.Error.Code == code)
	})
	return node
}
