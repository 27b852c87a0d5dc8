package manual

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Section returns the part of the page under a heading of the second level.
func (p Page) Section(tb testing.TB, heading string) Page {
	tb.Helper()
	_, text, found := strings.Cut(p.Text, "\n## "+heading+"\n")
	if !found {
		tb.Fatalf("%s has no section %q", p.Path, heading)
	}
	text, _, _ = strings.Cut(text, "\n## ")
	return Page{Path: p.Path, Text: text}
}

// Example is a block of shell commands, with the text block that follows it.
type Example struct {
	Script string
	// Output is empty if the page shows none.
	Output string
}

// Examples returns the page's shell blocks, in order.
func (p Page) Examples() []Example {
	var examples []Example
	previous := ""
	for _, match := range codeBlock.FindAllStringSubmatch(p.Text, -1) {
		switch language, code := match[1], match[2]; {
		case language == "sh":
			examples = append(examples, Example{Script: code})
		case language == "text" && previous == "sh":
			examples[len(examples)-1].Output = code
		}
		previous = match[1]
	}
	return examples
}

// varying matches what differs between two runs: IDs, commit hashes and durations.
var varying = regexp.MustCompile(`\b([a-z]+_[a-z2-7]{12}|[0-9a-f]{7,40}|(\d+[dhms])+)\b`)

// Check requires that each line of the example's output was printed. A line "…" stands for lines that are left out.
func (e Example) Check(tb testing.TB, printed string) {
	tb.Helper()
	lines := stableLines(printed)
	for _, line := range stableLines(e.Output) {
		if line != "…" && !slices.Contains(lines, line) {
			tb.Errorf("the manual shows %q after:\n%s\nbut that printed:\n%s", line, e.Script, printed)
			return
		}
	}
}

func stableLines(text string) []string {
	var lines []string
	for line := range strings.Lines(varying.ReplaceAllString(text, "_")) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return lines
}
