//go:build system

package upgrade

import (
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestAnOldNodeLaunchesItsCLIAndRefusesAnSSHAgent(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, r release) {
		s := suite.Start(t, suite.Options{Providers: []scripted.Provider{}})
		node := s.StartNode(t, "far", suite.Options{Bin: r.installed(t), Providers: []scripted.Provider{scripted.Claude}})
		s.Run(t, "node", "add", node.Name, "--ssh", node.Name)
		_, err := s.Client.AddAgentProfile(t.Context(), api.AddAgentProfile{
			Name: "keys", Node: node.Name, Adapter: api.AdapterGeneric, Workspace: "~", Argv: []string{"/bin/sh"}, SSHAgent: true,
		})
		assert.Refused(t, err, api.CodeProtocolMismatch, "firefly node upgrade")

		node.Shell(t, node.Home.Dir, `sed -i 's,"/":,"/elsewhere":,' .claude.json`)
		s.Run(t, "agent", "launch", "claude", "--node", node.Name, "--workspace", "~", "--yes")
		suite.Eventually(t, "the trust prompt", func() bool { return strings.Contains(s.Run(t, "agent", "list"), string(api.ActivityNeedsInput)) })
		s.Run(t, "agent", "stop", "claude")
		s.Run(t, "agent", "remove", "claude")
	})
}
