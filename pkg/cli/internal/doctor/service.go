package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/progress"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/client"
	"github.com/firefly-bridge/firefly/pkg/internal/buildinfo"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
	"github.com/firefly-bridge/firefly/pkg/internal/usermanager"
)

// lowDisk is less room than one attempt's output may take.
const lowDisk = 256 << 20

func serviceChecks(status api.Status) []check {
	checks := []check{pass("service", "firefly %s, pid %d", status.Version, status.PID)}
	if status.Version != buildinfo.Version {
		checks[0] = warn("service", fmt.Sprintf("version %s is running, and %s is installed", status.Version, buildinfo.Version),
			"run `systemctl --user restart firefly`, or start `firefly serve` again")
	}
	for _, part := range slices.Sorted(maps.Keys(status.Stuck)) {
		checks = append(checks, fail(part, status.Stuck[part], logFix))
	}
	if status.Scheduler.Paused {
		checks = append(checks, warn("scheduler", "paused, so queued work does not start", "run `firefly scheduler resume`"))
	}
	return checks
}

func profileChecks(status api.Status) []check {
	if len(status.Profiles) == 0 {
		return []check{fail("profiles", "neither Codex nor Claude Code was found, or every profile is turned off", config.InstallAny())}
	}
	var checks []check
	for _, p := range status.Profiles {
		cli := strings.TrimSpace(config.Provider(p.Provider).Title() + " " + p.Version)
		if p.Executable != "" {
			cli += " at " + p.Executable
		}
		switch {
		case p.Error != nil:
			checks = append(checks, failure(p.Name, fmt.Errorf("%s\n%w", cli, p.Error), ""))
		case slices.Contains(p.Lacks, api.CanServeModels):
			checks = append(checks, pass(p.Name, "%s\nagent jobs only, billing: %s; only --live tries its sign-in", cli, cmp.Or(p.Billing, "unknown")))
		default:
			checks = append(checks, pass(p.Name, "%s\nsigned in, billing: %s, mode: %s", cli, cmp.Or(p.Billing, "unknown"), p.Mode))
		}
		if p.AgentError != nil {
			checks = append(checks, failure(p.Name+" sandbox", p.AgentError, ""))
		}
		for _, fault := range p.SetupFaults {
			checks = append(checks, fail(p.Name+" setup", fault, ""))
		}
		for _, warning := range p.Warnings {
			checks = append(checks, warn(p.Name, warning, ""))
		}
	}
	if !slices.ContainsFunc(status.Profiles, func(p api.ProfileStatus) bool { return p.Name == status.DefaultProfile }) {
		checks = append(checks, fail("profiles", fmt.Sprintf("the default profile %q does not exist", status.DefaultProfile),
			"install its CLI or change default_profile, then run `firefly reload`"))
	}
	for _, provider := range status.Providers {
		for work, pause := range progress.Holds(provider) {
			checks = append(checks, warn(provider.Name, work+" is paused: "+progress.Pause(pause, time.Now()), ""))
		}
	}
	return checks
}

// portCheck finds out why the service holds no port, by trying for it.
func portCheck(ctx context.Context, held, configured []string, underSystemd bool) check {
	switch {
	case len(held) > 0 && underSystemd && !holdsAll(held, configured):
		return warn("port", fmt.Sprintf("the service is at %s, but `listen` says %s", strings.Join(held, ", "), strings.Join(configured, ", ")),
			"run `firefly reload`")
	case len(held) > 0:
		return pass("port", "%s", strings.Join(held, ", "))
	case len(configured) == 0:
		return pass("port", "none, as `listen` is empty")
	}
	retry := "start `firefly serve` again"
	if underSystemd {
		retry = "run `firefly reload`"
	}
	for _, address := range configured {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
		if errors.Is(err, syscall.EADDRINUSE) {
			return fail("port", address+" is taken by another program, which SDKs pointed there would reach instead", fmt.Sprintf(
				"stop that program (`ss -ltnp` names it) or set `listen` in the config file to another port, then %s", retry))
		} else if err != nil {
			return fail("port", err.Error(), "set `listen` in the config file to an address of this machine, then "+retry)
		}
		_ = listener.Close()
	}
	return fail("port", fmt.Sprintf("%s is free, but the service does not hold it", strings.Join(configured, ", ")), retry)
}

