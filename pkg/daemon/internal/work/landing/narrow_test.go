package landing

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
)

// drain follows [next] until no job is left. Passes says whether the check passes with some jobs on the first tip.
func drain(t *testing.T, jobs int, passes func([]int) bool) (landed, blamed []int, runs int) {
	t.Helper()
	waiting := make([]int, jobs)
	for i := range waiting {
		waiting[i] = i
	}
	known := make([]outcome, jobs+1)
	for len(waiting) > 0 {
		action, layers := next(known)
		tree := slices.Concat(landed, waiting[:layers])
		switch action {
		case check:
			if known[layers] != unchecked {
				t.Fatalf("%v is checked twice", tree)
			}
			if runs, known[layers] = runs+1, failed; passes(tree) {
				known[layers] = passed
			}
		case land:
			if !passes(tree) {
				t.Fatalf("%v landed, and fails", tree)
			}
			landed, waiting, known = tree, waiting[layers:], known[layers:]
		case blame:
			if !passes(landed) || passes(tree) {
				t.Fatalf("%d is blamed on top of %v", waiting[0], landed)
			}
			blamed, waiting = append(blamed, waiting[0]), waiting[1:]
			known = append(known[:1:1], make([]outcome, len(waiting))...)
		case giveUp:
			return landed, blamed, runs
		}
	}
	return landed, blamed, runs
}

func TestGoodJobsTakeOneRun(t *testing.T) {
	if landed, _, runs := drain(t, maxLayers, func([]int) bool { return true }); len(landed) != maxLayers || runs != 1 {
		t.Errorf("%d jobs landed with %d runs", len(landed), runs)
	}
}

func TestOneBadJobIsFoundInFewRunsWhereverItIs(t *testing.T) {
	for jobs := 1; jobs <= maxLayers; jobs++ {
		for bad := range jobs {
			landed, blamed, runs := drain(t, jobs, func(tree []int) bool { return !slices.Contains(tree, bad) })
			if len(landed) != jobs-1 || !slices.Equal(blamed, []int{bad}) || runs > bits.Len(uint(jobs))+2 {
				t.Errorf("with job %d of %d bad, %d landed and %v were blamed, in %d runs", bad, jobs, len(landed), blamed, runs)
			}
		}
	}
}

func TestBranchThatFailsByItselfBlamesNobody(t *testing.T) {
	if landed, blamed, _ := drain(t, 16, func([]int) bool { return false }); len(landed)+len(blamed) > 0 {
		t.Errorf("%v landed, and %v were blamed", landed, blamed)
	}
}

func TestJobsThatFailOnlyTogetherCostTheLaterOne(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		jobs := 4 + random.IntN(20)
		picked := random.Perm(jobs)[:4]
		both := func(tree, pair []int) bool { return slices.Contains(tree, pair[0]) && slices.Contains(tree, pair[1]) }
		_, blamed, _ := drain(t, jobs, func(tree []int) bool { return !both(tree, picked[:2]) && !both(tree, picked[2:]) })
		if want := slices.Sorted(slices.Values([]int{slices.Max(picked[:2]), slices.Max(picked[2:])})); !slices.Equal(blamed, want) {
			t.Errorf("seed %d: %v were blamed, want %v", seed, blamed, want)
		}
	}
}
