package workflow_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store/storetest"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow/template"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/testing/assert"
)

// bench is one run on a real database, whose jobs the test itself starts and ends.
type bench struct {
	*testing.T
	*workflow.Runner
	id     string
	limits config.Limits
	diffs  int
}

func step(id, prompt string) api.TemplateStep { return api.TemplateStep{ID: id, Prompt: prompt} }

func begin(t *testing.T, steps ...api.TemplateStep) *bench {
	t.Helper()
	for i := range steps {
		steps[i].Execution = api.ExecutionAgent
	}
	return beginTemplate(t, api.Template{Steps: steps})
}

func beginSource(t *testing.T, source string) *bench {
	t.Helper()
	parsed, err := template.ParseFile("flow", source, template.Rules{MaxSteps: 32, MaxItems: 10})
	assert.NoError(t, err)
	return beginTemplate(t, parsed)
}

func beginTemplate(t *testing.T, from api.Template) *bench {
	t.Helper()
	draft := workflow.Draft(from, "", "owner")
	draft.Place = nodeproto.Workspace{ID: draft.ID, Kind: nodeproto.Worktree, Dir: "/work/" + draft.ID}
	b := &bench{T: t, id: draft.ID, limits: config.Default().Limits}
	db, limits := storetest.Open(t), func() config.Limits { return b.limits }
	log := events.NewLog(db, limits)
	b.Runner = &workflow.Runner{Config: workflow.Config{
		Store: db, Queue: jobs.NewQueue(log, gates.New(log), limits), Events: log, Limits: limits,
		Diff: func(context.Context, string, nodeproto.DiffRequest) (api.Diff, error) {
			b.diffs++
			return api.Diff{Patch: "+{{steps.a}}"}, nil
		},
	}}
	b.Queue.SetHooks(b.OnTransition)
	storetest.Write(t, db, func(ctx context.Context, tx *store.Tx) error {
		_, err := b.Start(ctx, tx, draft, from, map[string]string{"task": "T"})
		return err
	})
	return b
}

func (b *bench) view() api.Workflow {
	return storetest.Get(b.T, b.Store, func(ctx context.Context, tx *store.Tx) (api.Workflow, error) {
		run, err := workflow.Get(ctx, tx, b.id)
		if err != nil {
			return api.Workflow{}, err
		}
		return workflow.View(ctx, tx, run)
	})
}

// want checks the state of the run, with its pause, and then of each step.
func (b *bench) want(want string) {
	b.Helper()
	view := b.view()
	got := string(view.State)
	if view.Pause != nil {
		got += fmt.Sprintf("(%s)", view.Pause.Reason)
	}
	var steps []string
	for _, step := range view.Steps {
		steps = append(steps, string(step.State))
	}
	if got += ": " + strings.Join(steps, " "); got != want {
		b.Fatalf("got %q, want %q", got, want)
	}
}

func (b *bench) try(control func(context.Context, *store.Tx, workflow.Run, string) (workflow.Run, error)) error {
	return b.Store.Write(b.Context(), func(ctx context.Context, tx *store.Tx) error {
		run, err := workflow.Get(ctx, tx, b.id)
		if err == nil {
			_, err = control(ctx, tx, run, "owner")
		}
		return err
	})
}

func (b *bench) do(control func(context.Context, *store.Tx, workflow.Run, string) (workflow.Run, error)) {
	b.Helper()
	if err := b.try(control); err != nil {
		b.Fatal(err)
	}
}

type jobChange = func(context.Context, *store.Tx, jobs.Job, string) (jobs.Job, error)

func (b *bench) tryJob(step int, change jobChange) (jobs.Job, error) {
	id := b.view().Steps[step].JobID
	return store.Change(b.Context(), b.Store, func(ctx context.Context, tx *store.Tx) (jobs.Job, error) {
		job, err := jobs.Get(ctx, tx, id)
		if err != nil {
			return job, err
		}
		return change(ctx, tx, job, "owner")
	})
}

