package template

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow/graph"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/document"
	"github.com/firefly-bridge/firefly/pkg/internal/project"
)

const (
	maxTimeout = 365 * 24 * time.Hour
	// maxTries bounds a step's repairs and a loop's rounds.
	maxTries = 100
)

// ItemProfile is the profile of a step whose items each name their own.
const ItemProfile = "{{each.item}}"

var stepID = regexp.MustCompile(`^[\pL\pM\pN_-]{1,64}$`)

// builder checks each step against those before it.
type builder struct {
	doc      *document.Document
	rules    Rules
	template api.Template
	graph    graph.Graph
}

func (b *builder) add(at document.Path, written step) (err error) {
	s := api.TemplateStep{
		ID: Name(written.ID), Profile: strings.TrimSpace(written.Profile), Execution: api.Execution(keyword(written.Execution)), Approve: written.Approve,
		Prompt: strings.TrimSpace(written.Prompt), Run: written.Run, Stdin: written.Stdin,
		TimeoutSeconds: int(math.Ceil(time.Duration(written.Timeout).Seconds())),
		Model:          strings.TrimSpace(written.Model), Effort: keyword(written.Effort), Check: written.Check.command, RunCheck: written.Check.ofRun,
	}
	if b.doc.Has(at.Key("repairs")) {
		s.Repairs = &written.Repairs
	}
	if written.Protect != nil {
		s.Protect = &written.Protect
	}
	switch {
	case !stepID.MatchString(s.ID):
		return b.doc.Errorf(at.Key("id"), `each step needs an id of up to 64 letters, digits, "_" and "-"`)
	case b.graph.Index(s.ID) >= 0:
		return b.doc.Errorf(at.Key("id"), "an earlier step is called %q too; rename one", s.ID)
	case time.Duration(written.Timeout) > maxTimeout:
		return b.doc.Errorf(at.Key("timeout"), "must be at most %v", config.Duration(maxTimeout))
	}
	if s.Execution, err = b.execution(at, s, written); err != nil {
		return err
	}
	if err := b.checkSettings(at, s); err != nil {
		return err
	}
	if s.Flow, err = b.flow(at, s, written); err != nil {
		return err
	}
	if err := b.profile(at, &s); err != nil {
		return err
	}
	b.template.Steps = append(b.template.Steps, s)
	return cmp.Or(b.placeholders(at.Key("prompt"), s, s.Prompt), b.placeholders(at.Key("stdin"), s, s.Stdin))
}

func keyword(written string) string { return strings.ToLower(strings.TrimSpace(written)) }

func (b *builder) execution(at document.Path, s api.TemplateStep, written step) (api.Execution, error) {
	switch runs := !s.Run.IsZero(); {
	case runs && s.Prompt != "":
		return "", b.doc.Errorf(at.Key("prompt"), "a step has either a prompt or a command to run; give the command its text as stdin")
	case runs && s.Execution != "" && s.Execution != api.ExecutionCommand:
		return "", b.doc.Errorf(at.Key("execution"), "a command asks no model; leave this out")
	case runs:
		return api.ExecutionCommand, nil
	case s.Stdin != "":
		return "", b.doc.Errorf(at.Key("stdin"), "only a command has stdin; give one as run, or put this text in the prompt")
	case s.Execution != "" && !slices.Contains(api.Executions(), s.Execution):
		return "", b.doc.Errorf(at.Key("execution"), `%q is not a choice; write "agent", "inference" or "host"`, written.Execution)
	case written.Pick != "":
		return cmp.Or(s.Execution, api.ExecutionInference), nil
	case s.Prompt == "":
		return "", b.doc.Errorf(at.Key("prompt"), "each step needs a prompt, or a command to run")
	}
	return cmp.Or(s.Execution, api.ExecutionAgent), nil
}

// checkSettings refuses what a step's job could not use.
func (b *builder) checkSettings(at document.Path, s api.TemplateStep) error {
	kind := jobs.KindOf(s.Execution)
	for _, setting := range []struct {
		key         string
		set, usable bool
	}{
		{"model", s.Model != "", kind.UsesCLI},
		{"effort", s.Effort != "", kind.UsesCLI},
		{"check", s.RunCheck || !s.Check.IsZero(), kind.RunsOnNode},
		{"protect", s.Protect != nil, kind.RunsOnNode},
		{"repairs", s.Repairs != nil, kind.IsAgent()},
	} {
		if setting.set && !setting.usable {
			return b.doc.Errorf(at.Key(setting.key), "a step whose execution is %q has no %s; leave it out", s.Execution, setting.key)
		}
	}
	switch {
	case s.Model != "" && !profiles.IsModelName(s.Model):
		return b.doc.Errorf(at.Key("model"), "%.80q cannot be a model's name; give the provider's own, or leave it out", s.Model)
	case s.Effort != "" && !slices.Contains(api.Efforts(), s.Effort):
		return b.doc.Errorf(at.Key("effort"), "%.80q is not a choice; write one of %s", s.Effort, strings.Join(api.Efforts(), ", "))
	case s.Repairs != nil && (*s.Repairs < 0 || *s.Repairs > maxTries):
		return b.doc.Errorf(at.Key("repairs"), "must be from 0 to %d", maxTries)
	case s.Protect != nil:
		if err := project.CheckPatterns(*s.Protect); err != nil {
			return b.doc.Errorf(at.Key("protect"), "%v", err)
		}
	}
	return cmp.Or(b.checkCommand(at.Key("run"), s.Run), b.checkCommand(at.Key("check"), s.Check))
}

