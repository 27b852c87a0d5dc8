package driver

import "slices"

// Request is an action that the CLI waits for a person to allow. A CLI may have several open, and
// only the oldest is observed, so that a person has one thing to decide at a time.
type Request struct {
	// Key is the CLI's own ID for the request.
	Key    string `json:"key"`
	CallID string `json:"call_id,omitempty"`
	Tool   string `json:"tool"`
	// Detail is the exact command or edit, and Reason why the CLI asks.
	Detail string `json:"detail"`
	Reason string `json:"reason,omitempty"`
	// Scope is the same for all the requests that one approval for the whole job covers.
	Scope string `json:"scope"`
}

// Closed says that the request last observed is open no longer.
type Closed struct{}

func (Request) observation() {}
func (Closed) observation()  {}

// Decision is a person's answer to a [Request].
type Decision struct {
	Allow  bool
	Reason string
}

// Refusal is what the agent is told of a denial.
func (d Decision) Refusal() string {
	if d.Reason == "" {
		return "The user denied this request."
	}
	return "The user denied this request, and said: " + d.Reason
}

// Ask opens a request.
func (t *Turn) Ask(step *Step, request Request) {
	if t.Requests = append(t.Requests, request); len(t.Requests) == 1 {
		step.Observe(request)
	}
}

// Close takes a request out of the open ones, and reports whether it was there.
func (t *Turn) Close(step *Step, key string) (Request, bool) {
	i := slices.IndexFunc(t.Requests, func(open Request) bool { return open.Key == key })
	if i < 0 {
		return Request{}, false
	}
	request := t.Requests[i]
	if t.Requests = slices.Delete(t.Requests, i, i+1); i == 0 {
		if step.Observe(Closed{}); len(t.Requests) > 0 {
			step.Observe(t.Requests[0])
		}
	}
	return request, true
}

// CloseAll takes every open request, for a turn that is about to be interrupted.
func (t *Turn) CloseAll(step *Step) (requests []Request) {
	if requests, t.Requests = t.Requests, nil; len(requests) > 0 {
		step.Observe(Closed{})
	}
	return requests
}
