package template_test

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow/template"
)

const asTOML = `description = "Révision"

[[steps]]
id = "étude"
profile = "claude"
prompt = """
Étudie:
{{input.tâche}}"""

[[steps]]
id = "check"
execution = "inference"
approve = true
timeout = "90s"
prompt = "{{ steps.étude }} {{run.diff}}"
`

const asJSON = `{"description": "Révision", "steps": [
  {"id": "étude", "profile": "claude", "prompt": "Étudie:\n{{input.tâche}}"},
  {"id": "check", "profile": null, "execution": "inference", "approve": true, "timeout": "90s",
   "prompt": "{{ steps.étude }} {{run.diff}}"}
]}`

func parse(source string) (api.Template, error) {
	return template.Parse(api.SaveTemplate{Name: "t", File: "flow", Source: source}, template.Rules{
		MaxSteps: 3, MaxItems: 3,
		CheckProfile: func(name string) error {
			if name != "claude" {
				return errors.New("no such profile")
			}
			return nil
		},
	})
}

func TestTemplateReadsTheSameHoweverItWasSaved(t *testing.T) {
	want := api.Template{Name: "t", Description: "Révision", Inputs: []string{"tâche"}, Steps: []api.TemplateStep{
		{ID: "étude", Profile: "claude", Execution: api.ExecutionAgent, Prompt: "Étudie:\n{{input.tâche}}"},
		{ID: "check", Execution: api.ExecutionInference, Approve: true, TimeoutSeconds: 90, Prompt: "{{ steps.étude }} {{run.diff}}"},
	}}
	for _, clean := range []string{asTOML, asJSON} {
		for _, source := range []string{
			clean,
			"\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
			"\n\n  " + strings.NewReplacer(`"claude"`, `" claude " `, `"check"`, "\t\"check \"", `"inference"`, `"Inference"`).Replace(clean),
			strings.Replace(clean, `"étude"`, "\"e\u0301tude\"", 1),
		} {
			got, err := parse(source)
			if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(got, "Source")); err != nil || diff != "" {
				t.Errorf("%q: %v\n%s", source, err, diff)
			}
		}
	}
}

func TestErrorNamesFileLineAndCause(t *testing.T) {
	const first = "[[steps]]\nid = 'a'\nprompt = 'x'\n"
	const second = first + "[[steps]]\nid = 'b'\n"
	for source, want := range map[string]string{
		"":                                "flow: steps: a template needs at least one step",
		"[steps]\nid = 'a'":               "flow:1: steps: expected a list",
		first + first:                     `flow:5: steps[1].id: an earlier step is called "a" too`,
		strings.Repeat(first, 4):          "flow:10: steps[3]: the limit is 3 steps; remove some, or raise limits.workflow_steps",
		second:                            "flow:4: steps[1].prompt: each step needs a prompt",
		second + "promt = 'x'":            "flow:6: steps[1].promt: unknown key",
		second + "prompt = “x”":           "flow:6: ",
		first + "approve = 'yes'":         "flow:4: steps[0].approve: expected true or false",
		first + "profile = 'gemini'":      "flow:4: steps[0].profile: no such profile",
		first + "execution = 'shell'":     `flow:4: steps[0].execution: "shell" is not a choice`,
		second + "prompt = '{{steps.b}}'": "flow:6: steps[1].prompt: {{steps.b}} names no earlier step",
		second + "prompt = '''\nok\n{{inputs.x}}'''":      "flow:8: steps[1].prompt: {{inputs.x}} is not a placeholder",
		second + "prompt = '{{input.x} y'":                "flow:6: steps[1].prompt: {{input.x} is not a placeholder",
		second + "prompt = '{{task}}'":                    "flow:6: steps[1].prompt: {{task}} is not a placeholder",
		"steps = [\n{id='a', prompt='x'},\n{prompt='y'}]": "flow:3: steps[1].id: each step needs an id",
		"{\"steps\": [\n{\"id\": \"a\"},\n]}":             "flow:3: not valid JSON",
		"{\"steps\": [\n\n{\"id\": 1}]}":                  "flow:3: steps[0].id: expected text in quotes, found the number 1",
		"{\"steps\": [{\"id\": \"a\",\n\"id\": \"b\"}]}":  "flow:2: steps[0].id: this key is set twice",
	} {
		if _, err := parse(source); !api.HasCode(err, api.CodeInvalidTemplate) || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q:\n got %v\nwant %s", source, err, want)
		}
	}
}

func TestSubstitutedTextIsNeverExpanded(t *testing.T) {
	values := template.Values{
		Inputs:  map[string]string{"a": "{{steps.b}}", "open": "{{"},
		Results: map[string]string{"b": "{{run.diff}} $1"},
		Diff:    `\{{input.a}}`,
	}
	const prompt = `{{input.a}}|{{steps.b}}|{{run.diff}}|{{input.open}}input.a}}|\{{input.a}}|{{color: red}}`
	const want = `{{steps.b}}|{{run.diff}} $1|\{{input.a}}|{{input.a}}|{{input.a}}|{{color: red}}`
	if got, ok := template.Render(prompt, values, len(want)); got != want || !ok {
		t.Errorf("got %s", got)
	}
	if _, ok := template.Render(prompt, values, len(want)-1); ok {
		t.Error("a prompt over the limit was rendered")
	}
}

