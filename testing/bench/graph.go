package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/firefly-bridge/firefly/pkg/api"
)

const (
	// The graph has so many layers of so many steps, each of which needs all of the layer before.
	graphLayers, graphWidth = 8, 4
	graphRuns               = 7
)

// graph times command steps that do nothing, so that all of the time is the runner's own.
func (r *rig) graph(ctx context.Context) error {
	var template, makefile strings.Builder
	var layer []string
	for l := range graphLayers {
		needs := layer
		layer = nil
		for w := range graphWidth {
			id := fmt.Sprintf("s%d_%d", l, w)
			listed, _ := json.Marshal(append([]string{}, needs...))
			fmt.Fprintf(&template, "[[steps]]\nid = %q\nneeds = %s\nrun = ':'\n", id, listed)
			fmt.Fprintf(&makefile, "%s: %s\n\t@:;\n", id, strings.Join(needs, " "))
			layer = append(layer, id)
		}
	}
	worktree, err := r.newCheckout(ctx)
	if err := errors.Join(err, os.WriteFile(filepath.Join(r.suite.Home.Dir, "Makefile"), []byte(makefile.String()), 0o600)); err != nil {
		return err
	}
	var times [3][]time.Duration
	for range graphRuns {
		start := time.Now()
		_, err := r.sh(ctx, r.suite.Home.Dir, "make -j "+strings.Join(layer, " "))
		times[0] = append(times[0], time.Since(start))
		for i, place := range []api.Place{{}, worktree} {
			took, runErr := r.timeRun(ctx, api.StartWorkflow{Source: template.String(), Place: place})
			times[i+1], err = append(times[i+1], took), errors.Join(err, runErr)
		}
		if err != nil {
			return err
		}
	}
	added := func(i int) time.Duration { return (median(times[i]) - median(times[0])) / (graphLayers * graphWidth) }
	printTable(table.Row{"make -j", "in a folder", "in a worktree"}, []table.Row{{showMillis(median(times[0])), showMillis(median(times[1])), showMillis(median(times[2]))}})
	r.atMost("added to a command step, in a folder", "%.1f ms", millis(added(1)), 25)
	r.atMost("added to a command step, in a worktree", "%.1f ms", millis(added(2)), 25)
	return r.fanOut(ctx)
}

func (r *rig) fanOut(ctx context.Context) error {
	each := map[int][]time.Duration{}
	for _, items := range []int{100, 100, 1000, 100} {
		took, err := r.timeRun(ctx, api.StartWorkflow{Source: `steps = [{id = "a", run = ":", each = "input.items"}]`, Inputs: map[string]string{"items": strings.Repeat("item\n", items)}})
		if err != nil {
			return err
		}
		each[items] = append(each[items], took/time.Duration(items))
	}
	printTable(table.Row{"an item of 100", "an item of 1,000"}, []table.Row{{showMillis(median(each[100])), showMillis(median(each[1000]))}})
	r.atMost("an item of 1,000 against one of 100", "%.2f×", ratio(median(each[1000]), median(each[100])), 1.2)
	return nil
}

func (r *rig) timeRun(ctx context.Context, request api.StartWorkflow) (time.Duration, error) {
	start := time.Now()
	request.Template = "bench.toml"
	run, err := r.suite.Client.StartWorkflow(ctx, request)
	if err == nil {
		run, err = r.suite.Client.WaitWorkflow(ctx, run.ID)
	}
	if err == nil && run.State != api.WorkflowSucceeded {
		err = fmt.Errorf("%s is %s: %w", run.ID, run.State, run.Error)
	}
	return time.Since(start), err
}
