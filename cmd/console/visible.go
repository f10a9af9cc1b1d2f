// Package console writes for a person at a terminal. All text passes through
// it as data, so nothing that a user or an agent wrote can move the cursor,
// hide a word or reorder one.
package console

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	joiner           = '\u200d'
	textSelector     = '\ufe0e'
	emojiSelector    = '\ufe0f'
	ideographicSpace = '\u3000'
	brailleBlank     = '\u2800'
)

// hidden reports a character that a terminal obeys, or draws as nothing.
func hidden(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return r == brailleBlank || r != ideographicSpace &&
		unicode.In(r, unicode.Cc, unicode.Cf, unicode.Z, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// shapesEmoji reports a selector or a joiner that does its usual work.
func shapesEmoji(previous, r rune, rest string) bool {
	next, _ := utf8.DecodeRuneInString(rest)
	switch r {
	case textSelector, emojiSelector:
		return unicode.Is(unicode.So, previous)
	case joiner:
		return (unicode.In(previous, unicode.So, unicode.Sk) || previous == emojiSelector) && unicode.Is(unicode.So, next)
	}
	return false
}

// visible spells out each hidden character, and each byte that is not UTF-8.
// It keeps line feeds. In a command, only an ASCII space may look like one.
func visible(text string, command bool) string {
	var out strings.Builder
	out.Grow(len(text))
	for previous := rune(0); text != ""; {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '\n' && command:
			out.WriteString("↵\n")
		case r == '\n':
			out.WriteByte('\n')
		case r == '\t':
			out.WriteString("    ")
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, "<0x%02X>", text[0])
		case hidden(r) && !shapesEmoji(previous, r, text[size:]), command && r == ideographicSpace:
			fmt.Fprintf(&out, "<%U>", r)
		default:
			out.WriteString(text[:size])
		}
		previous, text = r, text[size:]
	}
	return out.String()
}

// Flat returns text as one line that is safe to print.
func Flat(text string) string { return strings.ReplaceAll(visible(text, false), "\n", "↵") }

// escapeJSON gives JSON the same meaning in characters that are safe to print.
func escapeJSON(text []byte) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range string(text) {
		if r < ' ' || !hidden(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}
