package render

import (
	"fmt"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// Styled is text that a terminal shows in a colour.
type Styled struct {
	text   string
	colour text.Color
}

// Block is text whose line breaks are kept.
type Block string

// Pad returns s filled with spaces to at least width columns.
func (s Styled) Pad(width int) Styled { return Styled{text.Pad(s.text, width, ' '), s.colour} }

// Plain is text with no colour, for where other text has one.
func Plain(s string) Styled { return Styled{text: s} }

// Good marks what went well.
func Good(s string) Styled { return Styled{s, text.FgGreen} }

// Bad marks a failure.
func Bad(s string) Styled { return Styled{s, text.FgRed} }

// Warn marks what needs attention.
func Warn(s string) Styled { return Styled{s, text.FgYellow} }

// Busy marks what is under way.
func Busy(s string) Styled { return Styled{s, text.FgCyan} }

// Bold marks a heading.
func Bold(s string) Styled { return Styled{s, text.Bold} }

// Faint marks what matters least.
func Faint(s string) Styled { return Styled{s, text.Faint} }

// State colours the state of a job, or of anything whose states have the same names.
func State[S ~string](state S) Styled {
	switch api.JobState(state) {
	case api.JobSucceeded, api.JobState(api.CheckPassed), api.JobState(api.LandingLanded), api.JobState(api.ProjectTrusted):
		return Good(string(state))
	case api.JobFailed, api.JobTimedOut, api.JobInterrupted:
		return Bad(string(state))
	case api.JobPaused, api.JobPauseRequested, api.JobCancelRequested, api.JobState(api.LandingWaiting), api.JobState(api.LandingReview):
		return Warn(string(state))
	case api.JobRunning, api.JobState(api.LandingTesting), api.JobState(api.LandingRepairing):
		return Busy(string(state))
	default:
		return Faint(string(state))
	}
}

// cell is the harmless form of any value.
func (o *Output) cell(value any) string {
	switch value := value.(type) {
	case Block:
		return lines(string(value))
	case Styled:
		return o.paint(Line(value.text), value.colour)
	default:
		return Line(fmt.Sprint(value))
	}
}

func (o *Output) paint(safe string, colour text.Color) string {
	if !o.colour || safe == "" || colour == text.Reset {
		return safe
	}
	return colour.EscapeSeq() + safe + text.EscapeReset
}
