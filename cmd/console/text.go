package console

import (
	"fmt"
	"strings"

	"github.com/rivo/uniseg"
)

// Style is how a Span looks where there is colour.
type Style string

// The styles, as the parameters of a terminal's SGR sequence.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Accent Style = "35"
	// Command is for text that a shell reads, where every space counts.
	Command Style = "36"
)

// Span is text in one style.
type Span struct {
	Text  string
	Style Style
}

// Line is a run of spans.
type Line []Span

// Of returns the parts, written one after the other, in this style.
func (s Style) Of(parts ...any) Line {
	line := make(Line, 0, len(parts))
	for _, part := range parts {
		if styled, ok := part.(Line); ok {
			line = append(line, styled...)
		} else {
			line = append(line, Span{fmt.Sprint(part), s})
		}
	}
	return line
}

// Text returns the parts in no style of their own.
func Text(parts ...any) Line { return Plain.Of(parts...) }

// Dotted joins the parts that are not empty.
func Dotted(parts ...any) Line {
	var line Line
	for _, part := range parts {
		if next := Text(part); next.width() > 0 && line != nil {
			line = Text(line, Dim.Of(" · "), next)
		} else if next.width() > 0 {
			line = next
		}
	}
	return line
}

func (l Line) width() (width int) {
	for _, span := range l {
		width += uniseg.StringWidth(span.Text)
	}
	return width
}

// rows makes a line safe, and splits it at its line feeds.
func (l Line) rows() []Line {
	rows := []Line{nil}
	for _, span := range l {
		for i, text := range strings.Split(visible(span.Text, span.Style == Command), "\n") {
			if i > 0 {
				rows = append(rows, nil)
			}
			rows[len(rows)-1] = append(rows[len(rows)-1], Span{text, span.Style})
		}
	}
	return rows
}

// flat makes a line safe, and keeps it on one row.
func (l Line) flat() Line {
	flat := make(Line, len(l))
	for i, span := range l {
		flat[i] = Span{Flat(span.Text), span.Style}
	}
	return flat
}

// cut splits a row after at most width columns, at the end of a word if atWord
// and there is one. The head is never empty.
func (l Line) cut(width int, atWord bool) (head, tail Line) {
	type place struct{ span, offset int }
	var fits, word place
	for i, span := range l {
		for rest, state := span.Text, -1; rest != ""; {
			var cluster string
			var bounds int
			cluster, rest, bounds, state = uniseg.StepString(rest, state)
			if width -= bounds >> uniseg.ShiftWidth; width < 0 && fits != (place{}) {
				if atWord && word != (place{}) {
					fits = word
				}
				split := l[fits.span]
				return append(l[:fits.span:fits.span], Span{split.Text[:fits.offset], split.Style}),
					append(Line{{split.Text[fits.offset:], split.Style}}, l[fits.span+1:]...)
			}
			if fits = (place{i, len(span.Text) - len(rest)}); cluster == " " || bounds&uniseg.MaskLine == uniseg.LineCanBreak {
				word = fits
			}
		}
	}
	return l, nil
}

// clipped shortens a row to width columns.
func (l Line) clipped(width int) Line {
	if l.width() <= width {
		return l
	}
	head, _ := l.cut(width-1, false)
	return append(head, Span{"…", Dim})
}
