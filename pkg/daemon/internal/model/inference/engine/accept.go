package engine

import (
	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// Accept validates the answer that an agent or a host gave to [Plan.Prompt], as
// [Plan.Run] does a model's. There is no repair: the error says what to correct.
func (p *Plan) Accept(answer inference.Result) (inference.Result, error) {
	if p.mayCall() && len(answer.Calls) == 0 {
		// Nothing forces an envelope here, so other text is a final answer.
		if opened, err := openEnvelope(answer); err == nil {
			answer = opened
		}
	}
	checked, fault := p.check(answer, false)
	if fault != nil {
		return inference.Result{Usage: answer.Usage}, api.Errorf(api.CodeInvalidModelOutput, "the answer is not valid: %v", fault)
	}
	return checked, nil
}

// check returns the answer as the caller gets it, or the model's fault.
func (p *Plan) check(answer inference.Result, wrapped bool) (inference.Result, error) {
	if answer.Finish == inference.FinishLength || answer.Finish == inference.FinishRefusal {
		return p.unfinished(answer, wrapped), nil
	}
	var fault error
	if wrapped {
		if answer, fault = openEnvelope(answer); fault != nil {
			return answer, fault
		}
	}
	if answer = p.cut(answer); answer.Finish == inference.FinishStopSequence || answer.Finish == inference.FinishLength {
		return answer, nil
	}
	if answer.Calls, fault = p.checkCalls(answer.Calls); fault != nil {
		return answer, fault
	}
	answer.Finish = inference.FinishEnd
	switch {
	case len(answer.Calls) > 0:
		answer.Finish = inference.FinishCalls
		answer.Text = p.onlyConforming(answer.Text)
	case p.output != nil:
		answer.Text, fault = p.output.check(answer.Text)
	}
	return answer, fault
}

// unfinished reports an answer that was cut short or refused as just that.
// Asking again would end the same way.
func (p *Plan) unfinished(answer inference.Result, wrapped bool) inference.Result {
	answer.Calls = nil
	if wrapped {
		var reader envelopeReader
		if text := reader.feed(answer.Text); reader.inside || answer.Finish == inference.FinishLength {
			answer.Text = text
		}
	}
	if answer.Finish == inference.FinishLength && !p.isEager() {
		answer.Text = p.onlyConforming(answer.Text)
	}
	return p.cut(answer)
}

// onlyConforming drops text that a caller would parse as the JSON it asked for, and is not.
func (p *Plan) onlyConforming(text string) string {
	if p.output == nil {
		return text
	}
	conforming, err := p.output.check(text)
	if err != nil {
		return ""
	}
	return conforming
}

// cut applies the stop sequences and the limit on length. What follows either is void, except a required call.
func (p *Plan) cut(answer inference.Result) inference.Result {
	filter := p.newStopFilter()
	if answer.Text = filter.whole(answer.Text); !filter.ended() || p.mustCall() {
		return answer
	}
	answer.Calls, answer.Finish, answer.StopSequence = nil, filter.finish(), filter.found
	if !p.isEager() {
		answer.Text = p.onlyConforming(answer.Text)
	}
	return answer
}
