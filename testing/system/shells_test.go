//go:build system

package system

import (
	"fmt"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestEachShellCompletesCommandsFlagsAndJobs(t *testing.T) {
	inGuest(t, func(g *guest) {
		g.start()
		g.dev(`firefly job submit --scratch --name nightly-docs hello
			echo 'autoload -U compinit; compinit' >~/.zshrc`)
		for _, shell := range []string{"bash", "zsh", "fish"} {
			g.dev(fmt.Sprintf("tmux -L shells new -d -s %[1]s -c ~ %[1]s", shell))
			for typed, want := range map[string]string{
				"firefly docto":            "firefly doctor",
				"firefly job submit --scr": "firefly job submit --scratch",
				"firefly job show night":   "firefly job show nightly-docs",
			} {
				// Keys that come before the first prompt may be lost, and a busy service may miss its turn, so they are typed again.
				suite.Eventually(t, fmt.Sprintf("%s to complete %q", shell, typed), func() bool {
					return strings.Contains(g.dev(fmt.Sprintf(`tmux -L shells capture-pane -p -t %[1]s
						tmux -L shells send-keys -t %[1]s C-u '%[2]s' Tab '!'; sleep 0.5`, shell, typed)), want+" !")
				})
			}
		}
		assert.Mentions(t, g.dev(`fish -c 'firefly env --format fish | source; printenv OPENAI_BASE_URL'`), defaultURL+"/v1")
	})
}
