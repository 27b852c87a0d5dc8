//go:build system

package faults

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// branch is the main branch of a checkout, and a place to work on it.
type branch struct {
	*world
	// owner is the machine that has the checkout in dir, and runner the one that runs the work.
	owner, runner *suite.Suite
	dir           string
	place         api.Place
}

func (w *world) newBranch(machine *suite.Suite, name string) branch {
	dir := filepath.Join(machine.Home.Dir, name)
	machine.Shell(w.t, machine.Home.Dir, `git config --global user.name Tester; git config --global user.email tester@example.test
		mkdir -p checked; git init -q -b main `+name+`; git -C `+name+` commit -q --allow-empty -m start`)
	b := branch{world: w, owner: machine, runner: machine, dir: dir, place: api.Place{Workspace: dir, Worktree: true}}
	if machine != w.Suite {
		b.place.Node = w.far.Name
	}
	return b
}

// mirrored is a branch of the controller's, with its work in a mirror on the node.
func (b branch) mirrored() branch {
	b.runner, b.place = b.far.Suite, api.Place{Node: b.far.Name, From: b.dir, Worktree: true}
	return b
}

// where ends the name of an outcome.
func (b branch) where() string {
	switch {
	case b.place.From != "":
		return " from a mirror"
	case b.place.Node != "":
		return " on the node"
	}
	return ""
}

func (b branch) sh(script string) string { return b.owner.Shell(b.t, b.dir, script) }

// log counts the lines that checks and commands have written down on the runner.
func (b branch) log() map[string]int {
	counts := map[string]int{}
	for _, line := range witnessed(filepath.Join(b.runner.Home.Dir, "checked", "log")) {
		counts[line]++
	}
	return counts
}

// witnessed returns the lines that commands have added to a file.
func witnessed(path string) []string {
	text, _ := os.ReadFile(path) // missing until the first line
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
}
