// Package transcript puts a job's audit entries into words. It stores nothing, so it reads
// the work of every release. A search finds exactly what a transcript shows.
package transcript

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/inferwork"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
)

// detail holds the fields of every kind of entry's detail, and payload those of its payload.
type detail struct {
	State, Code, Reason, Tool, Outcome        string
	Branch, Head, Into, Commit, URL, From, To string
	CallID                                    string `json:"call_id"`
	Repair                                    int
}

type payload struct {
	Text, Message, Action, Output, Stdout, Stderr string
	Command                                       api.Command
	Argv                                          []string
}

// Read returns one of a job's entries in words, with no Kind if it is left out of a transcript.
func Read(ctx context.Context, tx *store.Tx, job jobs.Job, entry api.AuditEntry) (line api.LogEntry, err error) {
	var d detail
	driver.Decode(entry.Detail, &d)
	// A completion's own prompt is only the gist of its request.
	isCompletion := job.Request != nil && !job.Kind().HasEffects
	switch {
	case entry.Kind == "tool.call", entry.Kind == "tool.result":
		line = readTool(job, entry, d)
	case entry.Kind == inferwork.RequestKind && isCompletion:
		line, err = readRequest(ctx, tx, job)
	case entry.Kind == "job.submit" && isCompletion:
	default:
		line = read(entry.Kind, d, entry.Payload)
	}
	line.Seq, line.Time, line.Actor = entry.Seq, entry.Time, entry.Actor
	return line, err
}

func read(kind string, d detail, stored json.RawMessage) api.LogEntry {
	var p payload
	driver.Decode(stored, &p)
	switch kind {
	case "job.submit", "job.prompt":
		return api.LogEntry{Kind: api.LogPrompt, Text: p.Text}
	case "job.message":
		if d.Repair > 0 {
			return api.LogEntry{Kind: api.LogRepair, Text: p.Text}
		}
		return api.LogEntry{Kind: api.LogFollowUp, Text: p.Text}
	case "job.steer":
		return api.LogEntry{Kind: api.LogSteer, Text: p.Text}
	case "agent.text", "host.progress":
		return api.LogEntry{Kind: api.LogText, Text: p.Text}
	case "tool.denial":
		return api.LogEntry{Kind: api.LogDenial, Text: p.Action, Tool: d.Tool, CallID: d.CallID}
	case "approval.request", "approval.approve", "approval.deny", "approval.withdraw":
		return api.LogEntry{Kind: api.LogApproval, State: string(approvalStates[kind]), Text: p.Text, Tool: d.Tool}
	case "workspace.setup":
		return api.LogEntry{Kind: api.LogSetup, Text: api.Program(p.Argv...).String(), Output: p.Stdout + p.Stderr}
	case "check.run":
		return api.LogEntry{Kind: api.LogCheck, State: d.State, Text: p.Command.String(), Output: cmp.Or(p.Output, p.Message)}
	case "exec.start", "command.run":
		return api.LogEntry{Kind: api.LogExec, Text: api.Program(p.Argv...).String(), Output: p.Stdout + p.Stderr}
	}
	if strings.HasPrefix(kind, "job.") && d.State != "" {
		return api.LogEntry{Kind: api.LogState, State: d.State, Text: cmp.Or(d.Code, d.Reason), Output: p.Text}
	}
	if text := notice(kind, d, p); text != "" {
		return api.LogEntry{Kind: api.LogNotice, Text: text, Output: p.Text}
	}
	return api.LogEntry{}
}

var approvalStates = map[string]api.ApprovalState{
	"approval.request": api.ApprovalWaiting, "approval.approve": api.ApprovalApproved,
	"approval.deny": api.ApprovalDenied, "approval.withdraw": api.ApprovalWithdrawn,
}

func notice(kind string, d detail, p payload) string {
	switch kind {
	case "agent.notice":
		return p.Message
	case "agent.steered":
		return "the agent has been given the message"
	case "agent.compaction":
		return "the session was summarised to make room"
	case "host.fail":
		return "the host gave up"
	case "host.reject":
		return "the host's answer was refused"
	case "workflow.revise":
		return "the answer was replaced"
	case "job.take_over":
		return "taken over; what is done in the terminal is not recorded"
	case "job.hand_over":
		return fmt.Sprintf("handed over from %s to %s (%s)", d.From, d.To, d.Reason)
	case "job.move":
		return fmt.Sprintf("moved from the node %s to %s", d.From, d.To)
	case "job.drop":
		return "the messages that were still waiting have been dropped"
	case "job.exempt":
		return "allowed to use the reserve"
	case "job.hand_back":
		return "handed back"
	case "job.pull_request":
		return "pull request " + d.URL
	case "workspace.commit":
		return fmt.Sprintf("%s is at %.12s", d.Branch, d.Head)
	case "workspace.merge":
		return fmt.Sprintf("merged into %s as %.12s", d.Into, d.Commit)
	case "workspace.clean":
		return "the workspace was removed"
	case "landing.queue":
		return "queued to land on " + d.Into
	case "landing.land":
		return fmt.Sprintf("landed on %s as %.12s", d.Into, d.Commit)
	case "landing.reject":
		return fmt.Sprintf("did not land on %s: %s", d.Into, d.Code)
	case "landing.withdraw":
		return "taken out of the queue of " + d.Into
	}
	return ""
}
