package attention

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/clip"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/agents"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// detailBytes bounds an error's text in an item, and contentBytes a prompt or an answer in a notification.
const detailBytes, contentBytes = 1 << 10, 64 << 10

// work is a job, a run or an agent, which the user lands, merges and cleans alike.
type work struct {
	standing
	// noun is its command, and the first word of its notifications.
	noun  string
	place nodeproto.Workspace
	fate  api.Fate
	// unchanged says that its worktree is known to hold no work.
	unchanged bool
}

func ofWork(ctx context.Context, tx *store.Tx, id string) (standing, error) {
	switch kind, _, _ := strings.Cut(id, "_"); kind {
	case "job":
		job, err := jobs.Get(ctx, tx, id)
		return ofJob(job), err
	case "wf":
		run, err := workflow.Get(ctx, tx, id)
		if err != nil {
			return standing{}, err
		}
		return ofRun(run), nil
	default:
		agent, err := agents.Get(ctx, tx, id)
		if api.HasCode(err, api.CodeNotFound) {
			return standing{AttentionItem: api.AttentionItem{ID: id}}, nil
		}
		return ofAgent(agent), err
	}
}

func newWork(noun, id, name string, audience events.Audience, place nodeproto.Workspace, fate api.Fate) *work {
	w := &work{noun: noun, place: place, fate: fate}
	w.ID, w.Name, w.Audience = id, cmp.Or(name, id), audience
	return w
}

func (w *work) typeOf(outcome string) api.NotificationType {
	return api.NotificationType(w.noun + "." + outcome)
}

// says gives the work its message, and the verb of the command that follows from that.
func (w *work) says(message, verb string, flags ...string) {
	w.Message, w.Command = message, strings.Join(append([]string{"firefly", w.noun, verb, w.ID}, flags...), " ")
}

// needs lists the work, and has a notification say so unless outcome is empty.
func (w *work) needs(kind api.AttentionKind, outcome, detail string) {
	if w.Kind, w.Detail = kind, clip.Marked(detail, detailBytes); outcome != "" {
		w.alert = w.typeOf(outcome)
	}
}

// failed lists work unless the user has merged it or cleaned it away, which deals with it too.
func (w *work) failed(failure *api.Error, verb string) {
	if w.fate.Cleaned == nil && w.fate.Merged == nil && failure != nil {
		w.says(fmt.Sprintf("failed (%s)", failure.Code), verb)
		w.needs(api.AttentionFailed, "failed", failure.Message)
	}
}

func (w *work) paused(pause *api.Pause) {
	if pause.ResumeAt.IsZero() && pause.Reason != api.PauseOperator && pause.Reason != api.PauseTakeOver {
		w.says(fmt.Sprintf("is paused (%s)", pause.Reason), "resume")
		w.needs(api.AttentionPaused, "paused", pause.Message)
	}
}

// succeeded is no end for work that is on its way to landing.
func (w *work) succeeded(resultVerb string) {
	landing := *cmp.Or(w.fate.Landing, &api.Landing{})
	switch {
	case landing.State == api.LandingLanded:
		w.ending = w.typeOf("landed")
		w.says("has landed on "+landing.Branch, "show")
	case landing.State == api.LandingFailed && w.fate.Merged == nil && w.fate.Cleaned == nil:
		w.cause += " landing"
		w.says(fmt.Sprintf("could not land on %s (%s)", landing.Branch, landing.Code), "land")
		w.needs(api.AttentionFailed, "failed", landing.Message)
	case landing.State != "" && landing.State != api.LandingReview:
	case w.place.Kind.IsUnmerged(w.fate) && !w.unchanged:
		w.ending = w.typeOf("succeeded")
		w.says("has finished, and is not merged", "diff")
		w.needs(api.AttentionUnmerged, "", landing.Message)
	default:
		w.ending = w.typeOf("succeeded")
		w.says("has finished", resultVerb)
	}
}

func (w *work) canceled() {
	w.ending = w.typeOf("canceled")
	w.says("was canceled", "show")
}

