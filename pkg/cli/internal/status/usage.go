package status

import (
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
)

// barCells is the width of the longest bar.
const barCells = 24

// UsageCommand returns "firefly usage".
func UsageCommand(env *command.Env) *cobra.Command {
	var (
		filter = api.UsageFilter{By: api.ByProfile}
		since  string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Show what has spent your quota",
		Long: `Show the requests and model tokens that have been used, and how much of each API
token's budget is used. INPUT includes CACHED. UNKNOWN counts the requests that
may have used more than they reported, such as those that were canceled.`,
		Example: `  firefly usage --by token
  firefly usage --since 30d --by day`,
		Args: command.Args(),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if filter.Since, err = command.ParsePast("--since", since, time.Now()); err != nil {
				return err
			}
			c, err := env.Connect(cmd.Context())
			if err != nil {
				return err
			}
			report, err := c.Usage(cmd.Context(), filter)
			if err != nil {
				return err
			} else if asJSON {
				return env.Out.JSON(report)
			}
			printUsage(env.Out, report)
			return nil
		},
	}
	cmd.Flags().StringVar(&since, "since", "7d", "count from this `TIME`: a date, or an age such as 24h")
	command.ChoiceFlag(cmd, &filter.By, "by", api.UsageGroups(), "have a row for each `GROUP`: token, profile, model, project, day or hour")
	command.JSONFlag(cmd, &asJSON)
	return cmd
}

func printUsage(out *render.Output, report api.UsageReport) {
	table := out.Table(strings.ToUpper(string(report.By)), "REQUESTS", "INPUT", "CACHED", "OUTPUT", "UNKNOWN")
	largest := int64(1)
	for _, row := range report.Rows {
		largest = max(largest, row.Usage.Total())
	}
	// A script gets exact numbers.
	amount := func(n int64) string { return strconv.FormatInt(n, 10) }
	if out.IsTerminal() {
		amount = render.Amount
	}
	cells := func(name any, row api.UsageRow) []any {
		if u := row.Usage; u.Total() > 0 || !u.Partial {
			return []any{name, row.Requests, amount(u.InputTokens), amount(u.CachedInputTokens), amount(u.OutputTokens), row.Unknown}
		}
		return []any{name, row.Requests, "unknown", "unknown", "unknown", row.Unknown}
	}
	for _, row := range report.Rows {
		line := cells(row.Key, row)
		if length := (max(row.Usage.Total(), 0)*barCells + largest - 1) / largest; out.IsTerminal() && length > 0 {
			line = append(line, render.Busy(strings.Repeat("█", int(length))))
		}
		table.Row(line...)
	}
	table.Row(cells(render.Bold("total"), report.Total)...)
	table.Print()
	if len(report.Budgets) == 0 {
		return
	}
	out.Linef("")
	table = out.Table("TOKEN", "BUDGET", "SPENT", "USED", "RESETS")
	for _, b := range report.Budgets {
		table.Row(b.Token, render.Allowance(&b.Budget), amount(b.Spent), gauge(100*float64(b.Spent)/float64(b.Budget.Amount)), render.Time(b.ResetsAt, time.Now()))
	}
	table.Print()
}
