package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/client"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
	"github.com/firefly-bridge/firefly/pkg/internal/usermanager"
)

const logFix = "see why with `journalctl --user -u firefly`, or in the output of `firefly serve`"

// examination asks the questions in order, and reports each answer as it comes.
type examination struct {
	where   paths.Paths
	connect func(context.Context) (*client.Client, error)
	add     func(...check)
}

func (e examination) run(ctx context.Context, live bool) {
	cfg := e.checkConfig()
	c, status := e.checkService(ctx)
	if c != nil {
		defer c.Close()
	}
	// A stuck part would only keep these checks waiting.
	working := c != nil && len(status.Stuck) == 0
	if working {
		e.add(profileChecks(status)...)
	}
	underSystemd := e.checkSystemd(ctx, status.PID)
	if working {
		e.add(portCheck(ctx, status.URLs, cfg.Listen, underSystemd), e.cgroupCheck(ctx, cfg), databaseCheck(ctx, c))
		e.add(orphanChecks(ctx, c)...)
		e.add(scheduleChecks(ctx, c)...)
		e.add(nodeChecks(ctx, c)...)
	} else if file, err := os.Stat(e.where.Database()); err == nil && file.Size() == 0 {
		e.add(judgeDatabase(api.DatabaseReport{Path: e.where.Database(), Problem: "its file has been cut to 0 bytes"}))
	}
	e.add(e.diskCheck(ctx), gitCheck(ctx), confinementCheck(ctx), tmuxCheck(ctx))
	if working && live {
		e.checkLive(ctx, c, status.Profiles)
	}
}

// checkConfig returns the defaults if the file is bad.
func (e examination) checkConfig() config.Config {
	cfg, err := config.Load(e.where.Config)
	if err != nil {
		e.add(fail("config", err.Error(), "correct the file, then run `firefly reload`; `man firefly-config` lists the keys"))
		return config.Default()
	}
	if _, err := os.Stat(e.where.Config); err != nil {
		e.add(pass("config", "the defaults; there is no %s", e.where.Config))
	} else {
		e.add(pass("config", "%s", e.where.Config))
	}
	for _, warning := range cfg.Warnings {
		e.add(warn("config", warning, "correct the file, then run `firefly reload`"))
	}
	return cfg
}

// checkService returns a nil client if the service does not answer.
func (e examination) checkService(ctx context.Context) (*client.Client, api.Status) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	c, err := e.connect(ctx)
	if err == nil {
		var status api.Status
		if status, err = c.Status(ctx); err == nil {
			e.add(serviceChecks(status)...)
			return c, status
		}
		c.Close()
	}
	if errors.Is(err, context.DeadlineExceeded) {
		e.add(fail("service", fmt.Sprintf("its socket is open, but it gave no answer in %s", answerTimeout), logFix))
	} else {
		e.add(fail("service", err.Error(), "once it runs, `firefly doctor` also checks the CLIs, the port, cgroups and the database"))
	}
	return nil, api.Status{}
}

// checkSystemd reports whether the daemon with the given pid is systemd's.
func (e examination) checkSystemd(ctx context.Context, pid int) bool {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	manager, err := usermanager.Connect(ctx)
	if err != nil {
		e.add(pass("units", "not in use: %v", err))
		return false
	}
	defer manager.Close()
	if !manager.Installed(ctx, usermanager.DaemonUnit) {
		e.add(warn("units", "not installed, so Firefly runs only while `firefly serve` does",
			"install the package, or run `make install` and `systemctl --user daemon-reload`"))
		return false
	}
	if main, err := usermanager.Property[uint32](ctx, manager, usermanager.DaemonUnit, "Service", "MainPID"); err == nil && pid != 0 && int(main) != pid {
		e.add(pass("units", "installed, but not in use: `firefly serve` runs the service"))
		return false
	}
	e.add(unitChecks(readUnits(ctx, manager))...)
	e.add(lingerCheck())
	return true
}
