package template

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow/graph"
	"github.com/firefly-bridge/firefly/pkg/internal/document"
)

var flowKeys = []string{"needs", "when", "choices", "each", "fork", "pick", "repeat", "optional"}

// flow checks the keys that place a step in the graph, and puts it there. It returns nil if the step has none of them.
func (b *builder) flow(at document.Path, s api.TemplateStep, written step) (*api.StepFlow, error) {
	if !slices.ContainsFunc(flowKeys, func(key string) bool { return b.doc.Has(at.Key(key)) }) {
		b.graph = b.graph.Add(s.ID, nil)
		return nil, nil
	}
	flow := &api.StepFlow{
		Needs: names(written.Needs), When: written.When, Choices: names(written.Choices), Each: written.Each.items, EachOf: Name(written.Each.of),
		Fork: api.Fork(keyword(written.Fork)), Pick: Name(written.Pick), Optional: written.Optional,
	}
	if written.Needs == nil {
		if flow.Needs = []string{}; len(b.graph) > 0 {
			flow.Needs = []string{b.graph[len(b.graph)-1].ID}
		}
	}
	for _, need := range flow.Needs {
		if b.graph.Index(need) < 0 {
			return nil, b.doc.ErrorAt(at.Key("needs"), need, "%.80q names no earlier step; a step can wait only for those above it", need)
		}
	}
	if b.doc.Has(at.Key("repeat")) {
		flow.Repeat = &api.Repeat{From: Name(written.Repeat.From), Until: Name(written.Repeat.Until), Max: written.Repeat.Max}
	}
	if err := cmp.Or(b.checkChoices(at.Key("choices"), flow.Choices), b.checkRepeat(at.Key("repeat"), s.ID, flow)); err != nil {
		return nil, err
	}
	b.graph = b.graph.Add(s.ID, flow)
	return flow, cmp.Or(b.checkLoop(at.Key("repeat")), b.checkWhen(at.Key("when"), flow), b.checkEach(at.Key("each"), flow), b.checkForks(at, s, flow))
}

func names(written []string) []string {
	cleaned := slices.Clone(written)
	for i, name := range cleaned {
		cleaned[i] = Name(name)
	}
	return cleaned
}

// Choice returns the choice that a word stands for, in any letter case.
func Choice(choices []string, word string) (choice string, found bool) {
	i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, Name(word)) })
	if i < 0 {
		return "", false
	}
	return choices[i], true
}

func (b *builder) checkChoices(key document.Path, choices []string) error {
	if choices != nil && (len(choices) == 0 || len(choices) > maxTries) {
		return b.doc.Errorf(key, "give from 1 to %d choices, or leave this out", maxTries)
	}
	for i, choice := range choices {
		if _, twice := Choice(choices[:i], choice); twice {
			return b.doc.Errorf(key, "%.80q is there twice; keep one", choice)
		}
		if choice == "" || strings.ContainsAny(choice, "\r\n") {
			return b.doc.Errorf(key, "each choice must be a word, or a few on one line")
		}
	}
	return nil
}

func (b *builder) checkRepeat(key document.Path, id string, flow *api.StepFlow) error {
	loop := flow.Repeat
	if loop == nil {
		return nil
	}
	from := b.graph.Index(loop.From)
	until, known := Choice(flow.Choices, loop.Until)
	switch loop.Until = cmp.Or(until, loop.Until); {
	case from < 0 && loop.From != id:
		return b.doc.Errorf(key.Key("from"), "%.80q names neither this step nor an earlier one", loop.From)
	case flow.Choices == nil:
		return b.doc.Errorf(key, "a loop ends on one of its step's choices; add them as choices")
	case !known:
		return b.doc.Errorf(key.Key("until"), "%.80q is not among the step's choices, which are %s", loop.Until, strings.Join(flow.Choices, ", "))
	case loop.Max < 1 || loop.Max > maxTries:
		return b.doc.Errorf(key.Key("max"), "give the most rounds that may run, from 1 to %d", maxTries)
	case flow.Each != nil || flow.EachOf != "":
		return b.doc.Errorf(key, "a step with each has many answers, so it cannot end a loop; add a step that decides")
	}
	for i := from; from >= 0 && i < len(b.graph); i++ {
		if end := b.graph[i].LoopEnd; end != graph.NoLoop {
			return b.doc.Errorf(key.Key("from"), "%s repeats %s already, and loops do not nest; start this loop after %[1]s", b.graph[end].ID, b.graph[i].ID)
		}
	}
	return nil
}

