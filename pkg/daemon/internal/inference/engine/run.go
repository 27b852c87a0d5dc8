package engine

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference"
)

// Caller is who waits for an answer.
type Caller struct {
	Principal string
	// Emit receives live text and reasoning, in order, and must not block. If it
	// is nil, the whole answer is held.
	Emit func(inference.Delta)
}

// Run gets a valid answer from the backend, asking once more if the first is
// not. The result's usage covers both calls, and comes with an error too.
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
	live := p.newRelay(caller.Emit, wrapped)
	first, err := live.run(ctx, backend, turn)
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

	turn = p.turn(p.repairHistory(first, fault), enveloped)
	turn.Principal = caller.Principal
	second, err := backend.Run(ctx, turn)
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
