package workflow

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow/template"
)

// answer is what a row has answered. A row that was skipped or has failed has none, which reads as empty.
type answer struct {
	text, reason string
	exists       bool
}

func (a answer) withReason() string {
	if a.reason == "" {
		return a.text
	}
	return a.text + "\n\n" + a.reason
}

// readChoice takes a model's JSON, or else a text with the choice on its first line, as a command or a person gives it.
func readChoice(text string) (word, reason string) {
	var given struct{ Choice, Reason string }
	if json.Unmarshal([]byte(text), &given) == nil && given.Choice != "" {
		return given.Choice, given.Reason
	}
	word, reason, _ = strings.Cut(strings.TrimSpace(text), "\n")
	return word, strings.TrimSpace(reason)
}

// choicesOf returns what a row's job must choose among, if anything.
func (r Run) choicesOf(row Row) []string {
	if row.Part < 0 {
		return nil
	}
	if candidates := r.rounds[row.Step][row.Round-1].Candidates; candidates != nil {
		return candidates
	}
	return r.Steps[row.Step].flow().Choices
}

// accept gives a row its answer, unless that is none of its choices.
func (r Run) accept(row *Row, result jobs.Text, text string) *api.Error {
	if choices := r.choicesOf(*row); choices != nil {
		word, _ := readChoice(text)
		choice, found := template.Choice(choices, word)
		if !found {
			return api.Errorf(api.CodeInvalidModelOutput, "the answer %.80q is none of the step's choices, which are %s", strings.TrimSpace(word), strings.Join(choices, ", "))
		}
		row.Choice = choice
	}
	row.Result = result
	r.succeed(row)
	return nil
}

// succeed ends a row that has its answer. The end of a loop then calls for another round, if that is allowed.
func (r Run) succeed(row *Row) {
	row.State, row.Error, row.Pause, row.Again = succeeded, nil, nil, false
	step := r.Steps[row.Step]
	loop := step.flow().Repeat
	if row.Part != whole || loop == nil || row.Choice == loop.Until {
		return
	}
	if row.Again = row.Round < loop.Max; !row.Again {
		row.fail(api.Errorf(api.CodeRoundsExhausted, "%s still answers %q in round %d, and not %q; read its reason, or retry the workflow for one more round",
			step.ID, row.Choice, row.Round, loop.Until))
	}
}

func loadText(ctx context.Context, tx *store.Tx, text jobs.Text) (string, error) {
	if !text.Cut {
		return text.Preview, nil
	}
	result, err := payloads.Load[api.Result](ctx, tx, text.Hash)
	return result.Text, err
}

func (r Run) answerOf(ctx context.Context, tx *store.Tx, row Row) (answer, error) {
	switch {
	case r.Pruned:
		return answer{}, nil
	case row.Part == whole && row.Divided && r.Steps[row.Step].HasList && r.isOver(row) && !row.Revised:
		return r.joinAnswers(ctx, tx, row)
	case row.Result.Hash == "":
		return answer{}, nil
	}
	text, err := loadText(ctx, tx, row.Result)
	given := answer{text: text, exists: true}
	if row.Choice != "" {
		_, given.reason = readChoice(text)
		given.text = row.Choice
	}
	if err != nil || row.Picked == 0 {
		return given, err
	}
	judge, err := r.part(ctx, tx, row, 1)
	if err != nil {
		return given, err
	}
	verdict, err := r.answerOf(ctx, tx, judge)
	given.reason = fmt.Sprintf("Attempt %d is kept. %s", row.Picked, cmp.Or(verdict.reason, "No other passed."))
	return given, err
}

// joinAnswers labels each item's answer with the item.
func (r Run) joinAnswers(ctx context.Context, tx *store.Tx, of Row) (answer, error) {
	items, err := r.items(ctx, tx, of)
	sections := make([]string, len(items))
	for i, item := range items {
		given, err := r.answerOf(ctx, tx, item)
		if err != nil {
			return answer{}, err
		}
		if !given.exists {
			given.text = fmt.Sprintf("(This item has no answer: its state is %s.)", item.State)
		}
		sections[i] = "## " + item.Item + "\n\n" + given.withReason()
	}
	return answer{text: strings.Join(sections, "\n\n"), exists: true}, err
}

// valueOf returns the text of an "input.KEY" or a "steps.ID".
func (r Run) valueOf(ctx context.Context, tx *store.Tx, name string) (string, error) {
	if id, isStep := strings.CutPrefix(name, "steps."); isStep {
		given, err := r.answerOf(ctx, tx, r.latest(r.graph.Index(id)))
		return given.text, err
	}
	saved, err := r.snapshot(ctx, tx)
	return saved.Inputs[strings.TrimPrefix(name, "input.")], err
}

// holds reports whether a step's conditions do.
func (r Run) holds(ctx context.Context, tx *store.Tx, step Step) (bool, error) {
	for name, wanted := range step.flow().When {
		if value, err := r.valueOf(ctx, tx, name); err != nil || template.Name(value) != wanted {
			return false, err
		}
	}
	return true, nil
}
