package inference

import "github.com/firefly-bridge/firefly/pkg/api"

// Result is a whole assistant turn. Its Text and Reasoning begin with whatever
// deltas were sent, so a stream is completed by sending what remains.
type Result struct {
	Text      string `json:"text,omitempty"`
	Reasoning string `json:"reasoning,omitempty"`
	Calls     []Call `json:"calls,omitempty"`
	Finish    Finish `json:"finish"`
	// StopSequence is the one that ended the text, when Finish is FinishStopSequence.
	StopSequence string    `json:"stop_sequence,omitempty"`
	Usage        api.Usage `json:"usage,omitzero"`
}

// Finish says why the model stopped.
type Finish string

// The reasons for stopping.
const (
	FinishEnd          Finish = "end"
	FinishCalls        Finish = "calls"
	FinishLength       Finish = "length"
	FinishStopSequence Finish = "stop_sequence"
	FinishRefusal      Finish = "refusal"
)

// Delta is a live piece of an answer, or of the reasoning before it.
type Delta struct {
	Text      string
	Reasoning string
}