// checkCommand lets other braces be, such as those of `go list -f`.
func (b *builder) checkCommand(key document.Path, command api.Command) error {
	if err := project.CheckCommand(command); err != nil {
		return b.doc.Errorf(key, "%v", err)
	}
	for piece := range pieces(command.String()) {
		if piece.kind != literal && piece.kind != malformed {
			return b.doc.ErrorAt(key, piece.text, "nothing is substituted into a command, so %s would stay as it is; a command to run can read it from stdin", piece.text)
		}
	}
	return nil
}

func (b *builder) profile(at document.Path, s *api.TemplateStep) error {
	names, flow := []string{s.Profile}, cmp.Or(s.Flow, &api.StepFlow{})
	if strings.Join(strings.Fields(s.Profile), "") == ItemProfile {
		if s.Profile, names = ItemProfile, flow.Each; flow.Each == nil && flow.EachOf == "" {
			return b.doc.Errorf(at.Key("profile"), "only a step with each has an item; add the list of profiles as each")
		}
	}
	for _, name := range names {
		if name == "" {
			continue
		}
		if err := b.rules.CheckProfile(name); err != nil {
			return b.doc.Errorf(at.Key("profile"), "%v", err)
		}
	}
	return nil
}

func (b *builder) placeholders(key document.Path, s api.TemplateStep, text string) error {
	for piece := range pieces(text) {
		switch piece.kind {
		case malformed:
			return b.doc.ErrorAt(key, piece.text, `%s is not a placeholder; write {{input.KEY}}, {{steps.ID}}, {{last.ID}}, {{each.item}} or {{run.diff}}, `+
				`or put a backslash before the braces to keep them as text`, piece.text)
		case item:
			if s.Flow == nil || s.Flow.Each == nil && s.Flow.EachOf == "" {
				return b.doc.ErrorAt(key, piece.text, "%s needs a list; add one to this step as each", piece.text)
			}
		case input, stepResult:
			if err := b.use(key, piece); err != nil {
				return err
			}
		case literal, diff, lastResult:
		}
	}
	return nil
}

// use notes an input, or checks that the step being added can have another's answer.
func (b *builder) use(key document.Path, named piece) error {
	this, other := len(b.graph)-1, b.graph.Index(named.name)
	switch {
	case named.kind == input:
		if !slices.Contains(b.template.Inputs, named.name) {
			b.template.Inputs = append(b.template.Inputs, named.name)
		}
	case other < 0 || other == this:
		return b.doc.ErrorAt(key, named.text, "%s names no earlier step", named.text)
	case !b.graph.Precedes(other, this):
		return b.doc.ErrorAt(key, named.text, "%s may not have ended when this step starts; add %q to its needs", named.text, named.name)
	}
	return nil
}

// finish makes the checks that need to know the later steps.
func (b *builder) finish(steps document.Path) error {
	for i, s := range b.template.Steps {
		key := steps.Index(i).Key("prompt")
		if s.Stdin != "" {
			key = steps.Index(i).Key("stdin")
		}
		for piece := range pieces(s.Prompt + s.Stdin) {
			if other := b.graph.Index(piece.name); piece.kind == lastResult && (other < 0 || b.graph[i].LoopEnd == graph.NoLoop || b.graph[other].LoopEnd != b.graph[i].LoopEnd) {
				return b.doc.ErrorAt(key, piece.text, "%s names no step that is repeated together with this one", piece.text)
			}
		}
		if s.Flow != nil && s.Flow.Fork == api.ForkPick {
			switch judge := b.judgeOf(s.ID); {
			case judge < 0:
				return b.doc.Errorf(steps.Index(i).Key("fork"), "no step judges these forks; add one with pick = %q", s.ID)
			case b.graph[judge].LoopEnd != b.graph[i].LoopEnd:
				return b.doc.Errorf(steps.Index(judge).Key("pick"), "a judge and its forks must be repeated together, or not at all")
			}
		}
	}
	return nil
}
