package engine

import (
	"slices"
	"strings"
)

// These keep the search for a stop sequence linear in the text.
const (
	maxStops      = 64
	maxStopLength = 1024
)

func (p *Plan) prepareStops() error {
	stops := slices.DeleteFunc(slices.Clone(p.request.Stop), func(stop string) bool { return stop == "" })
	if len(stops) > maxStops || slices.ContainsFunc(stops, func(stop string) bool { return len(stop) > maxStopLength }) {
		return invalid("stop", "a request may have %d stop sequences of %d bytes each; send fewer or shorter ones", maxStops, maxStopLength)
	}
	// Cut JSON would conform to no schema.
	if p.output != nil {
		stops = nil
	}
	p.request.Stop = stops
	return nil
}

// cutAtStop cuts text before the stop sequence that is complete first, so that
// the outcome does not depend on how the text was split into deltas.
func cutAtStop(text string, stops []string) (before, stop string) {
	before, end := text, len(text)
	for _, candidate := range stops {
		start := strings.Index(text[:end], candidate)
		if start >= 0 && (start+len(candidate) < end || start < len(before)) {
			before, stop, end = text[:start], candidate, start+len(candidate)
		}
	}
	return before, stop
}

// stopFilter passes on live text, holding back what may be a stop sequence's beginning.
type stopFilter struct {
	stops []string
	held  string
	// found is the sequence that ended the text.
	found string
}

func (f *stopFilter) feed(delta string) string {
	if f.found != "" {
		return ""
	}
	text := f.held + delta
	if text, f.found = cutAtStop(text, f.stops); f.found != "" {
		return text
	}
	safe := len(text)
	for _, stop := range f.stops {
		for start := max(0, len(text)-len(stop)+1); start < safe; start++ {
			if strings.HasPrefix(stop, text[start:]) {
				safe = start
			}
		}
	}
	f.held = text[safe:]
	return text[:safe]
}