func holdsAll(urls, addresses []string) bool {
	return !slices.ContainsFunc(addresses, func(address string) bool {
		_, port, _ := net.SplitHostPort(address)
		return !slices.ContainsFunc(urls, func(url string) bool { return strings.HasSuffix(url, ":"+port) })
	})
}

func (e examination) cgroupCheck(ctx context.Context, cfg config.Config) check {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	spawner := spawnerproto.NewClient(transport.Unix(e.where.SpawnerSocket()), "")
	defer spawner.Close()
	status, err := spawner.Status(ctx)
	if err != nil {
		return fail("cgroups", "the spawner does not answer, so no worker can start: "+err.Error(),
			"see why with `journalctl --user -u "+usermanager.SpawnerUnit+"`, or in the output of `firefly serve`")
	}
	return judgeCgroups(status, cfg)
}

func judgeCgroups(status spawnerproto.Status, cfg config.Config) check {
	var unenforced []string
	for _, name := range slices.Sorted(maps.Keys(cfg.Profiles)) {
		profile := cfg.Profiles[name]
		for _, limit := range []struct {
			key, controller string
			set             bool
		}{
			{"memory_max", "memory", profile.MemoryMax != 0},
			{"cpu_quota", "cpu", profile.CPUQuota != 0},
			{"tasks_max", "pids", profile.TasksMax != 0},
		} {
			if profile.Enabled && limit.set && !slices.Contains(status.Controllers, limit.controller) {
				unenforced = append(unenforced, "profiles."+name+"."+limit.key)
			}
		}
	}
	fix := "add `Delegate=cpu memory pids` under [Service] with `sudo systemctl edit user@.service`, then reboot"
	if status.Cgroup == "" {
		fix = "to limit workers, run Firefly with `systemctl --user start firefly` on a system with cgroup v2"
	}
	switch {
	case len(unenforced) > 0:
		return fail("cgroups", "no controller is delegated to enforce "+strings.Join(unenforced, ", "), fix)
	case status.Cgroup == "":
		return warn("cgroups", "not in use ("+status.NoCgroup+"); workers' descendants are still ended", fix)
	default:
		return pass("cgroups", "one for each worker; controllers: %s", cmp.Or(strings.Join(status.Controllers, ", "), "none"))
	}
}

func databaseCheck(ctx context.Context, c *client.Client) check {
	db, err := c.CheckDatabase(ctx)
	if err != nil {
		return fail("database", err.Error(), logFix)
	}
	return judgeDatabase(db)
}

func judgeDatabase(db api.DatabaseReport) check {
	switch {
	case db.Problem != "":
		return fail("database", db.Path+" is damaged: "+db.Problem,
			"run `firefly stop --all`, then `firefly restore FILE` with a backup; or move it and its -wal file aside to start empty")
	case db.FreeBytes < lowDisk:
		return warn("database", fmt.Sprintf("only %s are free beside %s", render.Bytes(db.FreeBytes), db.Path),
			"free some space; `firefly job clean` removes the worktrees of finished jobs")
	default:
		return pass("database", "%s, %s, sound; %s free", db.Path, render.Bytes(db.Bytes), render.Bytes(db.FreeBytes))
	}
}

// orphanChecks leaves a node that cannot be asked to the check of that node.
func orphanChecks(ctx context.Context, c *client.Client) []check {
	if orphans, err := c.Orphans(ctx); err == nil && len(orphans.Data) > 0 {
		return []check{warn("orphans", render.Count(len(orphans.Data), "workspace belongs", "workspaces belong")+" to no job, run or agent",
			"see them with `firefly orphan list`, then merge or clean each")}
	}
	return nil
}

// scheduleChecks says nothing to a user who has no schedule that is due.
func scheduleChecks(ctx context.Context, c *client.Client) (checks []check) {
	all, err := client.Collect(c.Schedules(ctx))
	active := len(slices.DeleteFunc(all, func(s api.Schedule) bool { return s.State != api.ScheduleActive }))
	if err != nil || active == 0 {
		return nil
	}
	for _, risk := range command.Downtime(ctx) {
		checks = append(checks, warn("schedules", risk.Reason, "run `"+risk.Fix+"`"))
	}
	if len(checks) == 0 {
		return []check{pass("schedules", "%d active, and the service will be up for them", active)}
	}
	return checks
}
