package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/cpuguy83/go-md2man/v2/md2man"

	"github.com/firefly-bridge/firefly/pkg/internal/buildinfo"
)

// page is a man page in Markdown, from its NAME section on.
type page struct {
	name     string
	section  int
	markdown string
}

func (p page) path() string { return fmt.Sprintf("man%d/%s.%[1]d", p.section, p.name) }

func (p page) roff(date time.Time) []byte {
	title := fmt.Sprintf("%% %q %d %q %q %q\n\n", strings.ToUpper(p.name), p.section,
		date.UTC().Format(time.DateOnly), "Firefly "+buildinfo.Version, "Firefly Manual")
	return []byte(tidy(string(md2man.Render([]byte(title + p.markdown)))))
}

// lineWidth leaves room for an escape below the 80 bytes that mandoc allows a line of text.
const lineWidth = 76

// tidy brings md2man's output up to mandoc's lint, and keeps options and
// examples in ASCII, so that they can be searched for and pasted.
func tidy(roff string) string {
	ascii := strings.NewReplacer(`\-`, `\-`, `-`, `\-`, `'`, `\(aq`, "`", `\(ga`, `~`, `\(ti`, `^`, `\(ha`)
	var lines []string
	var example bool
	for line := range strings.SplitSeq(roff, "\n") {
		var previous string
		if len(lines) > 0 {
			previous = lines[len(lines)-1]
		}
		switch {
		case line == ".EX":
			if !strings.HasPrefix(previous, ".S") {
				lines = append(lines, ".PP")
			}
			lines, example = append(lines, line), true
		case strings.HasPrefix(line, "."), strings.HasPrefix(line, `'\"`):
			lines, example = append(lines, line), false
		case example, previous == ".TP":
			lines = append(lines, ascii.Replace(line))
		default:
			lines = append(lines, wrap(ascii.Replace(line))...)
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

func wrap(text string) []string {
	var lines []string
	for word := range strings.FieldsSeq(text) {
		switch last := len(lines) - 1; {
		case last >= 0 && len(lines[last])+len(word) < lineWidth:
			lines[last] += " " + word
		case strings.HasPrefix(word, "."):
			lines = append(lines, `\&`+word) // or it would be a request
		default:
			lines = append(lines, word)
		}
	}
	return lines
}
