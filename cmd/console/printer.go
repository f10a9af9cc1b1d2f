package console

import (
	"cmp"
	"io"
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/term"
)

const (
	labelWidth   = 13
	minTextWidth = 20
	// maxTextWidth keeps prose easy to read in a wide window.
	maxTextWidth = 110
	eraseLine    = "\r\x1b[K"
)

// Printer writes to one stream.
type Printer struct {
	To io.Writer
	// Width is the terminal's, and 0 for a file or a pipe.
	Width int
	Color bool

	// step is the last one of Progress, and erasable says that it is still showing.
	step     string
	erasable bool
	err      error
}

// NewPrinter looks at what the file is. Only a terminal gets colour.
func NewPrinter(file *os.File) *Printer {
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return &Printer{To: file}
	}
	return &Printer{To: file, Width: cmp.Or(width, 80), Color: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// Terminal reports whether a person reads the stream as it is written.
func (p *Printer) Terminal() bool { return p.Width > 0 }

// Err returns the first error in writing.
func (p *Printer) Err() error { return p.err }

func (p *Printer) write(text string) {
	if p.erasable {
		text, p.erasable = eraseLine+text, false
	}
	_, err := io.WriteString(p.To, text)
	p.err = cmp.Or(p.err, err)
}

func (p *Printer) paint(out *strings.Builder, rows ...Line) {
	for _, row := range rows {
		for _, span := range row {
			if p.Color && span.Style != Plain && span.Text != "" {
				out.WriteString("\x1b[" + string(span.Style) + "m" + span.Text + "\x1b[0m")
			} else {
				out.WriteString(span.Text)
			}
		}
	}
}

// Say writes the parts as a line. It leaves wrapping to the terminal, so that
// a link or a token can be copied whole.
func (p *Printer) Say(parts ...any) { p.hang(nil, Text("  "), Text(parts...), 0) }

// Hang writes the parts after first, and each further row after rest. It wraps
// them itself, so that no text can reach the margin and pose as KAIWU's own.
func (p *Printer) Hang(first, rest Line, parts ...any) {
	width := 0
	if p.Terminal() {
		width = max(min(p.Width, maxTextWidth)-rest.width(), minTextWidth)
	}
	p.hang(first, rest, Text(parts...), width)
}

// Paragraph writes the parts wrapped, behind an indent.
func (p *Printer) Paragraph(indent string, parts ...any) {
	p.Hang(Text(indent), Text(indent), parts...)
}

func (p *Printer) hang(first, rest, body Line, width int) {
	var out strings.Builder
	margin := first.flat()
	for _, row := range body.rows() {
		for more := true; more; margin = rest {
			var tail Line
			if width > 0 {
				row, tail = row.cut(width, true)
			}
			p.paint(&out, margin, row)
			out.WriteByte('\n')
			row, more = tail, tail != nil
		}
	}
	p.write(out.String())
}

// Field writes a label, and its values under each other. With no value it writes nothing.
func (p *Printer) Field(label string, values ...Line) {
	blank := strings.Repeat(" ", labelWidth+2)
	first := Dim.Of("  ", label, blank[:max(labelWidth-len(label), 1)])
	for _, value := range values {
		if len(value) > 0 && (len(value) > 1 || value[0].Text != "") {
			p.Hang(first, Text(blank), value)
			first = Text(blank)
		}
	}
}

// Progress shows what is going on. On a terminal the next output replaces it.
// Elsewhere only a new step is written, and no count.
func (p *Printer) Progress(step, count string) {
	if p.Color {
		var out strings.Builder
		p.paint(&out, Dim.Of("  … ", step, count).flat().clipped(p.Width-1))
		p.write(out.String())
	} else if step != p.step {
		p.Say("  … ", step)
	}
	p.step, p.erasable = step, p.Color
}

// Settle takes away the line of Progress.
func (p *Printer) Settle() {
	if p.erasable {
		p.write("")
	}
}

// JSON writes a value as one line or, for a person, indented.
func (p *Printer) JSON(value any, indent bool) {
	options := []json.Options{jsontext.AllowInvalidUTF8(true), json.Deterministic(true)}
	if indent {
		options = append(options, jsontext.WithIndent("  "))
	}
	text, err := json.Marshal(value, options...)
	if p.err = cmp.Or(p.err, err); err == nil {
		p.write(escapeJSON(text) + "\n")
	}
}
