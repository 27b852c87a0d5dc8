package progress

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
)

const (
	labelWidth = 9
	spinner    = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
)

// view turns events into lines. Its methods may be called from several goroutines.
type view struct {
	out  *render.Output
	json bool

	mu    sync.Mutex
	job   api.Job
	start time.Time
	// running holds the calls that have started and have no outcome yet, oldest first.
	running  []api.ToolCall
	lastText string
	frames   int
	// asking keeps the passing line from being drawn over a question.
	asking bool
}

func newView(job api.Job, opts Options) *view {
	return &view{out: opts.Out, json: opts.JSON, job: job}
}

func (v *view) show(event api.Event) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.json {
		return v.out.JSON(event)
	}
	v.start = cmp.Or(v.start, event.Time)
	switch event.Type {
	case api.EventJobState:
		return decode(event, v.state)
	case api.EventJobText:
		return decode(event, v.text)
	case api.EventJobTool:
		return decode(event, v.tool)
	case api.EventJobDenial:
		return decode(event, func(at time.Time, denial api.Denial) { v.line(at, render.Warn("denied"), Denial(denial)) })
	case api.EventJobApproval:
		return decode(event, v.approval)
	case api.EventJobNotice:
		return decode(event, func(at time.Time, notice api.JobNotice) { v.line(at, render.Warn("notice"), notice.Message) })
	case api.EventJobCheck:
		return decode(event, v.check)
	case api.EventLandingState:
		return decode(event, func(at time.Time, landing api.Landing) { v.line(at, render.Bold("landing"), Landing(landing)) })
	case api.EventJobCompaction:
		v.line(event.Time, render.Faint("compacted"), "the session was summarised to make room")
	default: // a newer service may send more
	}
	return nil
}

func decode[T any](event api.Event, show func(time.Time, T)) error {
	var data T
	if err := json.Unmarshal(event.Data, &data); err != nil {
		return fmt.Errorf("read event %s: %w", event.ID, err)
	}
	show(event.Time, data)
	return nil
}

func (v *view) line(at time.Time, label render.Styled, value any) {
	v.out.Itemf(value, "%s  %s  ", render.Faint(fmt.Sprintf("%6s", render.Duration(at.Sub(v.start)))), label.Pad(labelWidth))
}

func (v *view) state(at time.Time, change api.JobChange) {
	v.job.State = change.State
	if !change.State.Live() {
		v.running = nil
	}
	note := cmp.Or(string(change.Code), string(change.Reason))
	if change.State == api.JobQueued && change.Turn > 1 {
		note = fmt.Sprintf("turn %d", change.Turn)
	}
	v.line(at, render.State(change.State), note)
}

func (v *view) text(at time.Time, message api.JobText) {
	v.lastText = message.Text
	if message.Truncated {
		message.Text += " […]"
	}
	v.line(at, render.Bold("says"), render.Block(message.Text))
}

func (v *view) approval(at time.Time, approval api.Approval) {
	if approval.State == api.ApprovalWaiting {
		v.line(at, render.Warn("asks"), Request(approval))
	} else if approval.State != api.ApprovalDenied { // a denial has its own event
		v.line(at, render.State(approval.State), render.Summary(approval.Detail, deniedWidth))
	}
}

func (v *view) setAsking(asking bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.asking = asking
	v.out.ClearStatus()
}

func (v *view) check(at time.Time, check api.Check) {
	if check.State == api.CheckRunning {
		v.line(at, render.Busy("checks"), check.Command.String())
	} else {
		v.line(at, render.State(check.State), cmp.Or(check.Message, "the check"))
	}
}

// tool prints a call when it is first seen, and again only if it went wrong.
func (v *view) tool(at time.Time, call api.ToolCall) {
	known := slices.IndexFunc(v.running, func(other api.ToolCall) bool { return other.ID == call.ID })
	if known >= 0 {
		v.running = slices.Delete(v.running, known, known+1)
	} else {
		v.line(at, render.Busy(Verb(call.Kind)), v.target(call))
	}
	switch call.Outcome {
	case api.ToolRunning:
		v.running = append(v.running, call)
	case api.ToolFailed:
		label := "error"
		if call.ExitCode != nil {
			label = fmt.Sprintf("exit %d", *call.ExitCode)
		}
		v.line(at, render.Bad(label), v.target(call))
	case api.ToolUnknown:
		v.line(at, render.Warn("no result"), v.target(call))
	default: // success needs no line, and a denial has its own event
	}
}

// Verb says what a kind of call does.
func Verb(kind api.ToolKind) string {
	switch kind {
	case api.ToolCommand:
		return "runs"
	case api.ToolEdit:
		return "edits"
	case api.ToolRead:
		return "reads"
	default:
		return "calls"
	}
}

func (v *view) target(call api.ToolCall) string { return Target(call, v.job.Workspace) }

// Target is what a call acts on: its command, its files as seen from workspace, or its tool.
func Target(call api.ToolCall, workspace string) string {
	if call.Kind == api.ToolCommand {
		return call.Summary
	}
	if len(call.Files) == 0 {
		return strings.TrimSpace(call.Tool + " " + call.Summary)
	}
	files := slices.Clone(call.Files)
	for i, file := range files {
		if inside, err := filepath.Rel(workspace, file); err == nil && filepath.IsLocal(inside) {
			files[i] = inside
		}
	}
	return strings.Join(files, ", ")
}

func (v *view) gap() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.json {
		v.line(time.Now(), render.Warn("notice"), "some progress has expired; see: firefly job audit "+v.job.ID)
	}
}

// frame redraws the passing line.
func (v *view) frame(now time.Time) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.json || v.asking {
		return
	}
	doing := "Ctrl-C detaches"
	if n := len(v.running); n > 0 {
		doing = v.target(v.running[n-1])
	}
	glyphs := []rune(spinner)
	v.frames++
	v.out.Statusf("%6s  %s %s  %s", render.Duration(now.Sub(cmp.Or(v.start, now))),
		render.Busy(string(glyphs[v.frames%len(glyphs)])), render.State(v.job.State), render.Faint(doing))
}

// finish prints the answer, unless the progress has just shown all of it.
func (v *view) finish(job api.Job) {
	if !v.json && job.Result != nil && strings.TrimSpace(job.Result.Text) != strings.TrimSpace(v.lastText) {
		v.start = cmp.Or(v.start, job.CreatedAt)
		v.line(job.UpdatedAt, render.Bold("result"), render.Block(job.Result.Text))
	}
}
