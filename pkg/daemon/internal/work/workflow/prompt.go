package workflow

import (
	"context"
	"fmt"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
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

// HasDiff reports whether the changes in a workspace can be known.
func HasDiff(place nodeproto.Workspace) bool {
	return place.Kind != nodeproto.Directory || place.Checkout != ""
}

// wording is the current step's prompt as written, and what is known to fill it.
type wording struct {
	prompt string
	values template.Values
}

func (r Run) wording(ctx context.Context, tx *store.Tx) (wording, error) {
	saved, err := r.snapshot(ctx, tx)
	if err != nil {
		return wording{}, err
	}
	results, err := r.results(ctx, tx)
	return wording{saved.Prompts[r.Current], template.Values{Inputs: saved.Inputs, Results: results}}, err
}

// draftPrompt returns the prompt that the current step's job is admitted with.
// It stays unfinished if it needs the diff, which no transaction can wait for,
// or if it is too long, which must fail this step and not the one before.
func (r *Runner) draftPrompt(ctx context.Context, tx *store.Tx, run Run) (prompt string, finished bool, err error) {
	w, err := run.wording(ctx, tx)
	if err != nil || template.UsesDiff(w.prompt) {
		return w.prompt, false, err
	}
	if prompt, fits := template.Render(w.prompt, w.values, int(r.Limits().RequestBody)); fits {
		return prompt, true, nil
	}
	return w.prompt, false, nil
}

// FinishPrompt fills in the prompt of a live job, if it is a step that was
// admitted without. It must precede each attempt, and does its work only once.
func (r *Runner) FinishPrompt(ctx context.Context, job jobs.Job) (jobs.Job, error) {
	if job.Workflow == "" {
		return job, nil
	}
	var run Run
	var w wording
	unfinished := func(ctx context.Context, tx *store.Tx) (_ bool, err error) {
		if job, err = jobs.Held(ctx, tx, job.Claim()); err != nil {
			return false, err
		}
		run, err = Get(ctx, tx, job.Workflow)
		return err == nil && run.step().JobID == job.ID && run.step().Unfinished, err
	}
	err := r.Store.Read(ctx, func(ctx context.Context, tx *store.Tx) error {
		needed, err := unfinished(ctx, tx)
		if needed {
			w, err = run.wording(ctx, tx)
		}
		return err
	})
	if err != nil || w.prompt == "" {
		return job, err
	}
	prompt, err := r.render(ctx, run, w)
	if err != nil {
		return job, err
	}
	return store.Change(ctx, r.Store, func(ctx context.Context, tx *store.Tx) (jobs.Job, error) {
		if needed, err := unfinished(ctx, tx); !needed {
			return job, err
		}
		run.step().Unfinished = false
		if err := put(ctx, tx, run); err != nil {
			return job, err
		}
		return jobs.SetPrompt(ctx, tx, job, prompt)
	})
}

func (r *Runner) render(ctx context.Context, run Run, w wording) (_ string, err error) {
	if template.UsesDiff(w.prompt) {
		if w.values.Diff, err = r.diffText(ctx, run); err != nil {
			return "", err
		}
	}
	limit := r.Limits().RequestBody
	prompt, fits := template.Render(w.prompt, w.values, int(limit))
	if !fits {
		return "", api.Errorf(api.CodeLimitExceeded,
			"the prompt of the step %s comes to more than %v; raise limits.request_body, then retry the workflow", run.step().ID, limit)
	}
	return prompt, nil
}

func (r *Runner) diffText(ctx context.Context, run Run) (string, error) {
	if !HasDiff(run.Place) {
		return notTracked, nil
	}
	diff, err := r.Diff(ctx, run.Node, nodeproto.DiffRequest{Workspace: run.Place, MaxBytes: maxDiffBytes})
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