func TestInputsMustMatchTheTemplate(t *testing.T) {
	parsed := api.Template{Name: "t", Inputs: []string{"tâche"}}
	got, err := template.Inputs(parsed, map[string]string{" ta\u0302che": " x "})
	if err != nil || got["tâche"] != " x " {
		t.Errorf("got %q, %v", got, err)
	}
	for want, given := range map[string]map[string]string{
		`needs the input "tâche"`:             nil,
		`has no input "task"; it takes tâche`: {"task": "x"},
	} {
		if _, err := template.Inputs(parsed, given); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestMistakeInAGraphNamesItsLine(t *testing.T) {
	const a = "[[steps]]\nid = 'a'\nprompt = 'x'\nchoices = ['ok', 'no']\n"
	const b = a + "[[steps]]\nid = 'b'\n"
	const loop = "prompt = 'x'\nchoices = ['ok']\nrepeat = {from = 'a', until = 'ok', max = 2}\n"
	for source, want := range map[string]string{
		b + "prompt = 'x'\nneeds = [\n'a',\n'b']":                     `flow:10: steps[1].needs: "b" names no earlier step`,
		b + "needs = []\nprompt = '{{steps.a}}'":                      "flow:8: steps[1].prompt: {{steps.a}} may not have ended",
		b + "prompt = '{{last.a}}'":                                   "flow:7: steps[1].prompt: {{last.a}} names no step that is repeated",
		b + "prompt = '{{each.item}}'":                                "flow:7: steps[1].prompt: {{each.item}} needs a list",
		b + "run = 'echo {{steps.a}}'":                                "flow:7: steps[1].run: nothing is substituted into a command",
		b + "run = 'x'\nprompt = 'x'":                                 "flow:8: steps[1].prompt: a step has either a prompt or a command",
		b + "run = 'npm\u00a0test'":                                   "flow:7: steps[1].run: the command has the space U+00A0",
		b + "prompt = '{{each.item} x'\neach = [1]":                   "flow:7: steps[1].prompt: {{each.item}",
		b + "prompt = '{{last.a}'":                                    "flow:7: steps[1].prompt: {{last.a}",
		b + "run = ' '":                                               "flow:7: steps[1].run: the command is empty",
		b + "run = 'x'\nrepairs = 1":                                  "flow:8: steps[1].repairs: a step whose execution is \"command\" has no repairs",
		b + "prompt = 'x'\nstdin = 'x'":                               "flow:8: steps[1].stdin: only a command has stdin",
		b + "prompt = 'x'\nwhen = {'steps.a' = 'yes'}":                `flow:8: steps[1].when: steps.a never answers "yes"`,
		b + "prompt = 'x'\nwhen = {a = 'ok'}":                         `flow:8: steps[1].when: "a" names nothing`,
		b + "prompt = 'x'\neach = '{{steps.a}}'":                      `flow:8: steps[1].each: "{{steps.a}}" names nothing`,
		b + "prompt = 'x'\neach = []":                                 "flow:8: steps[1].each: the list is empty",
		b + "prompt = 'x'\neach = [1, 2, 3, 4]":                       "flow:8: steps[1].each: the limit is 3 items",
		b + "prompt = 'x'\neach = ['gpt']\nprofile = '{{each.item}}'": "flow:9: steps[1].profile: no such profile",
		b + "prompt = 'x'\nchoices = ['a', 'A']":                      `flow:8: steps[1].choices: "A" is there twice`,
		b + "prompt = 'x'\nfork = 'pick'":                             "flow:8: steps[1].fork: no step judges these forks",
		b + "prompt = 'x'\nfork = 'merge'\nexecution = 'inference'":   "flow:8: steps[1].fork: only an agent or a command",
		b + "pick = 'a'":                                              "flow:7: steps[1].pick: a leaves no forks to judge",
		b + "prompt = 'x'\neffort = 'hard'":                           `flow:8: steps[1].effort: "hard" is not a choice`,
		b + loop + "needs = []":                                       "flow:9: steps[1].repeat: a lies in this loop, but this step does not wait for it",
		b + loop + "[[steps]]\nid = 'c'\n" + loop:                     "flow:14: steps[2].repeat.from: b repeats a already, and loops do not nest",
		a + "repeat = {from = 'a', until = 'yes', max = 2}":           `flow:5: steps[0].repeat.until: "yes" is not among the step's choices`,
		a + "repeat = {from = 'a', until = 'ok'}":                     "flow:5: steps[0].repeat.max: give the most rounds",
	} {
		if _, err := parse(source); !api.HasCode(err, api.CodeInvalidTemplate) || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q:\n got %v\nwant %s", source, err, want)
		}
	}
}

func TestConditionsReadTheSameHoweverTheyAreTyped(t *testing.T) {
	const first = "[[steps]]\nid = 'a'\nprompt = 'x'\nchoices = ['Bug']\n[[steps]]\nid = 'b'\nprompt = 'x'\n"
	for _, when := range []string{`when = { "steps.a" = "Bug", "input.n" = "1" }`, `when = { steps.a = " bug", input.n = 1 }`, "[steps.when]\nsteps.a = 'BUG'\n'input.n' = 1"} {
		parsed, err := parse(first + when)
		if err != nil || !maps.Equal(parsed.Steps[1].Flow.When, map[string]string{"steps.a": "Bug", "input.n": "1"}) || !slices.Equal(parsed.Inputs, []string{"n"}) {
			t.Errorf("%s reads as %+v: %v", when, parsed, err)
		}
	}
}