// job applies changes to a step's job, a commit for each.
func (b *bench) job(step int, changes ...jobChange) (job jobs.Job) {
	b.Helper()
	for _, change := range changes {
		var err error
		if job, err = b.tryJob(step, change); err != nil {
			b.Fatal(err)
		}
	}
	return job
}

func (b *bench) finish(outcome jobs.Outcome) jobChange {
	return func(ctx context.Context, tx *store.Tx, job jobs.Job, _ string) (jobs.Job, error) {
		return b.Queue.Finish(ctx, tx, job.Claim(), outcome)
	}
}

func (b *bench) answer(text string) jobChange {
	return b.finish(jobs.Outcome{Result: inference.Result{Text: text}})
}

func (b *bench) followUp(ctx context.Context, tx *store.Tx, job jobs.Job, actor string) (jobs.Job, error) {
	return b.Queue.Send(ctx, tx, job, actor, "more")
}

func TestSuccessAndNextJobAreOneCommit(t *testing.T) {
	b := begin(t, step("a", "{{input.task}}"), step("b", "{{steps.a}}"))
	b.job(0, b.Queue.Start)
	full := errors.New("the disk is full")
	b.Queue.SetHooks(b.OnTransition, func(_ context.Context, _ *store.Tx, t jobs.Transition) error {
		if t.Trigger == jobs.Submit {
			return full
		}
		return nil
	})
	if _, err := b.tryJob(0, b.answer("A")); !errors.Is(err, full) {
		t.Fatal(err)
	}
	b.want("running: running pending")

	full = nil
	b.job(0, b.answer("A"))
	b.want("running: succeeded queued")
}

func TestStepAdvancesOnceOnASnapshotOfItsResult(t *testing.T) {
	b := begin(t, step("a", "x"), step("b", "x"), step("c", "{{steps.a}}/{{steps.b}}/{{input.task}}"))
	b.job(0, b.Queue.Start, b.answer("A"), b.Queue.Retry, b.Queue.Start, b.answer("A again"))
	b.want("running: succeeded queued pending")

	b.job(1, b.Queue.Start, b.followUp, b.answer("draft"))
	b.want("running: succeeded queued pending")
	b.job(1, b.Queue.Start, b.answer("B"))

	if last := b.job(2, b.Queue.Start, b.answer("C"), b.followUp); last.Prompt.Preview != "A/B/T" {
		t.Errorf("the last prompt is %q", last.Prompt.Preview)
	}
	b.want("succeeded: succeeded succeeded succeeded")
	if result := b.view().Result; result.Text != "C" {
		t.Errorf("the result is %q", result.Text)
	}
}

func TestFailedStepWaitsForARetry(t *testing.T) {
	b := begin(t, step("a", "x"), step("b", "x"))
	b.job(0, b.Queue.Start, b.finish(jobs.Outcome{Err: jobs.ErrLost("a power cut")}))
	b.want("failed: interrupted pending")
	if err := b.try(b.Resume); !api.HasCode(err, api.CodeInvalidState) || b.view().Error.Code != api.CodeJobInterrupted {
		t.Errorf("resuming gives %v, and the run's error is %v", err, b.view().Error)
	}
	b.do(b.Retry)
	b.want("running: queued pending")
	b.job(0, b.Queue.Start, b.answer("A"))
	b.want("running: succeeded queued")
}

func TestPauseBlocksAdvancementAndIsNoApproval(t *testing.T) {
	b := begin(t, step("a", "x"), api.TemplateStep{ID: "b", Prompt: "x", Approve: true})
	b.do(b.Pause)
	b.job(0, b.Queue.Start, b.answer("A"))
	b.want("paused(operator): succeeded pending")
	b.do(b.Resume)
	b.want("paused(approval): succeeded awaiting_approval")
	b.do(b.Pause)
	b.do(b.Resume)
	b.want("paused(approval): succeeded awaiting_approval")
	b.do(b.Resume)
	b.want("running: succeeded queued")

	b.job(1, b.Queue.Pause)
	b.want("paused(operator): succeeded paused")
	b.do(b.Resume)
	b.want("running: succeeded queued")
}

