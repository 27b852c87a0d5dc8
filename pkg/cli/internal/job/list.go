package job

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/progress"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/workspace"
	"github.com/firefly-bridge/firefly/pkg/client"
)

const (
	// screenful is how many jobs a person sees by default, so that the newest do not scroll away.
	screenful   = 30
	largestPage = 1000
	promptWidth = 60
)

type listOptions struct {
	Filter api.JobFilter
	Since  command.Duration
	Limit  uint32
	JSON   bool
}

func listCommand(env *command.Env) *cobra.Command {
	var opts listOptions
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List jobs, newest first",
		Long: `List jobs, newest first. Below the table, each job that asks for approval, is
paused, has failed or was denied an action has a line that says why.

--text looks in all that "firefly job log --full" shows: prompts, answers,
commands and their output. It finds the words in that order, whatever their case
and the punctuation between them. The last word may be only the start of one, if
it has three letters or more.`,
		Example: `  firefly job list --since 12h
  firefly job list --text "connection refused"
  firefly job list --state failed --json | jq -r '.data[].id'`,
		Args: command.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if text := opts.Filter.Text; cmd.Flags().Changed("text") && (strings.TrimSpace(text) == "" || !utf8.ValidString(text)) {
				return command.Usagef("--text is empty, or is not UTF-8; give the words to look for")
			}
			return runList(cmd.Context(), env, opts)
		},
	}
	command.ChoiceFlag(cmd, &opts.Filter.State, "state", api.JobStates(), "only jobs in this `STATE`, such as running or failed")
	cmd.Flags().Var(&opts.Since, "since", "only jobs submitted within this `DURATION`, such as 12h or 7d")
	cmd.Flags().StringVar(&opts.Filter.Group, "group", "", "only the jobs of `GROUP`")
	cmd.Flags().StringVar(&opts.Filter.Node, "node", "", "only the jobs on the machine `NODE`")
	command.CompleteFlag(cmd, "node", env.CompleteNodes())
	cmd.Flags().StringVar(&opts.Filter.Text, "text", "", "only jobs with `TEXT` in a prompt, an answer or a tool's output")
	cmd.Flags().BoolVar(&opts.Filter.All, "all", false, "include inference requests")
	cmd.Flags().Uint32Var(&opts.Limit, "limit", 0, "list at most `N` jobs (default: 30 on a terminal, otherwise all)")
	command.JSONFlag(cmd, &opts.JSON)
	return cmd
}

func runList(ctx context.Context, env *command.Env, opts listOptions) error {
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	now := time.Now()
	if opts.Since != 0 {
		opts.Filter.Since = now.Add(-time.Duration(opts.Since))
	}
	limit := int(opts.Limit)
	if limit == 0 {
		if limit = math.MaxInt; env.Out.IsTerminal() {
			limit = screenful
		}
	}
	jobs, err := newest(ctx, c, opts.Filter, limit)
	switch {
	case err != nil:
		return err
	case opts.JSON:
		return env.Out.JSON(jobs)
	case len(jobs.Data) == 0 && opts.Filter.Text != "":
		env.Hintf("No jobs match. --text finds whole words, and inference requests only with --all.")
		return nil
	case len(jobs.Data) == 0:
		env.Hintf("No jobs match. Queue one with: firefly job submit PROMPT")
		return nil
	}
	printJobs(env.Out, jobs.Data, now)
	printNotes(env.Out, jobs.Data, now)
	if jobs.NextCursor != nil {
		env.Hintf("There are more; raise --limit to see them.")
	}
	return nil
}

// newest joins pages into one list of at most limit jobs.
func newest(ctx context.Context, c *client.Client, filter api.JobFilter, limit int) (api.List[api.Job], error) {
	filter.Limit = min(limit, largestPage)
	jobs, err := c.ListJobs(ctx, filter)
	for err == nil && jobs.NextCursor != nil && len(jobs.Data) < limit {
		filter.Page = api.Page{After: *jobs.NextCursor, Limit: min(limit-len(jobs.Data), largestPage)}
		var page api.List[api.Job]
		page, err = c.ListJobs(ctx, filter)
		jobs.Data, jobs.NextCursor = append(jobs.Data, page.Data...), page.NextCursor
	}
	return jobs, err
}

func printJobs(out *render.Output, jobs []api.Job, now time.Time) {
	columns := append(workColumns(), column{"NODE", func(job api.Job) render.Styled {
		if job.Node == api.LocalNode && out.IsTerminal() && !slices.ContainsFunc(jobs, isRemote) {
			return render.Styled{}
		}
		return render.Plain(job.Node)
	}})
	// A pipe always gets the same columns. A terminal needs the room for the prompt.
	if out.IsTerminal() {
		columns = slices.DeleteFunc(columns, func(c column) bool {
			return !slices.ContainsFunc(jobs, func(job api.Job) bool { return c.cell(job) != render.Styled{} })
		})
	}
	headings := []string{"ID", "NAME", "STATE", "PROFILE", "AGE"}
	for _, c := range columns {
		headings = append(headings, c.heading)
	}
	table := out.Table(append(headings, "PROMPT")...)
	for _, job := range jobs {
		prompt := job.Prompt
		if job.Omitted != "" {
			prompt = "(" + string(job.Omitted) + ")"
		}
		state := render.State(job.State)
		if !job.LastSeen.IsZero() && out.IsTerminal() {
			state = render.Warn("last seen " + string(job.State))
		}
		row := []any{job.ID, job.Name, state, job.Profile, render.Duration(now.Sub(job.CreatedAt))}
		for _, c := range columns {
			row = append(row, c.cell(job))
		}
		table.Row(append(row, render.Summary(strings.TrimSpace(workspace.FateNote(job.Fate)+" "+prompt), promptWidth))...)
	}
	table.Print()
}

func isRemote(job api.Job) bool { return job.Node != "" && job.Node != api.LocalNode }

// printNotes accounts for each job that did not simply succeed.
func printNotes(out *render.Output, jobs []api.Job, now time.Time) {
	separate := sync.OnceFunc(func() { out.Linef("") })
	note := func(job api.Job, label render.Styled, text string) {
		separate()
		out.Linef("%s %s: %s", cmp.Or(job.Name, job.ID), label, text)
	}
	for _, job := range jobs {
		if !job.LastSeen.IsZero() {
			note(job, render.Warn("was "+string(job.State)), progress.LastSeen(job.Node, job.LastSeen, now))
		} else if job.Wait != nil && (job.Wait.Reason == api.WaitNode || job.Wait.Reason != api.WaitSlot && out.IsTerminal()) {
			note(job, render.Warn("waits for"), progress.Pause(job.Wait, now))
		} else if job.Approval != nil {
			note(job, render.Warn("asks"), progress.Request(*job.Approval))
		} else if job.Pause != nil {
			note(job, render.State(job.State), progress.Pause(job.Pause, now))
		} else if job.Error != nil && job.State != api.JobCanceled {
			note(job, render.State(job.State), job.Error.Message)
		} else if landing := job.Landing; landing != nil && landing.Message != "" && job.State == api.JobSucceeded && job.Merged == nil {
			note(job, render.State(job.State), progress.Landing(*landing))
		}
		for _, denial := range job.Denials {
			note(job, render.Warn("was denied"), progress.Denial(denial))
		}
	}
}
