package workflow

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow/template"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// maxDiffBytes is about 60,000 tokens, which leaves room in any model's context.
const maxDiffBytes = 256 << 10

// What {{run.diff}} stands for where there is no patch.
const (
	noChanges  = "(No file has changed.)"
	notTracked = "(There is no diff, since the workspace is not in a git checkout.)"
)

// judgeRule comes between a judge's own prompt and the attempts.
const judgeRule = "Choose the best of the attempts below, and give its number as your choice. Only that attempt's change is kept."

// HasDiff reports whether the changes in a workspace can be known.
func HasDiff(place nodeproto.Workspace) bool {
	return place.Kind != nodeproto.Directory || place.Checkout != ""
}

// wording is a step's prompt as written, and what is known to fill it.
type wording struct {
	prompt string
	values template.Values
	// attempts are what a judge is shown.
	attempts []attempt
}

type attempt struct {
	number, answer, node string
	place                nodeproto.Workspace
}

func (r Run) wording(ctx context.Context, tx *store.Tx, row Row) (wording, error) {
	saved, err := r.snapshot(ctx, tx)
	if err != nil {
		return wording{}, err
	}
	w := wording{prompt: saved.Prompts[row.Step], values: template.Values{Inputs: saved.Inputs, Item: row.Item, Results: map[string]string{}, Last: map[string]string{}}}
	results, last := template.Answers(w.prompt)
	for _, id := range results {
		if w.values.Results[id], err = r.valueOf(ctx, tx, "steps."+id); err != nil {
			return w, err
		}
	}
	for i := 0; i < len(last) && row.Round > 1; i++ {
		given, err := r.answerOf(ctx, tx, r.rounds[r.graph.Index(last[i])][row.Round-2])
		if w.values.Last[last[i]] = given.withReason(); err != nil {
			return w, err
		}
	}
	for _, number := range r.rounds[row.Step][row.Round-1].Candidates {
		candidate, err := r.attempt(ctx, tx, r.Steps[row.Step], number)
		if w.attempts = append(w.attempts, candidate); err != nil {
			return w, err
		}
	}
	return w, nil
}

func (r Run) attempt(ctx context.Context, tx *store.Tx, judge Step, number string) (attempt, error) {
	part, _ := strconv.Atoi(number) // each candidate is a number
	item, err := r.part(ctx, tx, r.judged(judge), part)
	if err != nil {
		return attempt{}, err
	}
	given, answerErr := r.answerOf(ctx, tx, item)
	job, err := jobs.Get(ctx, tx, item.JobID)
	return attempt{number, given.withReason(), job.Node, job.Place}, cmp.Or(answerErr, err)
}

// draftPrompt returns the prompt that a job is admitted with.
// It stays unfinished if it needs a diff, which no transaction can wait for,
// or if it is too long, which must fail this step and not the one before.
func (r *Runner) draftPrompt(step Step, w wording) (prompt string, finished bool) {
	if step.flow().Pick == "" && !template.UsesDiff(w.prompt) {
		if prompt, fits := template.Render(w.prompt, w.values, int(r.Limits().RequestBody)); fits {
			return prompt, true
		}
	}
	return w.prompt, false
}

// FinishPrompt fills in the prompt of a live job, if it is a step that was
// admitted without. It must precede each attempt, and does its work only once.
func (r *Runner) FinishPrompt(ctx context.Context, job jobs.Job) (jobs.Job, error) {
	if job.Workflow == "" {
		return job, nil
	}
	var (
		run    Run
		row    Row
		w      wording
		needed bool
	)
	look := func(ctx context.Context, tx *store.Tx) (err error) {
		if job, err = jobs.Held(ctx, tx, job.Claim()); err != nil {
			return err
		}
		if row, err = decodeRow(db.New(tx).GetRowOfJob(ctx, job.ID)); err == nil && row.Unfinished {
			run, err = Get(ctx, tx, job.Workflow)
		}
		needed = err == nil && row.Unfinished
		return err
	}
	err := r.Store.Read(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		if err = look(ctx, tx); needed {
			w, err = run.wording(ctx, tx, row)
		}
		return err
	})
	if err != nil || !needed {
		return job, err
	}
	prompt, err := r.render(ctx, run, row, w)
	if err != nil {
		return job, err
	}
	return store.Change(ctx, r.Store, func(ctx context.Context, tx *store.Tx) (jobs.Job, error) {
		if err := look(ctx, tx); err != nil || !needed {
			return job, err
		}
		row.Unfinished = false
		if err := run.putRow(ctx, tx, row); err != nil {
			return job, err
		}
		return jobs.SetPrompt(ctx, tx, job, prompt)
	})
}

func (r *Runner) render(ctx context.Context, run Run, row Row, w wording) (_ string, err error) {
	if template.UsesDiff(w.prompt) {
		if w.values.Diff, err = r.diffText(ctx, run.Node, run.Place, maxDiffBytes); err != nil {
			return "", err
		}
	}
	limit := r.Limits().RequestBody
	prompt, fits := template.Render(w.prompt, w.values, int(limit))
	if len(w.attempts) > 0 {
		prompt = strings.TrimSpace(prompt + "\n\n" + judgeRule)
	}
	for _, candidate := range w.attempts {
		diff, err := r.diffText(ctx, candidate.node, candidate.place, maxDiffBytes/len(w.attempts))
		if err != nil {
			return "", err
		}
		prompt += fmt.Sprintf("\n\n# Attempt %s\n\nIts author's answer:\n%s\n\nIts change:\n%s", candidate.number, candidate.answer, diff)
	}
	if !fits || len(prompt) > int(limit) {
		return "", api.Errorf(api.CodeLimitExceeded,
			"the prompt of the step %s comes to more than %v; raise limits.request_body, then retry the workflow", run.Steps[row.Step].ID, limit)
	}
	return prompt, nil
}

func (r *Runner) diffText(ctx context.Context, node string, place nodeproto.Workspace, maxBytes int) (string, error) {
	if !HasDiff(place) {
		return notTracked, nil
	}
	diff, err := r.Diff(ctx, node, nodeproto.DiffRequest{Workspace: place, MaxBytes: maxBytes})
	switch {
	case err != nil:
		return "", err
	case diff.Truncated:
		return fmt.Sprintf("%s\n(The diff is cut short here. In all, %d files have changed.)", diff.Patch, len(diff.Files)), nil
	case diff.Patch == "":
		return noChanges, nil
	}
	return diff.Patch, nil
}
