package job

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/progress"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/client"
)

// logLabelWidth fits the usual labels.
const logLabelWidth = 9

func logCommand(env *command.Env) *cobra.Command {
	var full bool
	cmd := &cobra.Command{
		Use:   "log [flags] ID",
		Short: "Read a job's transcript",
		Long: `Print what a job has done so far, in order: its prompts and follow-ups, what the
agent said, each command with its output, approvals and checks.

The output of other tools, such as a file that was read, is shown only if the
tool failed. --full shows all of it, and each edit.`,
		Example: `  firefly job log docs | less
  firefly job log --full docs`,
	}
	cmd.Flags().BoolVar(&full, "full", false, "also show each edit, and the output of every tool")
	return inspect(env, cmd, func(ctx context.Context, c *client.Client, job api.Job, asJSON bool) error {
		if asJSON {
			return command.PrintList(env, c.JobLog(ctx, job.ID))
		}
		log := logPrinter{out: env.Out, job: job, full: full, open: map[string]api.LogEntry{}}
		for entry, err := range c.JobLog(ctx, job.ID) {
			if err = cmp.Or(err, env.Out.Err()); err != nil {
				return err
			}
			log.print(entry)
		}
		if job.Error != nil && job.State != api.JobCanceled {
			log.line(job.UpdatedAt, render.Bad("error"), job.Error.Message)
		}
		return nil
	})
}

type logPrinter struct {
	out  *render.Output
	job  api.Job
	full bool
	// open holds the calls that have no result yet, and lastCall is the call whose line was the last to be printed.
	open          map[string]api.LogEntry
	lastCall      string
	lastSaid, day string
}

func (p *logPrinter) print(e api.LogEntry) {
	output := e.Output
	switch e.Kind {
	case api.LogCall:
		p.call(e)
		return
	case api.LogResult:
		p.result(e)
		return
	case api.LogText:
		p.lastSaid = e.Text
		p.line(e.Time, render.Bold("says"), e.Text)
	case api.LogState:
		if output != "" && strings.TrimSpace(output) != strings.TrimSpace(p.lastSaid) {
			p.line(e.Time, render.Bold("answer"), output)
		}
		output, p.lastSaid = "", ""
		p.line(e.Time, render.State(e.State), e.Text)
	case api.LogApproval:
		if e.State == string(api.ApprovalWaiting) {
			p.line(e.Time, render.Warn("asks"), e.Text)
		} else {
			p.line(e.Time, render.Warn(e.State), signed(e))
		}
	case api.LogDenial:
		p.line(e.Time, render.Warn("denied"), cmp.Or(e.Text, e.Tool))
	case api.LogCheck:
		p.line(e.Time, render.Busy("checks"), e.Text)
		p.output(output)
		output = ""
		p.line(e.Time, render.State(e.State), "the check")
	case api.LogExec:
		p.line(e.Time, render.Busy("exec"), signed(e))
	case api.LogNotice:
		p.line(e.Time, render.Faint("notice"), e.Text)
	default:
		p.line(e.Time, render.Bold(strings.ReplaceAll(string(e.Kind), "_", "-")), e.Text)
	}
	p.output(output)
}

func signed(e api.LogEntry) string {
	if e.Actor == "" {
		return e.Text
	}
	return strings.TrimSuffix("by "+e.Actor+": "+e.Text, ": ")
}

func (p *logPrinter) call(e api.LogEntry) {
	text := e.Tool + " " + e.Text
	switch e.ToolKind {
	case api.ToolCommand:
		text = e.Text
	case api.ToolEdit, api.ToolRead:
		text = strings.ReplaceAll(e.Text, p.job.Workspace+"/", "")
	default:
	}
	p.line(e.Time, render.Busy(progress.Verb(e.ToolKind)), text)
	if p.full {
		p.output(e.Output)
	}
	e.Text = text
	p.open[e.CallID], p.lastCall = e, e.CallID
}

func (p *logPrinter) result(e api.LogEntry) {
	if _, started := p.open[e.CallID]; !started {
		p.call(api.LogEntry{Time: e.Time, CallID: e.CallID, Tool: e.Tool, ToolKind: e.ToolKind, Text: e.Text})
	}
	call := p.open[e.CallID]
	delete(p.open, e.CallID)
	name := render.Summary(call.Text, promptWidth)
	wentWell := e.State == string(api.ToolSucceeded) || e.State == string(api.ToolReported)
	isWanted := p.full || !wentWell || call.ToolKind == api.ToolCommand || call.ToolKind == api.ToolFunction
	if isWanted && e.Output != "" && e.Output != call.Output {
		if p.lastCall != e.CallID {
			p.line(e.Time, render.Faint("output"), name)
		}
		p.output(e.Output)
	}
	switch {
	case wentWell, e.State == string(api.ToolDenied): // a denial has its own entry
	case e.State == string(api.ToolUnknown):
		p.line(e.Time, render.Warn("no result"), name)
	case e.ExitCode != nil:
		p.line(e.Time, render.Bad(fmt.Sprint("exit ", *e.ExitCode)), name)
	default:
		p.line(e.Time, render.Bad("error"), name)
	}
}

func (p *logPrinter) line(at time.Time, label render.Styled, text string) {
	if day := at.Local().Format(time.DateOnly); day != p.day {
		p.day = day
		p.out.Linef("%s", render.Faint(day))
	}
	p.lastCall = ""
	p.out.Itemf(render.Block(text), "%s  %s  ", render.Faint(at.Local().Format(time.TimeOnly)), label.Pad(logLabelWidth))
}

// output has a bar before each line, so that none can pass for a line of the log's own.
func (p *logPrinter) output(text string) {
	indent := strings.Repeat(" ", len(time.TimeOnly)+logLabelWidth+4)
	for line := range strings.Lines(strings.TrimRight(text, "\r\n")) {
		p.out.Itemf(render.Block(line), "%s%s ", indent, render.Faint("|"))
	}
	p.lastCall = ""
}
