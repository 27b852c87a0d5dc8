package doctor

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/internal/bubblewrap"
	"github.com/firefly-bridge/firefly/pkg/internal/usermanager"
)

// unit is a systemd unit's ActiveState and SubState.
type unit struct{ name, active, sub string }

func readUnits(ctx context.Context, manager *usermanager.Manager) []unit {
	// The HTTP socket is left to the port's check, which can say why it failed.
	units := []unit{
		{name: usermanager.ControlSocketUnit}, {name: usermanager.SpawnerSocketUnit}, {name: usermanager.NodeSocketUnit},
		{name: usermanager.DaemonUnit}, {name: usermanager.SpawnerUnit}, {name: usermanager.NodeUnit},
	}
	for i, u := range units {
		// A state that cannot be read stays empty, and is reported as not known.
		units[i].active, _ = usermanager.Property[string](ctx, manager, u.name, "Unit", "ActiveState")
		units[i].sub, _ = usermanager.Property[string](ctx, manager, u.name, "Unit", "SubState")
	}
	return units
}

// unitChecks accepts a service that is stopped, since its socket starts it.
func unitChecks(units []unit) []check {
	var (
		checks  []check
		stopped []string
	)
	for _, u := range units {
		look := fmt.Sprintf("see why with `journalctl --user -u %s`", u.name)
		switch {
		case u.active == "":
			checks = append(checks, fail("units", "systemd did not give the state of "+u.name, "run `systemctl --user status "+u.name+"`"))
		case u.active == "failed":
			checks = append(checks, fail("units", u.name+" has failed", look+", then run `systemctl --user restart "+u.name+"`"))
		case u.sub == "auto-restart":
			checks = append(checks, fail("units", u.name+" keeps failing and being restarted", look))
		case u.active == "inactive" && strings.HasSuffix(u.name, ".socket"):
			stopped = append(stopped, u.name)
		}
	}
	if len(stopped) > 0 {
		checks = append(checks, fail("units", "not listening: "+strings.Join(stopped, ", "), "run `systemctl --user start firefly`"))
	}
	if len(checks) == 0 {
		return []check{pass("units", "the sockets listen, and no service has failed")}
	}
	return checks
}

func lingerCheck() check {
	if usermanager.Lingers() {
		return pass("linger", "on, so Firefly outlives a logout")
	}
	return warn("linger", "off, so "+command.LingerConsequence, "run `"+command.LingerFix()+"`")
}

func gitCheck(ctx context.Context) check {
	version, err := versionOf(ctx, "git", "--version")
	if err != nil {
		return warn("git", "missing, so there are no worktrees or diffs: "+err.Error(), "install it, for example with `sudo apt install git`")
	}
	return judgeGit(version)
}

func judgeGit(version string) check {
	const neededMajor, neededMinor = 2, 34 // the oldest that Firefly is tested with
	var major, minor int
	if _, err := fmt.Sscanf(version, "git version %d.%d", &major, &minor); err == nil &&
		(major < neededMajor || major == neededMajor && minor < neededMinor) {
		return warn("git", version+" is too old for worktrees", fmt.Sprintf("install git %d.%d or later", neededMajor, neededMinor))
	}
	return pass("git", "%s", version)
}

func confinementCheck(ctx context.Context) check {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if output, err := exec.CommandContext(ctx, bubblewrap.Program, bubblewrap.Trial()...).CombinedOutput(); err != nil {
		return warn("checks", "cannot be confined, so a job with a check will not start: "+cmp.Or(strings.TrimSpace(string(output)), err.Error()),
			bubblewrap.Advice+". Or set confine_checks = false in the profile")
	}
	return pass("checks", "can be confined with bubblewrap")
}

func tmuxCheck(ctx context.Context) check {
	version, err := versionOf(ctx, "tmux", "-V")
	if err != nil {
		return warn("tmux", "missing; the API and jobs do not need it", "install it, for example with `sudo apt install tmux`")
	}
	return pass("tmux", "%s", version)
}

func versionOf(ctx context.Context, program, flag string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	out, err := exec.CommandContext(ctx, program, flag).Output()
	return strings.TrimSpace(string(out)), err
}
