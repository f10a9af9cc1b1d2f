package view

import (
	"bufio"
	"errors"
	"io"
	"strings"

	"kaiwu/bridge/protocol"
	. "kaiwu/cmd/console" //nolint:staticcheck // Its styles are this package's vocabulary.
)

// foldedLines is how much of a tool's call or output a folded transcript shows.
const foldedLines = 8

// Entry writes one entry of a transcript.
func Entry(p *Printer, entry protocol.Entry, fold bool) {
	text := strings.TrimRight(strings.ReplaceAll(entry.Text, "\r\n", "\n"), "\n")
	gutter := Dim.Of("    │ ")
	switch entry.Kind {
	case protocol.EntryMessage:
		p.Hang(Accent.Of("  ● "), Text("    "), text)
	case protocol.EntryToolCall:
		p.Hang(Dim.Of("    ", entry.Tool, " › "), Text("      ", strings.Repeat(" ", min(len(entry.Tool), 20)+1)), folded(Bold, text, fold))
	case protocol.EntryToolResult:
		if entry.Failed {
			gutter = Red.Of("    ✗ ")
		}
		if text != "" || entry.Failed {
			p.Hang(gutter, Dim.Of("    │ "), folded(Dim, text, fold))
		}
	default:
		p.Hang(Dim.Of("  · "), Text("    "), folded(Dim, text, fold))
	}
}

// folded keeps both ends: a command starts with its point, and output ends with it.
func folded(style Style, text string, fold bool) Line {
	lines := strings.Split(text, "\n")
	if !fold || len(lines) <= foldedLines+1 {
		return style.Of(text)
	}
	const half = foldedLines / 2
	return style.Of(strings.Join(lines[:half], "\n"), Dim.Of("\n… ", Count(len(lines)-foldedLines, "more line"), "\n"), strings.Join(lines[len(lines)-half:], "\n"))
}

// Lines writes a log.
func Lines(p *Printer, log io.Reader) error {
	return eachLine(log, func(line string) { p.Say(strings.TrimSuffix(line, "\r")) })
}

// Patch writes a diff in colour.
func Patch(p *Printer, patch io.Reader) error {
	inHunk := false
	return eachLine(patch, func(line string) {
		style := Plain
		switch {
		case strings.HasPrefix(line, "diff --git "):
			style, inHunk = Bold, false
		case strings.HasPrefix(line, "@@"):
			style, inHunk = Accent, true
		case !inHunk:
			style = Dim
		case strings.HasPrefix(line, "+"):
			style = Green
		case strings.HasPrefix(line, "-"):
			style = Red
		}
		p.Say(style.Of(line))
	})
}

func eachLine(from io.Reader, use func(string)) error {
	for lines := bufio.NewReader(from); ; {
		line, err := lines.ReadString('\n')
		if line != "" {
			use(strings.TrimSuffix(line, "\n"))
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// Files lists the files of a diff.
func Files(p *Printer, files []protocol.ChangedFile) {
	p.Field("Files", each(files, func(f protocol.ChangedFile) Line {
		size, name := Text(Green.Of("+", f.Additions), " ", Red.Of("-", f.Deletions)), Flat(f.Path)
		if f.Binary {
			size = Dim.Of("binary")
		}
		if f.OldPath != "" && f.OldPath != f.Path {
			name = Flat(f.OldPath) + " → " + name
		}
		return Text(Dim.Of(f.Status, strings.Repeat(" ", max(9-len(f.Status), 1))), name, "  ", size)
	})...)
}
