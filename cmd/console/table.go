package console

import (
	"slices"
	"strings"
)

const columnGap = 2

// Table collects rows, to write them in columns.
type Table struct {
	// Prose is the column, if not the first, that gives way before the others.
	Prose int

	rows [][]Line
}

// NewTable starts a table with these headings.
func NewTable(headings ...any) *Table {
	table := &Table{}
	styled := make([]any, len(headings))
	for i, heading := range headings {
		styled[i] = Dim.Of(heading)
	}
	table.Add(styled...)
	return table
}

// Add appends a row with one cell for each heading.
func (t *Table) Add(cells ...any) {
	row := make([]Line, len(cells))
	for i, cell := range cells {
		row[i] = Text(cell).flat()
	}
	t.rows = append(t.rows, row)
}

// Table writes the table. On a narrow terminal the widest columns give way.
func (p *Printer) Table(t *Table) {
	widths := make([]int, len(t.rows[0]))
	for _, row := range t.rows {
		for i, cell := range row {
			widths[i] = max(widths[i], cell.width())
		}
	}
	excess := columnGap*(len(widths)-1) - p.Width
	for _, width := range widths {
		excess += width
	}
	if t.Prose > 0 && p.Terminal() {
		given := max(min(excess, widths[t.Prose]-minTextWidth), 0)
		widths[t.Prose], excess = widths[t.Prose]-given, excess-given
	}
	for ; p.Terminal() && excess > 0 && slices.Max(widths) > minTextWidth/2; excess-- {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	var out strings.Builder
	for _, row := range t.rows {
		gap := 0
		for i, cell := range row {
			cell = cell.clipped(widths[i])
			width := cell.width()
			if width > 0 {
				out.WriteString(strings.Repeat(" ", gap))
				p.paint(&out, cell)
				gap = 0
			}
			gap += widths[i] - width + columnGap
		}
		out.WriteByte('\n')
	}
	p.write(out.String())
}
