package render_test

import (
	"encoding/json"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
)

// unruly holds a colour change, a title change, an 8-bit introducer, a return and a reversal.
const unruly = "a\x1b[31mb\x1b]0;title\a\u009b2Jc\rd\u202ee"

// onTerminal returns what a terminal of the given width receives.
func onTerminal(t *testing.T, width uint16, draw func(*render.Output)) string {
	t.Helper()
	t.Setenv("TERM", "xterm")
	screen, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer screen.Close()
	if err := pty.Setsize(screen, &pty.Winsize{Rows: 24, Cols: width}); err != nil {
		t.Fatal(err)
	}
	draw(render.NewOutput(terminal))
	if err := terminal.Close(); err != nil {
		t.Fatal(err)
	}
	received, _ := io.ReadAll(screen) // a closed terminal ends in EIO
	return strings.ReplaceAll(string(received), "\r\n", "\n")
}

func TestTextCannotDriveTheTerminal(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	for name, draw := range map[string]func(*render.Output){
		"line":     func(o *render.Output) { o.Linef("%s", unruly) },
		"styled":   func(o *render.Output) { o.Linef("%s", render.Bad(unruly)) },
		"document": func(o *render.Output) { o.Text(unruly) },
		"field":    func(o *render.Output) { o.Field("Prompt", render.Block(unruly)) },
		"status":   func(o *render.Output) { o.Statusf("%s", unruly) },
		"table":    func(o *render.Output) { table := o.Table(); table.Row(unruly); table.Print() },
	} {
		const want = `a\x1b[31mb\x1b]0;title\a\u009b2Jc\rd\u202ee`
		if got := onTerminal(t, 200, draw); !strings.Contains(got, want) {
			t.Errorf("%s printed %q, want %q", name, got, want)
		}
	}
}

func TestJSONIsHarmlessOnATerminalAndStillExact(t *testing.T) {
	got := onTerminal(t, 80, func(o *render.Output) { _ = o.JSON(unruly) })
	var decoded string
	if err := json.Unmarshal([]byte(got), &decoded); err != nil || decoded != unruly || strings.ContainsAny(got, "\x1b\u009b\u202e") {
		t.Errorf("printed %q, which decodes to %q (%v)", got, decoded, err)
	}
}

func TestPipeGetsADocumentExactlyAndNoDecoration(t *testing.T) {
	var pipe strings.Builder
	out := render.NewOutput(&pipe)
	out.Statusf("working")
	out.Linef("%s", render.Good("ok"))
	out.Text(unruly + "\r\n")
	if want := "ok\n" + unruly + "\r\n"; pipe.String() != want {
		t.Errorf("got %q, want %q", &pipe, want)
	}
}

func TestTableAlignsWideCharactersAndFitsTheTerminal(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	got := onTerminal(t, 16, func(o *render.Output) {
		table := o.Table("NAME", "PROMPT")
		table.Row("雪雪雪", "")
		table.Row("né", "far too long for one row")
		table.Row("x", "雪雪雪雪雪雪")
		table.Print()
	})
	if want := "NAME    PROMPT\n雪雪雪  -\nné      far too…\nx       雪雪雪…\n"; got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

func TestPassingLineIsErasedByTheNextOutput(t *testing.T) {
	t.Setenv("NO_COLOR", "")
	got := onTerminal(t, 10, func(o *render.Output) {
		o.Statusf("%s", render.Busy("a long passing line"))
		o.Linef("%s", render.Good("done"))
		o.ClearStatus()
	})
	if want := "\x1b[36ma long p…\x1b[0m\r\x1b[K\x1b[32mdone\x1b[0m\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestConcurrentLinesAllArriveWhole(t *testing.T) {
	const writers, each = 8, 500
	var printed strings.Builder
	out := render.NewOutput(&printed)
	var writing sync.WaitGroup
	for range writers {
		writing.Go(func() {
			for range each {
				out.Linef("a line")
			}
		})
	}
	writing.Wait()
	if want := strings.Repeat("a line\n", writers*each); printed.String() != want {
		t.Errorf("got %d bytes, want %d", printed.Len(), len(want))
	}
}

func TestDurationKeepsTwoUnits(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-time.Second: "0s", 59600 * time.Millisecond: "1m00s", 187 * time.Second: "3m07s", 125 * time.Minute: "2h05m", 76 * time.Hour: "3d04h",
	} {
		if got := render.Duration(d); got != want {
			t.Errorf("Duration(%v) = %q, want %q", d, got, want)
		}
	}
}
