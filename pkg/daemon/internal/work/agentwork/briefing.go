package agentwork

import (
	"context"
	"fmt"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/clip"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/transcript"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/retry"
)

// A briefing is paid for in every later model call, so it has the task, the latest of what was said and done, and the changed files.
const (
	taskBytes, lineBytes, recentBytes = 32 << 10, 4 << 10, 48 << 10
	commandBytes, briefedFiles        = 300, 100
)

// briefing tells an agent that takes a job over what has happened so far. It is empty for any other.
func (r *run) briefing(ctx context.Context) (string, error) {
	if !r.Job.Unbriefed {
		return "", nil
	}
	history, err := store.Get(ctx, r.Store, r.history)
	if err != nil {
		return "", err
	}
	state := "What has changed in the working directory is not known, so look at it."
	if diff, err := r.node.Helper.DiffWorkspace(ctx, nodeproto.DiffRequest{Workspace: r.Job.Place, MaxBytes: 1}); retry.IsOutage(err) {
		return "", err
	} else if err == nil {
		state = changedFiles(diff.Files)
	}
	where := "in the same working directory. Its work is still there."
	if r.Job.BriefedThrough() == r.Job.MovedAtSeq {
		where = "on another machine. Of its work, only the changes listed below have come along."
	}
	return "You are taking this job over from another agent, " + where + " Check what is done, and do not do it again.\n\n" +
		"# The job so far\n\n" + history + "\n\n# The state of the work\n\n" + state + "\n\n# What you are asked now\n\n", nil
}

func (r *run) history(ctx context.Context, tx *store.Tx) (string, error) {
	task, err := jobs.PromptOfTurn(ctx, tx, r.Job, 1)
	query := audit.Query{
		JobID: r.Job.ID, Through: r.Job.BriefedThrough(), Limit: 500, Payloads: true,
		Kinds: []string{"job.message", "job.steer", "agent.text", "tool.call", "check.run"},
	}
	var recent string
	for more := err == nil; more; {
		var entries []api.AuditEntry
		if entries, more, err = audit.List(ctx, tx, query); err != nil {
			return "", err
		}
		for _, entry := range entries {
			line, err := transcript.Read(ctx, tx, r.Job, entry)
			if err != nil {
				return "", err
			}
			query.After, recent = entry.Seq, recent+retell(line)
		}
		if len(recent) > recentBytes {
			recent = "\n\n[…]" + clip.End(recent, recentBytes)
		}
	}
	return "The user asked: " + clip.Marked(task, taskBytes) + recent, err
}

func retell(line api.LogEntry) string {
	switch line.Kind {
	case api.LogText:
		return "\n\nThe agent said: " + clip.Marked(line.Text, lineBytes)
	case api.LogCall:
		return "\n\nThe agent used " + line.Tool + ": " + clip.Marked(line.Text, commandBytes)
	case api.LogCheck:
		return "\n\nThe check's result: " + line.State
	default:
		return "\n\nThe agent was told: " + clip.Marked(line.Text, lineBytes)
	}
}

func changedFiles(files []api.FileChange) string {
	if len(files) == 0 {
		return "No file has changed yet."
	}
	lines := []string{"These files have changed:"}
	for _, file := range files[:min(len(files), briefedFiles)] {
		lines = append(lines, fmt.Sprintf("- %s (+%d -%d)", file.Path, file.Added, file.Deleted))
	}
	if len(files) > briefedFiles {
		lines = append(lines, fmt.Sprintf("- and %d more", len(files)-briefedFiles))
	}
	return strings.Join(lines, "\n")
}
