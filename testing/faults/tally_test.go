//go:build system

package faults

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
)

// tally counts faults and outcomes by name.
type tally struct {
	lock   sync.Mutex
	counts map[string]int
}

func (t *tally) count(what string) { t.add(what, 1) }

func (t *tally) add(what string, n int) {
	t.lock.Lock()
	defer t.lock.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[what] += n
}

func (t *tally) counted(what string) int {
	t.lock.Lock()
	defer t.lock.Unlock()
	return t.counts[what]
}

func (t *tally) String() string {
	t.lock.Lock()
	defer t.lock.Unlock()
	var table strings.Builder
	for _, what := range slices.Sorted(maps.Keys(t.counts)) {
		fmt.Fprintf(&table, "\n%6d %s", t.counts[what], what)
	}
	return table.String()
}

// sharing holds the tests that -run has selected, and the sum of those that have ended.
var sharing struct {
	sync.Mutex
	tests, ended int
	total        *tally
}

// takeShare returns a test's part of the kills, and a tally that is printed when the test ends.
// The last test to end also prints the sum.
func takeShare(t *testing.T) (int, *tally) {
	if sharing.tests == sharing.ended {
		sharing.tests, sharing.ended, sharing.total = 0, 0, new(tally)
	}
	index, own := sharing.tests, new(tally)
	sharing.tests++
	// This returns only once every selected test has come this far, one after another.
	t.Parallel()
	t.Cleanup(func() {
		sharing.Lock()
		defer sharing.Unlock()
		t.Logf("with seed %d:%s", *seed, own)
		for what, n := range own.counts {
			sharing.total.add(what, n)
		}
		if sharing.ended++; sharing.ended == sharing.tests && sharing.tests > 1 {
			t.Logf("in all %d tests:%s", sharing.tests, sharing.total)
		}
	})
	return (*kills + index) / sharing.tests, own
}
