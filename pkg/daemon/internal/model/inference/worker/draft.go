package worker

import (
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// Draft is an answer in the making. Its text always begins with what it has emitted.
type Draft struct {
	emit      func(inference.Delta)
	emitted   bool
	remaining int64

	text      strings.Builder
	reasoning strings.Builder
	calls     []inference.Call
}

// NewDraft returns a draft that sends its deltas to emit, unless that is nil,
// and is built from at most limit bytes of a worker's output.
func NewDraft(emit func(inference.Delta), limit int64) *Draft {
	return &Draft{emit: emit, remaining: limit}
}

// Count charges output of the worker to the draft, and fails past the limit.
func (d *Draft) Count(bytes int) error {
	if d.remaining -= int64(bytes); d.remaining < 0 {
		return api.Errorf(api.CodeOutputTooLarge, "the answer is larger than limits.attempt_output allows")
	}
	return nil
}

// Add appends text or reasoning, and emits it.
func (d *Draft) Add(delta inference.Delta) {
	if delta == (inference.Delta{}) {
		return
	}
	d.text.WriteString(delta.Text)
	d.reasoning.WriteString(delta.Reasoning)
	if d.emit != nil {
		d.emitted = true
		d.emit(delta)
	}
}

// AddCall appends a function call.
func (d *Draft) AddCall(call inference.Call) { d.calls = append(d.calls, call) }

// Text returns the text so far.
func (d *Draft) Text() string { return d.text.String() }

// Reasoning returns the reasoning so far.
func (d *Draft) Reasoning() string { return d.reasoning.String() }

// Calls returns the calls so far.
func (d *Draft) Calls() []inference.Call { return d.calls }

// Restart empties the draft because the CLI is asking the model again. It fails
// if the caller has seen some of the first answer, which the second would repeat.
func (d *Draft) Restart() error {
	if d.emitted {
		return BrokenOff()
	}
	d.text.Reset()
	d.reasoning.Reset()
	d.calls = nil
	return nil
}

// BrokenOff is the error of an answer whose stream was cut.
func BrokenOff() error {
	return inference.BrokenOffError{Err: api.Errorf(api.CodeProviderFailed, "the provider's answer broke off partway; send the request again")}
}

// Result returns the answer. One that was cut short has no calls, since any of them may be incomplete.
func (d *Draft) Result(finish inference.Finish, usage api.Usage) inference.Result {
	result := inference.Result{Text: d.Text(), Reasoning: d.Reasoning(), Finish: finish, Usage: usage}
	if finish == inference.FinishEnd && len(d.calls) > 0 {
		result.Finish, result.Calls = inference.FinishCalls, d.calls
	}
	return result
}
