// Package render prints for people and for pipes.
//
// Text stays text: whatever passes through [Output.Linef], a table or a list of
// fields has its control characters spelled out, so no prompt, name or model
// output can drive the user's terminal. Colour appears only on a terminal.
package render

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/jedib0t/go-pretty/v6/text"
	"golang.org/x/term"
)

const (
	eraseLine = "\r\x1b[K"
	lineUp    = "\x1b[A"
	// defaultWidth is assumed of a terminal that reports no size.
	defaultWidth = 80
)

// Output is a stream that knows whether a person is looking at it. It is safe for concurrent use.
type Output struct {
	w io.Writer
	// terminal is nil for a file or a pipe.
	terminal *os.File
	escapes  bool
	colour   bool

	mu sync.Mutex
	// status counts the passing lines, at the end of which the cursor is.
	status int
	err    error
}

// NewOutput wraps w. It honours NO_COLOR and TERM=dumb.
func NewOutput(w io.Writer) *Output {
	out := &Output{w: w}
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		out.terminal = file
		out.escapes = os.Getenv("TERM") != "dumb"
		out.colour = out.escapes && os.Getenv("NO_COLOR") == ""
	}
	return out
}

// IsTerminal reports whether the stream is a terminal.
func (o *Output) IsTerminal() bool { return o.terminal != nil }

// Width is the terminal's number of columns, or 0 if there is none to respect.
func (o *Output) Width() int {
	if o.terminal == nil {
		return 0
	}
	width, _, err := term.GetSize(int(o.terminal.Fd()))
	if err != nil {
		return 0
	}
	return width
}

// Write passes bytes on as they are.
func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.write(p)
}

func (o *Output) write(p []byte) (int, error) {
	n, err := o.w.Write(p)
	if o.err == nil {
		o.err = err
	}
	return n, err
}

// Err is the first failure to write, which the printing methods do not return.
func (o *Output) Err() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.err
}

func (o *Output) print(s string) { o.replaceStatus(s, false) }

// replaceStatus prints s over the passing line, if there is one.
func (o *Output) replaceStatus(s string, passing bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	var erase string
	if o.status > 0 {
		erase = eraseLine + strings.Repeat(lineUp+eraseLine, o.status-1)
	}
	if o.status = 0; passing {
		o.status = 1 + strings.Count(s, "\n")
	}
	_, _ = o.write([]byte(erase + s)) // kept for Err
}

// Linef prints one line. Its arguments are made harmless, and a [Styled] one is coloured.
func (o *Output) Linef(format string, args ...any) {
	o.print(o.sprintf(format, args...) + "\n")
}

func (o *Output) sprintf(format string, args ...any) string {
	safe := make([]any, len(args))
	for i, arg := range args {
		switch arg.(type) {
		case int, int64, float64:
			safe[i] = arg
		default:
			safe[i] = o.cell(arg)
		}
	}
	return fmt.Sprintf(format, safe...)
}

// Text prints a document, such as an answer or a diff, and ends its last line.
// A pipe gets it exactly; a terminal gets it made harmless.
func (o *Output) Text(document string) {
	o.Fragment(document)
	if document != "" && !strings.HasSuffix(document, "\n") {
		o.print("\n")
	}
}

// Fragment prints a piece of a document that is still arriving.
func (o *Output) Fragment(piece string) {
	if o.IsTerminal() {
		piece = lines(piece)
	}
	o.print(piece)
}

// Itemf prints value after a label, with any further lines of a [Block] indented to match.
func (o *Output) Itemf(value any, label string, args ...any) {
	label = o.sprintf(label, args...)
	indent := "\n" + strings.Repeat(" ", text.StringWidthWithoutEscSequences(label))
	body := strings.ReplaceAll(strings.TrimRight(o.cell(value), "\n"), "\n", indent)
	o.print(strings.TrimRight(label+body, " ") + "\n")
}

// Animates reports whether [Output.Statusf] shows anything.
func (o *Output) Animates() bool { return o.escapes }

// Statusf shows a passing line on a terminal, which the next output replaces.
func (o *Output) Statusf(format string, args ...any) {
	if o.escapes {
		// The last column stays empty, since a line that wraps could not be erased.
		o.replaceStatus(clip(o.sprintf(format, args...), cmp.Or(o.Width(), defaultWidth)-1), true)
	}
}

// ClearStatus erases the passing line, if there is one.
func (o *Output) ClearStatus() { o.print("") }

// JSON prints a value, indented for a person and on one line for a pipe.
func (o *Output) JSON(value any) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if o.IsTerminal() {
		encoder.SetIndent("", "  ")
	}
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// The encoder leaves some active characters as they are. They can only be inside strings.
	var safe strings.Builder
	for _, r := range encoded.String() {
		if o.IsTerminal() && r != '\n' && active(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	o.print(safe.String())
	return o.Err()
}
