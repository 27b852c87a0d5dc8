package workflow_test

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store/storetest"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow"
)

// The property: however its jobs are interleaved, paused, failed and retried, a random graph gives
// exactly the jobs that an interpreter does which goes through the steps in order. Each prompt holds
// the answers of the steps that it needs, so a job that began too early differs too.

type planned struct {
	id                      string
	needs                   []int
	when                    int // the step that must have said "yes", or -1
	items                   []string
	fork, chooses, optional bool
	loopFrom, loopEnd       int // -1 outside a loop
}

const mostRounds = 3

func randomPlan(random *rand.Rand) (plan []planned) {
	sure, free := []map[int]bool{}, 0
	for i := range 1 + random.IntN(8) {
		p := planned{id: fmt.Sprint("s", i), when: -1, loopFrom: -1, loopEnd: -1, chooses: random.IntN(2) == 0, fork: random.IntN(5) == 0, optional: random.IntN(5) == 0}
		if p.chooses && random.IntN(2) == 0 {
			p.loopFrom = free + random.IntN(i-free+1)
		} else if !p.chooses && random.IntN(2) == 0 {
			p.items = []string{"x", "y", "z"}[:1+random.IntN(3)]
		}
		ended := map[int]bool{}
		for need := range i {
			if random.IntN(3) == 0 || p.loopFrom >= 0 && need >= p.loopFrom {
				p.needs, ended[need] = append(p.needs, need), true
				maps.Copy(ended, sure[need])
			}
		}
		if other := random.IntN(i + 1); ended[other] && plan[other].chooses {
			p.when = other
		}
		plan, sure = append(plan, p), append(sure, ended)
		for member := p.loopFrom; member >= 0 && member <= i; member++ {
			plan[member].loopEnd, free = i, i+1
		}
	}
	return plan
}

func sourceOf(plan []planned) string {
	var steps []map[string]any
	for _, p := range plan {
		step, needs, prompt := map[string]any{"id": p.id, "optional": p.optional}, []string{}, p.id+"|"
		if p.items != nil {
			step["each"], prompt = p.items, p.id+"{{each.item}}|"
		}
		for _, need := range p.needs {
			needs, prompt = append(needs, plan[need].id), prompt+"{{steps."+plan[need].id+"}}|"
		}
		if p.loopEnd >= 0 {
			prompt += "{{last." + plan[p.loopEnd].id + "}}|"
		}
		if p.when >= 0 {
			step["when"] = map[string]string{"steps." + plan[p.when].id: "yes"}
		}
		if p.chooses {
			step["choices"] = []string{"yes", "no"}
		}
		if p.fork {
			step["fork"] = "merge"
		}
		if p.loopFrom >= 0 {
			step["repeat"] = map[string]any{"from": plan[p.loopFrom].id, "until": "yes", "max": mostRounds}
		}
		step["needs"], step["prompt"] = needs, prompt
		steps = append(steps, step)
	}
	source, _ := json.Marshal(map[string]any{"steps": steps})
	return string(source)
}

// oracle answers each piece of work by its name, and by how often that name has been asked.
type oracle struct {
	seed  uint64
	plan  []planned
	asked map[string]int
}

func (o oracle) ask(name string) (answer string, fails bool) {
	o.asked[name]++
	p, hash := o.plan[name[1]-'0'], crc32.ChecksumIEEE(fmt.Append(nil, o.seed, name, o.asked[name]))
	switch answer = fmt.Sprint(name, "#", o.asked[name]); {
	case p.optional && hash%3 == 0:
		return "", true
	case !p.chooses:
		return answer, false
	case hash>>8%2 == 0 || o.asked[name] == mostRounds:
		return "yes\n" + answer, false
	}
	return "no\n" + answer, false
}