func ofJob(job jobs.Job) standing {
	w, view := newWork("job", job.ID, job.Name, job.Audience(), job.Place, job.Fate), job.Summary()
	w.Node, w.profile, w.cause, w.Since = job.Node, job.Profile, strconv.FormatInt(job.Fence, 10), job.EndedAt
	w.unchanged = view.Change != nil && view.Change.Files == 0
	w.content = func(ctx context.Context, tx *store.Tx) (prompt, result string, _ error) {
		whole, err := jobs.View(ctx, tx, job)
		return clip.Marked(whole.Prompt, contentBytes), clip.Marked(cmp.Or(whole.Result, &api.Result{}).Text, contentBytes), err
	}
	switch {
	case view.Approval != nil:
		w.cause = view.Approval.ID
		// The command shows the request whole, which this item may not.
		w.says("asks to use "+view.Approval.Tool, "approve", "--request", view.Approval.ID)
		w.needs(api.AttentionApproval, "approval", view.Approval.Detail)
	case view.TakeOver != nil:
		w.cause, w.Since = view.TakeOver.TerminalID, view.TakeOver.Since
		w.says("is taken over, and is held until its CLI exits", "attach")
		w.needs(api.AttentionInput, "", "")
	case job.Workflow != "": // its run speaks for it
	case job.State == api.JobPaused:
		w.paused(view.Pause)
	case job.State == api.JobCanceled:
		w.canceled()
	case job.State == api.JobSucceeded && job.Pending == 0:
		w.succeeded("result")
	case job.State.Ended():
		w.failed(job.Error, "resume")
	}
	return w.standing
}

func ofRun(run workflow.Run) standing {
	audience := events.Audience{Principal: run.Principal, Scope: api.ScopeWorkflowsRead, Node: run.Node}
	w, view := newWork("workflow", run.ID, run.Name, audience, run.Place, run.Fate), run.Summary()
	w.cause, w.Since = view.Step, run.UpdatedAt
	w.content = func(ctx context.Context, tx *store.Tx) (prompt, result string, _ error) {
		whole, err := workflow.View(ctx, tx, run)
		return "", clip.Marked(cmp.Or(whole.Result, &api.Result{}).Text, contentBytes), err
	}
	switch {
	case run.Awaiting() != "":
		w.cause = run.Awaiting()
		w.says("waits for approval of the step "+w.cause, "resume", "--step", w.cause)
		w.needs(api.AttentionApproval, "approval", "")
	case view.State == api.WorkflowPaused:
		w.paused(view.Pause)
	case view.State == api.WorkflowCanceled:
		w.canceled()
	case view.State == api.WorkflowSucceeded:
		w.succeeded("result")
	case view.State == api.WorkflowFailed:
		w.failed(view.Error, "retry")
	}
	return w.standing
}

// ofAgent still lists a removed agent's work, which may exist nowhere else.
func ofAgent(agent agents.Agent) standing {
	w := newWork("agent", agent.ID, agent.Name, agents.Audience(agent.Node), agent.Place, agent.Fate)
	w.cause, w.Since = string(agent.State), agent.EndedAt
	switch {
	case agent.State == api.AgentRunning && agent.Activity == api.ActivityNeedsInput:
		w.says("needs input", "attach")
		w.needs(api.AttentionInput, "needs_input", "")
	case agent.State == api.AgentRunning && agent.Direct != nil && agent.Direct.State == api.DirectSuspended:
		w.says("has switched to another session, so its direct messages wait", "show")
		w.needs(api.AttentionPaused, "", "")
	case agent.State == api.AgentUnknown:
		w.says("was lost while it was launched", "reconcile")
		w.needs(api.AttentionCrashed, "crashed", "")
	case !agent.State.Ended():
	case agent.Crashed() && !agent.Archived:
		w.says("has crashed", "show")
		w.needs(api.AttentionCrashed, "crashed", "")
	case agent.Error != nil && !agent.Archived:
		w.failed(agent.Error, "show")
	case agent.Error == nil || agent.Crashed():
		w.succeeded("show")
	}
	return w.standing
}

func ofNode(name string, node api.Node) standing {
	now := standing{Audience: agents.Audience(name), alert: api.NotifyNodeLost}
	now.AttentionItem = api.AttentionItem{ID: "node:" + name, Name: name, Message: "is disconnected", Command: "firefly node reconnect " + name}
	if node.Error != nil {
		now.Kind, now.Detail = api.AttentionNodeLost, node.Error.Message
	}
	return now
}

func ofProvider(account api.ProviderStatus) standing {
	now := standing{Audience: events.Audience{Scope: api.ScopeJobsRead}, alert: api.NotifyProviderSignedOut}
	now.AttentionItem = api.AttentionItem{ID: "provider:" + account.Name, Name: account.Name, Message: "needs you to sign in", Command: "firefly reload"}
	if pause := account.Pause; pause != nil && pause.Reason == api.PauseSignedOut {
		now.Kind, now.Detail = api.AttentionSignedOut, pause.Message
	}
	return now
}

func ofSchedule(event events.Event, schedule api.Schedule) standing {
	now := standing{Audience: event.Audience, alert: api.NotifyScheduleFailed}
	now.AttentionItem = api.AttentionItem{
		ID: event.Subject, Name: cmp.Or(schedule.Name, event.Subject), Message: "is a schedule that has stopped, as its work fails", Command: "firefly schedule show " + event.Subject,
	}
	if schedule.Error != nil {
		now.Kind, now.Detail = api.AttentionFailed, clip.Marked(schedule.Error.Message, detailBytes)
	}
	return now
}