// checkLoop keeps a round from beginning while a step of the round before is at work.
func (b *builder) checkLoop(key document.Path) error {
	this := len(b.graph) - 1
	for i, other := range b.graph[:this] {
		if other.LoopEnd == this && !b.graph.Precedes(i, this) {
			return b.doc.Errorf(key, "%s lies in this loop, but this step does not wait for it; add it to needs, or move it out of the loop", other.ID)
		}
	}
	return nil
}

// source checks an "input.KEY" or a "steps.ID", and returns the step's flow, which is empty for an input.
func (b *builder) source(key document.Path, name string) (api.StepFlow, error) {
	named := placeholder(name, name)
	if named.kind != input && named.kind != stepResult || !stepID.MatchString(named.name) {
		return api.StepFlow{}, b.doc.ErrorAt(key, name, `%.80q names nothing; write "steps.ID" or "input.KEY", without braces`, name)
	}
	if err := b.use(key, named); err != nil || named.kind == input {
		return api.StepFlow{}, err
	}
	return *cmp.Or(b.template.Steps[b.graph.Index(named.name)].Flow, &api.StepFlow{}), nil
}

func (b *builder) checkWhen(key document.Path, flow *api.StepFlow) error {
	for _, name := range slices.Sorted(maps.Keys(flow.When)) {
		other, err := b.source(key, name)
		choice, known := Choice(other.Choices, flow.When[name])
		switch {
		case err != nil:
			return err
		case other.Each != nil || other.EachOf != "":
			return b.doc.ErrorAt(key, name, "%s has an answer for each item; add a step that sums them up, and compare with that", name)
		case known:
			flow.When[name] = choice
		case other.Choices != nil && flow.When[name] != "": // a skipped step's answer is empty
			return b.doc.ErrorAt(key, name, "%s never answers %.80q; its choices are %s", name, flow.When[name], strings.Join(other.Choices, ", "))
		}
	}
	return nil
}

func (b *builder) checkEach(key document.Path, flow *api.StepFlow) error {
	switch {
	case flow.EachOf != "":
		_, err := b.source(key, flow.EachOf)
		return err
	case len(flow.Each) == 0 && b.doc.Has(key):
		return b.doc.Errorf(key, "the list is empty; add an item, or leave this out")
	case len(flow.Each) > b.rules.MaxItems:
		return b.doc.Errorf(key, "the limit is %d items; remove some, or raise limits.workflow_items", b.rules.MaxItems)
	}
	for i, item := range flow.Each {
		if flow.Each[i] = strings.TrimSpace(item); flow.Each[i] == "" {
			return b.doc.Errorf(key, "item %d is blank; remove it", i+1)
		}
	}
	return nil
}

func (b *builder) checkForks(at document.Path, s api.TemplateStep, flow *api.StepFlow) error {
	switch {
	case b.doc.Has(at.Key("fork")) && !slices.Contains([]api.Fork{api.ForkMerge, api.ForkDiscard, api.ForkPick}, flow.Fork):
		return b.doc.Errorf(at.Key("fork"), `%.80q is not a choice; write "merge", "discard" or "pick"`, flow.Fork)
	case flow.Fork != "" && !jobs.KindOf(s.Execution).RunsOnNode:
		return b.doc.Errorf(at.Key("fork"), "only an agent or a command works in a fork; leave this out")
	case !b.doc.Has(at.Key("pick")):
		return nil
	case flow.Fork != "" || flow.Choices != nil || flow.Each != nil || flow.EachOf != "":
		return b.doc.Errorf(at.Key("pick"), "a judge runs once and chooses among the forks, so it takes no each, fork or choices")
	}
	judged, err := b.source(at.Key("pick"), "steps."+flow.Pick)
	switch {
	case err != nil:
		return err
	case judged.Fork != api.ForkPick:
		return b.doc.Errorf(at.Key("pick"), `%s leaves no forks to judge; give it fork = "pick"`, flow.Pick)
	case b.judgeOf(flow.Pick) >= 0:
		return b.doc.Errorf(at.Key("pick"), "an earlier step judges %s already; keep one judge", flow.Pick)
	}
	return nil
}

func (b *builder) judgeOf(id string) int {
	return slices.IndexFunc(b.template.Steps, func(s api.TemplateStep) bool { return s.Flow != nil && s.Flow.Pick == id })
}