// interpret returns the prompts of all the jobs.
func (o oracle) interpret() (prompts []string) {
	answers, whole, last := make([]string, len(o.plan)), make([]string, len(o.plan)), ""
	for i, round := 0, 1; i < len(o.plan); i++ {
		p, tail := o.plan[i], "|"
		for _, need := range p.needs {
			tail += answers[need] + "|"
		}
		if p.loopEnd >= 0 {
			tail += last + "|"
		}
		answers[i], whole[i] = "", ""
		if p.when < 0 || answers[p.when] == "yes" {
			var more []string
			more, whole[i] = o.do(p, tail)
			if prompts, answers[i] = append(prompts, more...), whole[i]; p.chooses {
				answers[i], _, _ = strings.Cut(whole[i], "\n")
			}
		}
		if p.loopFrom >= 0 && answers[i] == "no" && (round < mostRounds || !p.optional) {
			last, i, round = strings.Replace(whole[i], "\n", "\n\n", 1), p.loopFrom-1, round+1
		} else if p.loopFrom >= 0 {
			last, round = "", 1
		}
	}
	return prompts
}

func (o oracle) do(p planned, tail string) (prompts []string, answer string) {
	if p.items == nil {
		answer, _ = o.ask(p.id)
		return []string{p.id + tail}, answer
	}
	var sections []string
	for _, item := range p.items {
		answer, _ := o.ask(p.id + item)
		prompts, sections = append(prompts, p.id+item+tail), append(sections, "## "+item+"\n\n"+cmp.Or(answer, "(This item has no answer: its state is failed.)"))
	}
	return prompts, strings.Join(sections, "\n\n")
}

// drive moves a random job until the run has succeeded, and returns the prompts of all the jobs.
func (o oracle) drive(b *bench, random *rand.Rand) (prompts []string) {
	failure := jobs.Outcome{Err: api.Errorf(api.CodeWorkerFailed, "it broke")}
	for moves := 0; b.view().State != api.WorkflowSucceeded; moves++ {
		open := slices.DeleteFunc(b.jobs(), func(job jobs.Job) bool { return job.State.Ended() || job.State == api.JobPaused })
		switch state := b.view().State; {
		case moves > 1000 || state == api.WorkflowRunning && len(open) == 0:
			b.Fatalf("the run is stuck: %+v", b.view())
		case state == api.WorkflowFailed:
			b.do(b.Retry)
		case state == api.WorkflowPaused && (len(open) == 0 || random.IntN(3) == 0):
			b.do(b.Resume)
		case random.IntN(20) == 0:
			b.do(b.Pause)
		default:
			job := open[random.IntN(len(open))]
			prompt := storetest.Get(b.T, b.Store, func(ctx context.Context, tx *store.Tx) (string, error) { return jobs.TurnPrompt(ctx, tx, job) })
			name, _, _ := strings.Cut(prompt, "|")
			change := b.answer("commit")
			switch {
			case job.State == api.JobQueued:
				change = b.Queue.Start
			case job.Execution == api.ExecutionCommand:
			case !o.plan[name[1]-'0'].optional && random.IntN(6) == 0:
				change = b.finish(failure)
			default:
				answer, fails := o.ask(name)
				if prompts, change = append(prompts, prompt), b.answer(answer); fails {
					change = b.finish(failure)
				}
			}
			storetest.Write(b.T, b.Store, func(ctx context.Context, tx *store.Tx) error {
				_, err := change(ctx, tx, job, "owner")
				return err
			})
		}
	}
	return prompts
}

func (b *bench) jobs() []jobs.Job {
	return storetest.Get(b.T, b.Store, func(ctx context.Context, tx *store.Tx) ([]jobs.Job, error) {
		run, err := workflow.Get(ctx, tx, b.id)
		if err != nil {
			return nil, err
		}
		return run.Jobs(ctx, tx)
	})
}

var graphs = flag.Uint64("graphs", 60, "how many random graphs to run")

func TestRandomGraphsRunEachStepItemAndRoundOnce(t *testing.T) {
	for seed := range *graphs {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			plan := randomPlan(random)
			b := beginSource(t, sourceOf(plan))
			want, got := oracle{seed, plan, map[string]int{}}.interpret(), oracle{seed, plan, map[string]int{}}.drive(b, random)
			if slices.Sort(want); !slices.Equal(slices.Sorted(slices.Values(got)), want) {
				t.Errorf("%s\n got %q\nwant %q", sourceOf(plan), slices.Sorted(slices.Values(got)), want)
			}
			if left := slices.DeleteFunc(b.jobs(), func(job jobs.Job) bool { return job.State.Ended() }); len(left) > 0 {
				t.Errorf("the run has succeeded, and %d jobs have not ended", len(left))
			}
		})
	}
}
