package engine

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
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

// stopFilter passes on live text up to a stop sequence or the limit on length, holding back what may be a stop sequence's beginning.
type stopFilter struct {
	stops []string
	held  string
	// found is the sequence that ended the text.
	found string
	// limit is in bytes, and zero means none. Full says that the text went past it.
	limit, passed int
	full          bool
}

func (p *Plan) newStopFilter() stopFilter {
	return stopFilter{stops: p.request.Stop, limit: p.request.MaxTokens * inference.BytesPerToken}
}

func (f *stopFilter) ended() bool { return f.found != "" || f.full }

// finish says why the text has ended.
func (f *stopFilter) finish() inference.Finish {
	if f.full {
		return inference.FinishLength
	}
	return inference.FinishStopSequence
}

// whole filters a text to which nothing will be added.
func (f *stopFilter) whole(text string) string {
	text, f.found = cutAtStop(text, f.stops)
	return f.withinLimit(text)
}

func (f *stopFilter) feed(delta string) string {
	if f.ended() {
		return ""
	}
	return f.withinLimit(f.beforeStop(delta))
}

func (f *stopFilter) withinLimit(text string) string {
	if room := f.limit - f.passed; f.limit > 0 && len(text) > room {
		for room > 0 && !utf8.RuneStart(text[room]) {
			room--
		}
		text, f.full, f.found = text[:room], true, ""
	}
	f.passed += len(text)
	return text
}

func (f *stopFilter) beforeStop(delta string) string {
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
