package render

import (
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
)

// Table is rows in aligned columns. A cell is any value, or a [Styled] one.
type Table struct {
	out    *Output
	writer table.Writer
}

// Table starts a table with the given headings, if any.
func (o *Output) Table(headings ...string) *Table {
	writer := table.NewWriter()
	writer.SetStyle(table.Style{Box: table.BoxStyle{PaddingRight: "  "}})
	writer.SuppressTrailingSpaces()
	t := &Table{out: o, writer: writer}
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
	row := make(table.Row, len(cells))
	for i, cell := range cells {
		if row[i] = t.out.cell(cell); row[i] == "" {
			row[i] = "-"
		}
	}
	t.writer.AppendRow(row)
}

// Print writes the table. Rows too wide for a terminal lose their ends.
func (t *Table) Print() {
	width := t.out.Width()
	for line := range strings.Lines(t.writer.Render()) {
		line = strings.TrimRight(line, " \n")
		if width > 0 {
			line = text.Snip(line, width, "…")
		}
		t.out.print(line + "\n")
	}
}

// fieldWidth fits the longest name of a field.
const fieldWidth = 12

// Field prints one named value of a record, unless it is empty. Further lines of a [Block] are indented.
func (o *Output) Field(name string, value any) {
	cell := strings.TrimRight(o.cell(value), "\n")
	if cell == "" {
		return
	}
	label := o.paint(text.Pad(Line(name), fieldWidth-1, ' '), text.Faint)
	o.print(label + " " + strings.ReplaceAll(cell, "\n", "\n"+strings.Repeat(" ", fieldWidth)) + "\n")
}
