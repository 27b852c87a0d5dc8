package spawnerproto

import (
	"bytes"
	"io"
	"regexp"
	"unicode"
)

const (
	esc = 0x1b
	// In UTF-8, c1Lead and then c1OSC begin a command just as ESC ] does.
	c1Lead, c1OSC = 0xc2, 0x9d
	// maxCommand is more than tmux passes on.
	maxCommand = 2 << 20
)

var (
	commandNumber = regexp.MustCompile(`^(0|[1-9]\d{0,3})(;|$)`)
	clipboardCopy = regexp.MustCompile(`^52;[cpqs0-7]*;[A-Za-z0-9+/=]*$`)
)

// clipboardGuard drops the operating system commands (OSC) that could ask a viewer's terminal
// for its clipboard. tmux answers such a question itself, but version 3.2 also passes on
// whatever a program wraps for that. The guard runs on the controller, so it covers every node.
type clipboardGuard struct {
	from io.Reader
	err  error
	// ready has been judged, and waits to be read.
	ready bytes.Buffer

	// lead is a byte that may begin a command, and is held back until the next shows whether it does.
	lead      byte
	inCommand bool
	command   []byte
}

func (g *clipboardGuard) Read(p []byte) (int, error) {
	for len(p) > 0 && g.ready.Len() == 0 {
		if g.err != nil {
			return 0, g.err
		}
		var n int
		n, g.err = g.from.Read(p)
		for _, b := range p[:n] {
			g.take(b)
		}
	}
	return g.ready.Read(p)
}

func (g *clipboardGuard) take(b byte) {
	const bell, cancel, substitute, del = 0x07, 0x18, 0x1a, 0x7f
	switch {
	case g.lead == esc && b == ']', g.lead == c1Lead && b == c1OSC:
		g.lead, g.inCommand, g.command = 0, true, nil
	case g.inCommand && (b == bell || b == esc):
		// What follows an ESC is judged anew, and the rest of a terminator does nothing by itself.
		if g.inCommand = false; isHarmless(g.command) {
			g.ready.WriteString("\x1b]" + string(g.command) + "\a")
		}
		if b == esc {
			g.lead = esc
		}
	case b == cancel || b == substitute:
		g.lead, g.inCommand = 0, false
		g.ready.WriteByte(b)
	case g.inCommand:
		if len(g.command) <= maxCommand {
			g.command = append(g.command, b)
		}
	case b == esc || b == c1Lead:
		g.lead = b
	case g.lead == esc && (b < ' ' || b >= del):
		// A terminal would stay in its escape, where a later ] begins a command.
	default:
		if g.lead != 0 {
			g.ready.WriteByte(g.lead)
		}
		g.lead = 0
		g.ready.WriteByte(b)
	}
}

// isHarmless takes only a plainly written number, since terminals differ in what else they read as 52.
func isHarmless(command []byte) bool {
	number := commandNumber.FindSubmatch(command)
	if number == nil || len(command) > maxCommand || bytes.ContainsFunc(command, unicode.IsControl) {
		return false
	}
	switch string(number[1]) {
	case "52":
		return clipboardCopy.Match(command)
	case "5522": // kitty's own clipboard protocol
		return false
	default:
		return true
	}
}