func TestCanceledRunNeverGoesOn(t *testing.T) {
	b := begin(t, step("a", "x"), step("b", "x"))
	b.job(0, b.Queue.Start)
	b.do(b.Cancel)
	b.want("canceled: cancel_requested pending")
	clean := func(ctx context.Context, tx *store.Tx, run workflow.Run, _ string) (workflow.Run, error) {
		return run, workflow.RequireEnded(ctx, tx, run, "clean")
	}
	if err := b.try(clean); !api.HasCode(err, api.CodeInvalidState) {
		t.Errorf("cleaning under a live job gives %v", err)
	}
	b.job(0, b.answer("finished anyway"))
	b.want("canceled: succeeded pending")
	b.do(clean)
}

func TestDiffIsReadOnceWhenItsStepStarts(t *testing.T) {
	b := begin(t, step("a", "x"), step("b", "{{steps.a}} {{run.diff}}"))
	b.job(0, b.Queue.Start, b.answer("{{run.diff}}"))
	started := b.job(1, b.Queue.Start)
	for range 2 {
		job, err := b.FinishPrompt(t.Context(), started)
		if err != nil || job.Prompt.Preview != "{{run.diff}} +{{steps.a}}" || b.diffs != 1 {
			t.Errorf("after %d diffs the prompt is %q: %v", b.diffs, job.Prompt.Preview, err)
		}
	}
}

func TestOverlongPromptFailsItsOwnStep(t *testing.T) {
	b := begin(t, step("a", "x"), step("b", "{{steps.a}}{{steps.a}}"))
	b.limits.RequestBody = 7
	b.job(0, b.Queue.Start, b.answer("four"))
	b.want("running: succeeded queued")
	started := b.job(1, b.Queue.Start)
	if _, err := b.FinishPrompt(t.Context(), started); err == nil || !strings.Contains(err.Error(), "limits.request_body") {
		t.Errorf("got %v", err)
	}
	b.limits.RequestBody = 8
	if job, err := b.FinishPrompt(t.Context(), started); job.Prompt.Preview != "fourfour" {
		t.Errorf("got %q, %v", job.Prompt.Preview, err)
	}
}

func TestAStepThatFinishesDespiteAStopHoldsTheRun(t *testing.T) {
	for _, verb := range []string{"pause", "cancel"} {
		b := begin(t, step("a", "{{input.task}}"), step("b", "next"))
		b.job(0, b.Queue.Start, map[string]jobChange{"pause": b.Queue.Pause, "cancel": b.Queue.Cancel}[verb], b.answer("A"))
		if view := b.view(); view.State != api.WorkflowPaused || view.Steps[1].JobID != "" {
			t.Errorf("after a %s the run is %+v", verb, view)
		}
		b.do(b.Resume)
		b.job(1, b.Queue.Start)
	}
}

func (b *bench) revise(step, text string) func(context.Context, *store.Tx, workflow.Run, string) (workflow.Run, error) {
	return func(ctx context.Context, tx *store.Tx, run workflow.Run, actor string) (workflow.Run, error) {
		return b.Revise(ctx, tx, run, actor, step, text)
	}
}

func TestFailureLetsRunningStepsFinishAndStartsNoOther(t *testing.T) {
	b := beginSource(t, `steps = [{id = "a", prompt = "x"}, {id = "b", prompt = "x", needs = []}, {id = "c", prompt = "x"}]`)
	b.job(0, b.Queue.Start, b.finish(jobs.Outcome{Err: jobs.ErrLost("a power cut")}))
	b.want("running: interrupted queued pending")
	b.job(1, b.Queue.Start, b.answer("B"))
	b.want("failed: interrupted succeeded pending")
	b.do(b.Retry)
	b.want("running: queued succeeded queued")
}

func TestAnswerThatIsNoChoiceFailsItsStep(t *testing.T) {
	b := beginSource(t, `steps = [{id = "a", run = "x", choices = ["yes", "no"]}]`)
	b.job(0, b.Queue.Start, b.answer("maybe"))
	b.want("failed: failed")
	assert.Mentions(t, b.view().Error.Message, `"maybe"`, "yes, no")
	b.do(b.Retry)
	b.job(0, b.Queue.Start, b.answer(" YES \r\nIt is so."))
	if step := b.view().Steps[0]; step.Result.Text != "yes" || step.Reason != "It is so." {
		t.Errorf("the step is %+v", step)
	}
}

