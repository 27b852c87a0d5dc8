package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

const (
	loopTurns = 50
	// functionTime is how long the caller's function takes to run.
	functionTime = 20 * time.Millisecond
)

// loops are the measurements of several tool loops.
type loops struct {
	turns [loopTurns][]time.Duration
	// broken counts the model requests that a prompt cache could not continue.
	broken int
}

func (r *rig) toolLoop(ctx context.Context) error {
	var measured loops
	for range r.loops {
		if err := r.runLoop(ctx, &measured); err != nil {
			return err
		}
	}
	var rows []table.Row
	for _, turn := range []int{1, 2, 10, 25, loopTurns} {
		rows = append(rows, table.Row{turn, showMillis(median(measured.turns[turn-1]))})
	}
	printTable(table.Row{"turn", "p50"}, rows)
	r.atMost("the 50th turn against the second", "%.2f×", ratio(median(measured.turns[loopTurns-1]), median(measured.turns[1])), 1.5)
	r.atMost("turns that change the prefix or the cache key", "%.0f", float64(measured.broken), 0)
	return nil
}

func (r *rig) runLoop(ctx context.Context, measured *loops) error {
	messages := []any{suite.Message("user", "Work through task "+rand.Text())}
	var previous *scripted.Request
	for turn := range loopTurns {
		if err := pause(ctx, functionTime); err != nil {
			return err
		}
		began := time.Now()
		message, err := r.firefly.complete(ctx, suite.Object{"messages": messages, "tools": []suite.Object{suite.Function(loopFunction)}})
		if err != nil {
			return err
		}
		measured.turns[turn] = append(measured.turns[turn], time.Since(began))

		current := r.last.Load()
		if previous != nil && !extends(current, previous) {
			measured.broken++
		}
		previous = current

		var parsed struct {
			Calls []struct{ ID string } `json:"tool_calls"`
		}
		if err := json.Unmarshal(message, &parsed); err != nil || len(parsed.Calls) != 1 {
			return errors.Join(fmt.Errorf("turn %d gave %s, want one call", turn+1, message), err)
		}
		result := suite.Message("tool", fmt.Sprintf("Step %d is done. %s", turn, strings.Repeat("All is well. ", 20)))
		result["tool_call_id"] = parsed.Calls[0].ID
		messages = append(messages, message, result)
	}
	return nil
}

// extends reports whether a model request only adds to the one before it.
func extends(next, previous *scripted.Request) bool {
	return next.CacheKey != "" && next.CacheKey == previous.CacheKey &&
		next.System == previous.System && reflect.DeepEqual(next.Tools, previous.Tools) &&
		len(next.Messages) > len(previous.Messages) && hasPrefix(next.Messages, previous.Messages) && hasPrefix(next.Notes, previous.Notes)
}

func hasPrefix[T comparable](list, prefix []T) bool {
	return len(list) >= len(prefix) && slices.Equal(list[:len(prefix)], prefix)
}
