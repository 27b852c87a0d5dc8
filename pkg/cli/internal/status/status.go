// Package status is the commands that report on the service or adjust it: "firefly status",
// "usage", "reload", "scheduler" and "version".
package status

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/progress"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/service"
	"github.com/firefly-bridge/firefly/pkg/client"
	"github.com/firefly-bridge/firefly/pkg/internal/buildinfo"
)

// Command returns "firefly status".
func Command(env *command.Env) *cobra.Command {
	return report(env, (*client.Client).Status, &cobra.Command{
		Use:   "status",
		Short: "Show the service, its profiles, quotas and jobs",
		Long: `Show where the service listens, whether each profile can take work, how much of
each quota the CLIs last reported as used, and how many jobs are in each state.
The exit status is 1 if no service answers.`,
		Example: `  firefly status
  firefly status --json | jq '.providers[].windows'`,
	})
}

// ReloadCommand returns "firefly reload".
func ReloadCommand(env *command.Env) *cobra.Command {
	reload := func(c *client.Client, ctx context.Context) (api.Status, error) {
		status, err := c.Reload(ctx)
		if err != nil {
			return status, err
		}
		if restarted, err := service.ApplyListen(ctx, env, status); err != nil || !restarted {
			return status, err
		}
		return c.Status(ctx)
	}
	return report(env, reload, &cobra.Command{
		Use:   "reload",
		Short: "Read the config again, and look for the CLIs",
		Long: `Read the config file again, look for the CLIs, and show the status that results.
Running work continues. If the file is bad, the error names its line and key,
and the service keeps the config that it had.

Under systemd, a change to "listen" also moves the HTTP socket and restarts the
service. Agent jobs carry on through that. Under "firefly serve", a warning says
that it needs a restart.`,
		Example: `  codex login && firefly reload`,
	})
}

// report completes cmd as a command that prints the status which fetch returns.
func report(env *command.Env, fetch func(*client.Client, context.Context) (api.Status, error), cmd *cobra.Command) *cobra.Command {
	var asJSON bool
	command.JSONFlag(cmd, &asJSON)
	cmd.Args = command.Args()
	command.WarnOfLingerAfter(env, cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := env.Connect(cmd.Context())
		if err != nil {
			return err
		}
		status, err := fetch(c, cmd.Context())
		if err != nil {
			return err
		}
		if status.Version != buildinfo.Version {
			env.Warnf("the service is version %s and this program is %s; restart the service", status.Version, buildinfo.Version)
		}
		for _, warning := range status.Warnings {
			env.Warnf("%s", warning)
		}
		if asJSON {
			return env.Out.JSON(status)
		}
		now := time.Now()
		printService(env.Out, status, now)
		printProfiles(env.Out, status)
		if len(status.Nodes) > 0 {
			env.Out.Linef("")
			progress.PrintNodes(env.Out, status.Nodes, now, []string{"NODE", "STATE"}, func(api.Node) []any { return nil })
		}
		printQuotas(env.Out, status.Providers, now)
		return nil
	}
	return cmd
}

func printService(out *render.Output, status api.Status, now time.Time) {
	out.Field("Service", fmt.Sprintf("firefly %s, pid %d, up %s", status.Version, status.PID, render.Duration(now.Sub(status.StartedAt))))
	out.Field("Stuck", render.Bad(strings.Join(slices.Sorted(maps.Keys(status.Stuck)), ", ")))
	if len(status.URLs) == 0 {
		out.Field("API", render.Warn("no TCP port is held; see: firefly doctor"))
	}
	out.Field("API", strings.Join(status.URLs, ", "))
	if status.Scheduler.Paused {
		out.Field("Scheduler", render.Warn("paused; continue with: firefly scheduler resume"))
	} else {
		out.Field("Scheduler", "running")
	}
	var counts []string
	for _, state := range api.JobStates() {
		if n := status.Jobs[state]; n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, state))
		}
	}
	out.Field("Jobs", cmp.Or(strings.Join(counts, ", "), "none"))

	var waiting []string
	for _, kind := range api.AttentionKinds() {
		if n := status.Attention[kind]; n > 0 {
			waiting = append(waiting, fmt.Sprintf("%d %s", n, kind))
		}
	}
	if len(waiting) > 0 {
		out.Field("Attention", render.Warn(strings.Join(waiting, ", ")+"; see: firefly attention"))
	}
}

func printProfiles(out *render.Output, status api.Status) {
	out.Linef("")
	if len(status.Profiles) == 0 {
		out.Linef("%s", render.Warn("No CLI was found. Install Codex or Claude Code, sign in, then run: firefly reload"))
		return
	}
	table := out.Table("PROFILE", "STATE", "CLI", "MODE", "BILLING", "MODEL")
	for _, profile := range status.Profiles {
		name, state := profile.Name, render.Good("ready")
		if name == status.DefaultProfile {
			name += " (default)"
		}
		if !profile.Ready {
			state = render.Bad("not ready")
		}
		table.Row(name, state, strings.TrimSpace(profile.Provider+" "+profile.Version), profile.Mode, profile.Billing, profile.Model)
	}
	table.Print()
	for _, profile := range status.Profiles {
		if profile.Error != nil {
			out.Linef("%s %s", render.Bad(profile.Name+":"), profile.Error.Message)
		}
		if profile.Reserved != nil {
			out.Linef("%s queued work waits for the %s", render.Warn(profile.Name+":"), progress.Pause(profile.Reserved, time.Now()))
		}
		if len(profile.Lacks) > 0 {
			var lacks []string
			for _, ability := range profile.Lacks {
				lacks = append(lacks, strings.ReplaceAll(string(ability), "_", " "))
			}
			out.Linef("%s: runs agent jobs, and has no %s", profile.Name, strings.Join(lacks, ", "))
		}
		for _, warning := range profile.Warnings {
			out.Linef("%s %s", render.Warn(profile.Name+":"), warning)
		}
	}
}

func printQuotas(out *render.Output, providers []api.ProviderStatus, now time.Time) {
	if slices.ContainsFunc(providers, func(p api.ProviderStatus) bool { return len(p.Windows) > 0 }) {
		out.Linef("")
		table := out.Table("PROVIDER", "WINDOW", "USED", "RESETS")
		for _, provider := range providers {
			for _, window := range provider.Windows {
				table.Row(provider.Name, window.Name, gauge(window.UsedPercent), render.Time(window.ResetsAt, now))
			}
		}
		table.Print()
	}
	for _, provider := range providers {
		for work, pause := range progress.Holds(provider) {
			out.Linef("%s %s", render.Warn(work+" is paused:"), progress.Pause(pause, now))
		}
	}
}

func gauge(percent float64) render.Styled {
	const cells, high = 10, 80
	full := min(max(int(percent*cells/100), 0), cells)
	bar := fmt.Sprintf("%s%s %3.0f%%", strings.Repeat("█", full), strings.Repeat("░", cells-full), percent)
	switch {
	case full == cells:
		return render.Bad(bar)
	case percent >= high:
		return render.Warn(bar)
	default:
		return render.Good(bar)
	}
}