func TestLoopFailsAtItsLimitAndARetryGivesOneMoreRound(t *testing.T) {
	b := beginSource(t, `steps = [{id = "a", prompt = "{{last.a}}", choices = ["ok", "again"], repeat = {from = "a", until = "ok", max = 1}}, {id = "b", prompt = "x"}]`)
	for range 2 {
		b.job(0, b.Queue.Start, b.answer(`{"choice": "again", "reason": "Too slow."}`))
		if b.want("failed: failed pending"); b.view().Error.Code != api.CodeRoundsExhausted {
			t.Errorf("the error is %v", b.view().Error)
		}
		b.do(b.Retry)
	}
	if job := b.job(0, b.Queue.Start, b.answer("ok")); job.Prompt.Preview != "again\n\nToo slow." || len(b.view().EarlierRounds) != 2 {
		t.Errorf("the third prompt is %q, after the rounds %+v", job.Prompt.Preview, b.view().EarlierRounds)
	}
	b.want("running: succeeded queued")
}

func TestRevisedChoiceTakesTheOtherBranch(t *testing.T) {
	b := beginSource(t, `steps = [
		{id = "sort", prompt = "x", choices = ["bug", "idea"]},
		{id = "fix", prompt = "x", when = {steps.sort = "bug"}, approve = true},
		{id = "note", prompt = "x", needs = ["sort"], when = {steps.sort = "idea"}},
	]`)
	b.job(0, b.Queue.Start, b.answer("bug"))
	b.want("paused(approval): succeeded awaiting_approval skipped")
	if err := b.try(b.revise("sort", "neither")); !api.HasCode(err, api.CodeInvalidRequest) {
		t.Errorf("a revision to no choice gives %v", err)
	}
	b.do(b.revise("sort", "Idea"))
	b.want("running: succeeded skipped queued")
}

func TestOneBranchIsApprovedWhileAnotherRuns(t *testing.T) {
	b := beginSource(t, `steps = [{id = "a", prompt = "x"}, {id = "b", prompt = "x", needs = [], approve = true}]`)
	b.do(b.Resume)
	b.want("running: queued awaiting_approval")
	b.do(func(ctx context.Context, tx *store.Tx, run workflow.Run, actor string) (workflow.Run, error) {
		return b.Approve(ctx, tx, run, actor, "b")
	})
	b.want("running: queued queued")
}

func TestPauseHoldsTheItemsThatWait(t *testing.T) {
	b := beginSource(t, `steps = [{id = "a", prompt = "{{each.item}}", each = [1, 2]}]`)
	for _, move := range []struct {
		control func(context.Context, *store.Tx, workflow.Run, string) (workflow.Run, error)
		want    string
	}{{b.Pause, "paused(operator): paused"}, {b.Resume, "running: queued"}, {b.Cancel, "canceled: canceled"}} {
		b.do(move.control)
		b.want(move.want)
		if view := b.view(); view.Items[1].State != view.Steps[0].State {
			t.Errorf("the items are %+v", view.Items)
		}
	}
}

func TestListPastTheLimitFailsItsStepUntilTheLimitIsRaised(t *testing.T) {
	b := beginSource(t, `steps = [{id = "a", prompt = "x"}, {id = "b", prompt = "{{each.item}}", each = "steps.a"}]`)
	b.limits.WorkflowItems = 1
	b.job(0, b.Queue.Start, b.answer("one\r\n\r\n  two \r\n"))
	b.want("failed: succeeded failed")
	assert.Mentions(t, b.view().Error.Message, "2 items", "limits.workflow_items")
	b.limits.WorkflowItems = 2
	b.do(b.Retry)
	if items := b.view().Items; len(items) != 2 || items[1].Item != "two" {
		t.Errorf("the items are %+v", items)
	}
}
