package nodes

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/buildinfo"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

func (r *remote) describe() api.Node {
	r.mu.Lock()
	defer r.mu.Unlock()
	node := api.Node{
		Name: r.node.Name, State: r.state, Since: r.since, Error: r.failure,
		SSH: r.settings.Destination, HostKeys: fingerprints(r.settings.HostKeys),
	}
	if r.state != api.NodeConnected {
		node.LastSeen = r.memory.LastSeen
	}
	if r.hello != nil {
		node.Account, node.Version = r.hello.User+"@"+r.hello.Host, r.hello.Version
		node.Warnings = warnings(node.Name, *r.hello)
	}
	return node
}

// fingerprints are as `ssh-keygen -l` prints them.
func fingerprints(keys []nodeproto.HostKey) []string {
	var all []string
	for _, key := range keys {
		sum := sha256.Sum256(key.Key)
		all = append(all, strings.TrimSpace(key.Marker+" "+key.Type+" SHA256:"+base64.RawStdEncoding.EncodeToString(sum[:])))
	}
	return all
}

const upgradeByHand = "install this version of Firefly there, and restart its `firefly serve`"

func warnings(name string, hello nodeproto.Hello) []string {
	var all []string
	if hello.EndsAtLogout {
		all = append(all, "without linger, its work ends soon after the connection drops; there, run `sudo loginctl enable-linger \"$USER\"`")
	}
	if !hello.HasTmux {
		all = append(all, "it has no tmux, which agents need; there, run `sudo apt install tmux`")
	}
	if hello.Version != buildinfo.Version {
		fix := fmt.Sprintf("run `firefly node upgrade %s`", name)
		if hello.NoSystemd {
			fix = upgradeByHand
		}
		all = append(all, fmt.Sprintf("it runs Firefly %s, and the controller %s; %s", hello.Version, buildinfo.Version, fix))
	}
	return all
}
