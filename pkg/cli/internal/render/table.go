package render

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"
	"golang.org/x/term"
)

const (
	columnGap = 2
	// fieldWidth fits the longest name of a field.
	fieldWidth = 11
)

// Table is rows in aligned columns. A cell is any value, or a [Styled] one.
type Table struct {
	out    *Output
	rows   [][]string
	widths []int
}

// Table starts a table with the given headings, if any.
func (o *Output) Table(headings ...string) *Table {
	t := &Table{out: o}
	if len(headings) > 0 {
		cells := make([]any, len(headings))
		for i, heading := range headings {
			cells[i] = Bold(heading)
		}
		t.Row(cells...)
	}
	return t
}

// Row adds a row. An empty cell shows as "-", so that scripts can count columns.
func (t *Table) Row(cells ...any) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = cmp.Or(t.out.cell(cell), "-")
		if i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		t.widths[i] = max(t.widths[i], text.StringWidthWithoutEscSequences(row[i]))
	}
	t.rows = append(t.rows, row)
}

// Print writes the table. Rows too wide for a terminal lose their ends.
func (t *Table) Print() {
	t.out.printClipped(t.lines()...)
}

// Show is [Output.Statusf] for a table. It leaves out the rows that the terminal has no room for, since they could not be erased.
func (t *Table) Show() {
	if !t.out.escapes {
		return
	}
	lines := t.lines()
	if _, height, err := term.GetSize(int(t.out.terminal.Fd())); err == nil && height > 2 && len(lines) >= height {
		lines = append(lines[:height-2], fmt.Sprintf("and %d more", len(lines)-height+2))
	}
	for i, line := range lines {
		lines[i] = clip(line, cmp.Or(t.out.Width(), defaultWidth)-1)
	}
	t.out.replaceStatus(strings.Join(lines, "\n"), true)
}

func (t *Table) lines() []string {
	lines := make([]string, len(t.rows))
	for n, row := range t.rows {
		for i := range len(row) - 1 {
			row[i] = text.Pad(row[i], t.widths[i]+columnGap, ' ')
		}
		lines[n] = strings.Join(row, "")
	}
	return lines
}

// Rowf is [Output.Linef] for a row of a table too long to align: on a terminal it takes one line.
func (o *Output) Rowf(format string, args ...any) { o.printClipped(o.sprintf(format, args...)) }

// printClipped makes one write, however many lines there are.
func (o *Output) printClipped(lines ...string) {
	var all strings.Builder
	width := o.Width()
	for _, line := range lines {
		if width > 0 {
			line = clip(line, width)
		}
		all.WriteString(line + "\n")
	}
	if len(lines) > 0 {
		o.print(all.String())
	}
}

// Field prints one named value of a record, unless it is empty.
func (o *Output) Field(name string, value any) {
	if o.cell(value) != "" {
		o.Itemf(value, "%s ", Faint(name).Pad(fieldWidth))
	}
}
