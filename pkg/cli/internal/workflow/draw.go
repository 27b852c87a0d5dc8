package workflow

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
)

// drawing returns a run's graph. Steps that start together share a bracket, and a step's rounds and items hang
// below it. A step with more than maxItems shows only as many, and first those that have not succeeded.
func drawing(out *render.Output, run api.Workflow, maxItems int) *render.Table {
	d := drawer{run: run, table: out.Table(), maxItems: maxItems}
	groups := sideBySide(run.Steps)
	for g, group := range groups {
		branch, below := stem(g, len(groups))
		for n, i := range group {
			switch twig, rest := stem(n, len(group)); {
			case len(group) == 1:
				d.step(i, branch, below)
			case n == 0:
				d.step(i, strings.TrimSpace(branch)+"─┬─ ", below+rest)
			default:
				d.step(i, below+twig, below+rest)
			}
		}
	}
	return d.table
}

// stem returns what is drawn before one of n things, and before the lines below it.
func stem(i, n int) (branch, below string) {
	if i == n-1 {
		return "└─ ", "   "
	}
	return "├─ ", "│  "
}

func needsOf(steps []api.WorkflowStep, i int) []string {
	switch {
	case steps[i].Flow != nil:
		return steps[i].Flow.Needs
	case i == 0:
		return nil
	}
	return []string{steps[i-1].ID}
}

// sideBySide groups the neighbours that wait for the same steps.
func sideBySide(steps []api.WorkflowStep) (groups [][]int) {
	for i := range steps {
		if i == 0 || !slices.Equal(needsOf(steps, i), needsOf(steps, i-1)) {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], i)
	}
	return groups
}

type drawer struct {
	run      api.Workflow
	table    *render.Table
	maxItems int
}

func (d drawer) step(i int, branch, below string) {
	step := d.run.Steps[i]
	note := cmp.Or(outcome(step.Result, step.Reason, step.Error), step.Run.String())
	if rules := rulesOf(d.run.Steps, i); len(rules) > 0 {
		note = strings.TrimSpace("(" + strings.Join(rules, "; ") + ") " + note)
	}
	d.table.Row(branch+mark(step.State)+" "+label(step), stateOf(step.State), step.Profile, step.Execution, step.JobID, note)
	var lines [][]any
	for _, earlier := range d.run.EarlierRounds {
		if earlier.ID == step.ID {
			lines = append(lines, []any{mark(earlier.State) + " round " + strconv.Itoa(earlier.Round), stateOf(earlier.State), "", "", earlier.JobID, outcome(earlier.Result, earlier.Reason, earlier.Error)})
		}
	}
	lines = append(lines, d.items(step)...)
	for n, line := range lines {
		twig, _ := stem(n, len(lines))
		line[0] = below + twig + line[0].(string)
		d.table.Row(line...)
	}
}

func (d drawer) items(step api.WorkflowStep) (lines [][]any) {
	items := slices.DeleteFunc(slices.Clone(d.run.Items), func(item api.WorkflowItem) bool { return item.Step != step.ID || item.Round != step.Round })
	all := len(items)
	if all > d.maxItems {
		items = slices.DeleteFunc(items, func(item api.WorkflowItem) bool { return api.JobState(item.State) == api.JobSucceeded })
	}
	for _, item := range items[:min(len(items), d.maxItems)] {
		name := fmt.Sprintf("%s %d %s", mark(item.State), item.Number, render.Summary(item.Item, summaryWidth/2))
		lines = append(lines, []any{name, stateOf(item.State), "", "", item.JobID, outcome(item.Result, item.Reason, item.Error)})
	}
	if all > d.maxItems {
		lines = append(lines, []any{fmt.Sprintf("%d of %d", all-len(items), all), render.State(api.JobSucceeded)})
	}
	return lines
}

func label(step api.WorkflowStep) string {
	if step.Round > 1 {
		return fmt.Sprintf("%s, round %d", step.ID, step.Round)
	}
	return step.ID
}

func outcome(result *api.Result, reason string, failure *api.Error) string {
	switch {
	case result != nil && reason != "":
		return render.Summary(render.Summary(result.Text, summaryWidth/2)+": "+reason, summaryWidth)
	case result != nil:
		return render.Summary(result.Text, summaryWidth)
	case failure != nil:
		return render.Summary(failure.Message, summaryWidth)
	}
	return ""
}

// rulesOf words what the lines cannot show of a step's place in the graph.
func rulesOf(steps []api.WorkflowStep, i int) (rules []string) {
	flow := steps[i].Flow
	if flow == nil {
		return nil
	}
	add := func(applies bool, format string, args ...any) {
		if applies {
			rules = append(rules, fmt.Sprintf(format, args...))
		}
	}
	add(i > 0 && len(flow.Needs) == 0, "at once")
	add(len(flow.Needs) > 0 && !slices.Equal(flow.Needs, []string{steps[max(i-1, 0)].ID}), "after %s", strings.Join(flow.Needs, ", "))
	for _, name := range slices.Sorted(maps.Keys(flow.When)) {
		add(true, "when %s = %q", name, flow.When[name])
	}
	add(flow.EachOf != "", "each of %s", flow.EachOf)
	add(flow.Fork != "", "fork: %s", flow.Fork)
	add(flow.Pick != "", "picks from %s", flow.Pick)
	if loop := flow.Repeat; loop != nil {
		add(true, "back to %s until %s, at most %s", loop.From, loop.Until, render.Count(loop.Max, "round", "rounds"))
	}
	add(flow.Optional, "optional")
	return rules
}

func stateOf(state api.StepState) render.Styled {
	if state == api.StepAwaitingApproval {
		return render.Warn(string(state))
	}
	return render.State(state)
}

func mark(state api.StepState) string {
	switch job := api.JobState(state); {
	case job == api.JobSucceeded:
		return "✓"
	case job.Ended():
		return "✗"
	case job.Live():
		return "●"
	case job == api.JobPaused || state == api.StepAwaitingApproval:
		return "‖"
	case state == api.StepSkipped:
		return "–"
	default:
		return "○"
	}
}
