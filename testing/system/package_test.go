//go:build system

package system

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
)

func TestPackagesPassTheirLinters(t *testing.T) {
	t.Parallel()
	root := checkout(t)
	shell(t, root, "lintian --allow-root --fail-on error dist/firefly_*.deb")
	if stdout, stderr := shell(t, root, "mandoc -Tlint dist/man/man*/*"); stdout+stderr != "" {
		t.Errorf("mandoc says:\n%s%s", stdout, stderr)
	}
	rpm, _ := shell(t, root, "rpm -qp --list --requires --scripts dist/firefly-*.rpm")
	assert.Mentions(t, rpm, "/usr/bin/fireflyd", "/usr/lib/systemd/user/firefly.socket", "/usr/share/man/man5/firefly-config.5.gz", "systemd >= 248", "try-restart")
}

func TestInstalledFilesAreFound(t *testing.T) {
	inGuest(t, func(g *guest) {
		g.install()
		if complaints := g.dev("systemd-analyze --user verify /usr/lib/systemd/user/firefly* 2>&1"); complaints != "" {
			t.Errorf("systemd-analyze says:\n%s", complaints)
		}
		g.dev(`man -w firefly firefly-job-submit fireflyd 'firefly-config(5)' 'firefly(7)'
			ls /usr/share/{bash-completion/completions/firefly,zsh/vendor-completions/_firefly,fish/vendor_completions.d/firefly.fish}
			systemctl --user is-enabled firefly.socket firefly-spawner.socket firefly-node.socket`)
		if running := g.processes("firefly"); running != "" {
			t.Errorf("installing started:\n%s", running)
		}
		g.dev("firefly status")
	})
}

func TestJobsSurviveAnUpgrade(t *testing.T) {
	inGuest(t, func(g *guest) {
		g.configure(agents)
		g.start()
		profiles := []string{"codex", "claude"}
		for _, profile := range profiles {
			g.submit(profile, profile, "echo started >>log; until [ -e upgraded ]; do sleep 0.1; done; echo finished >>log")
			g.dev(fmt.Sprintf("until [ -s ~/work/%s/log ]; do sleep 0.1; done", profile))
		}

		g.root("apt install -y ./.cache/system/upgrade/firefly_*.deb")
		for _, unit := range []string{"firefly", "firefly-spawner", "firefly-node"} {
			if program, err := os.Readlink("/proc/" + g.mainPID(unit) + "/exe"); err != nil || strings.HasSuffix(program, "(deleted)") {
				t.Errorf("after the upgrade, %s runs %q (%v)", unit, program, err)
			}
		}
		for _, profile := range profiles {
			g.dev(fmt.Sprintf("touch ~/work/%s/upgraded", profile))
			job, log := g.awaitJob(profile), g.dev(fmt.Sprintf("cat ~/work/%s/log", profile))
			if job.State != api.JobSucceeded || job.AttemptCount != 1 || log != "started\nfinished" {
				t.Errorf("the %s job is %s (%v) after %d attempts, and logged %q", profile, job.State, job.Error, job.AttemptCount, log)
			}
			outcomes := g.dev(fmt.Sprintf("curl -fsS --unix-socket $XDG_RUNTIME_DIR/firefly/control.sock localhost/v1/bridge/jobs/%s/tools | jq -r '.data[].outcome'", profile))
			if outcomes != "succeeded" {
				t.Errorf("the %s job's tool calls ended as %q", profile, outcomes)
			}
		}
		g.expectCompletion(defaultURL, "codex")
		g.dev("firefly audit verify")
	})
}

func TestRemovalStopsEverythingAndKeepsTheState(t *testing.T) {
	for name, run := range map[string]string{
		"systemd": "true",
		"serve":   "firefly stop; setsid -f firefly serve &>~/serve.log; until firefly status; do sleep 0.1; done",
	} {
		t.Run(name, func(t *testing.T) {
			inGuest(t, func(g *guest) {
				g.configure(agents)
				g.start()
				g.dev(run)
				g.expectCompletion(defaultURL, "codex")
				g.submit("claude", "long", "setsid sleep 301 & sleep 302")
				g.awaitProcess("^sleep 301")

				g.root("apt purge -y firefly")
				g.expectNothingLeft()
				if left := g.root("find /etc/systemd /usr /var/lib -name '*firefly*'") + g.dev("systemctl --user list-units --all --no-legend 'firefly*'"); left != "" {
					t.Errorf("removal left:\n%s", left)
				}

				g.install()
				if job := g.awaitJob("long"); job.State != api.JobInterrupted {
					t.Errorf("the job is %s: %v", job.State, job.Error)
				}
				g.expectCompletion(defaultURL, "codex") // with the token from before
			})
		})
	}
}

func TestInstallFromAClone(t *testing.T) {
	const prefix = ".cache/system/prefix"
	if !*inside {
		root, clone := checkout(t), t.TempDir()
		shell(t, clone, fmt.Sprintf(`git clone --quiet file://%[1]s .
			rm -rf %[2]s
			make install PREFIX=%[2]s

			# With nothing on PATH but Go and a C compiler, Node.js cannot have been used.
			mkdir tools; ln -s $(command -v go gcc as ld) tools
			PATH=$PWD/tools GOBIN=$PWD/installed go install -trimpath ./cmd/...
			test "$(ls installed)" = "$(ls %[2]s/bin)"`, root, filepath.Join(root, prefix)))
	}
	inGuest(t, func(g *guest) {
		g.dev("systemctl --user link $PWD/" + prefix + "/share/systemd/user/firefly*; systemctl --user start firefly")
		g.key = g.dev(prefix + "/bin/firefly token create test")
		g.expectCompletion(defaultURL, "claude")
	})
}
