package command

import (
	"os"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // a small system may have no zones of its own

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// TimingFlags have work start later.
type TimingFlags struct {
	cmd            *cobra.Command
	at, cron, zone string
}

// Add declares the flags on cmd, which must have --wait.
func (f *TimingFlags) Add(cmd *cobra.Command) {
	f.cmd = cmd
	cmd.Flags().StringVar(&f.at, "at", "", "start once, at `TIME`: 02:30, 2026-01-31 02:30, or a wait such as 2h")
	cmd.Flags().StringVar(&f.cron, "cron", "", "start at each time of the cron `EXPRESSION`, such as \"30 2 * * 1-5\"")
	cmd.Flags().StringVar(&f.zone, "tz", "", "read --at or --cron in the time `ZONE`, such as Europe/Paris (default: the local one)")
	cmd.MarkFlagsMutuallyExclusive("at", "cron", "wait")
}

// Given reports whether the work is to be scheduled.
func (f *TimingFlags) Given() bool {
	return slices.ContainsFunc([]string{"at", "cron", "tz"}, f.cmd.Flags().Changed)
}

// Timing returns what the flags ask for.
func (f *TimingFlags) Timing(now time.Time) (timing api.Timing, err error) {
	timing.TimeZone = strings.TrimSpace(f.zone)
	if timing.TimeZone != "" {
		zone, err := time.LoadLocation(timing.TimeZone)
		if err != nil {
			return timing, Usagef("there is no time zone %q; write it as `timedatectl list-timezones` does, such as Europe/Paris", f.zone)
		}
		now = now.In(zone)
	} else if own := os.Getenv("TZ"); own != "" && own == time.Local.String() { // the service may not have that variable
		timing.TimeZone = own
	}
	switch {
	case f.cmd.Flags().Changed("at"):
		timing.At, err = parseComing(f.at, now)
	case strings.TrimSpace(f.cron) == "":
		err = Usagef("say when to start, with --at TIME or --cron EXPRESSION")
	default:
		timing.Cron = f.cron
	}
	return timing, err
}
