//go:build system

package upgrade

import (
	"testing"

	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestANodeOfTheFirstReleaseGivesNoSizeAndNamesItsUpgradeForExec(t *testing.T) {
	s := suite.Start(t, suite.Options{Providers: []scripted.Provider{scripted.Codex}, Model: scripted.Options{Default: scripted.Obey}})
	node := s.StartNode(t, "far", suite.Options{Bin: releases()[0].installed(t), Providers: []scripted.Provider{scripted.Codex}})
	s.Run(t, "node", "add", node.Name, "--ssh", node.Name)
	node.Shell(t, node.Home.Dir, `git config --global user.name Tester; git config --global user.email tester@example.test
		git init -q -b main orchard; git -C orchard commit -q --allow-empty -m Start`)
	id := s.Run(t, "job", "submit", "--node", "far", "--workspace", "~/orchard", "--worktree", "--wait", "!shell echo $((6*7)) | tee answer")
	if job, err := s.Client.Job(t.Context(), id); err != nil || job.Change != nil {
		t.Errorf("the size is %+v (%v), want none", job.Change, err)
	}
	assert.Mentions(t, s.Run(t, "job", "log", id), "| 42")
	assert.Mentions(t, s.Refused(t, "job", "exec", id, "--", "true"), "firefly node upgrade")
}
