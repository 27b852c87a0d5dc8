package engine

import (
	"context"
	"errors"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// Caller is who waits for an answer.
type Caller struct {
	Principal string
	// Emit receives live text and reasoning, in order, and must not block. If it
	// is nil, the whole answer is held.
	Emit func(inference.Delta)
}

// Run gets a valid answer from the backend, asking once more if the first is
// not. The result's usage covers every call, and comes with an error too.
func (p *Plan) Run(ctx context.Context, backend inference.Backend, caller Caller) (inference.Result, error) {
	native, err := backend.Native(ctx)
	if err != nil {
		return inference.Result{}, err
	}
	// No CLI can force a call, but both can force an envelope that holds one.
	enveloped := !native || p.mustCall()
	wrapped := enveloped && p.mayCall()

	turn := p.turn(p.request.Messages, enveloped)
	turn.Principal = caller.Principal
	var live *liveText
	first, err := untilWhole(func() (inference.Result, error) {
		live = p.newLiveText(caller.Emit, wrapped)
		return live.run(ctx, backend, turn)
	}, func() bool { return live.seen() })
	if err != nil {
		return inference.Result{Usage: first.Usage}, err
	}
	if stopped, ok := live.stopped(first); ok {
		return stopped, nil
	}
	answer, fault := p.check(first, wrapped)
	if fault == nil {
		return live.complete(answer)
	}

	if p.isEager() && live.text.Len() > 0 && live.seen() {
		return inference.Result{Usage: first.Usage}, api.Errorf(api.CodeInvalidModelOutput, "the JSON that was streamed is not valid: %v; discard it, and try again", fault)
	}

	turn = p.turn(p.repairHistory(first, fault), enveloped)
	turn.Principal = caller.Principal
	second, err := untilWhole(func() (inference.Result, error) { return backend.Run(ctx, turn) }, func() bool { return false })
	second.Usage = second.Usage.Add(first.Usage)
	if err != nil {
		return inference.Result{Usage: second.Usage}, err
	}
	if answer, fault = p.check(second, wrapped); fault != nil {
		return inference.Result{Usage: second.Usage}, api.Errorf(api.CodeInvalidModelOutput,
			"the model's answer was not valid, even after it was asked to correct it: %v; try again, or simplify the schema", fault)
	}
	return live.completeRepair(answer), nil
}

// maxTries bounds the model calls for an answer that keeps breaking off.
const maxTries = 3

// untilWhole asks again for an answer that broke off before the caller had seen any of it.
func untilWhole(ask func() (inference.Result, error), seen func() bool) (inference.Result, error) {
	var spent api.Usage
	for try := 1; ; try++ {
		result, err := ask()
		// An answer that reports nothing was ended early, at a stop sequence or a limit on its length.
		result.Usage.Partial = result.Usage.Partial || inference.MayHideUsage(err) || err == nil && result.Usage.Total() == 0
		spent = spent.Add(result.Usage)
		if _, brokenOff := errors.AsType[inference.BrokenOffError](err); !brokenOff || seen() || try == maxTries {
			result.Usage = spent
			return result, err
		}
	}
}
