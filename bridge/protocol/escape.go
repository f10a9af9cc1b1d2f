package protocol

import (
	"bytes"
	"encoding/hex"
	"sort"
)

// JSON inside JSON doubles its backslashes: these are four levels of it.
const (
	maxBackslashes = 15
	maxEscapeBytes = maxBackslashes + len("u002f")
)

// shift says that from plain on, unescaped text is by bytes shorter than its source.
type shift struct{ plain, by int }

type shifts []shift

func (s shifts) origin(plain int) int {
	if i := sort.Search(len(s), func(i int) bool { return s[i].plain > plain }); i > 0 {
		return plain + s[i-1].by
	}
	return plain
}

// unescape undoes the ways in which JSON and URLs spell a key's characters:
// \u003d, \/ and %2F. The text around them need not be valid. With no escape
// in text, there are no shifts.
func unescape(text []byte) (plain []byte, moved shifts) {
	copied := 0
	for at := 0; ; {
		next := bytes.IndexAny(text[at:], `\%`)
		if next < 0 {
			break
		}
		at += next
		character, size := readEscape(text[at:])
		if character > ' ' && character <= '~' {
			plain, copied = append(append(plain, text[copied:at]...), character), at+size
			moved = append(moved, shift{len(plain), copied - len(plain)})
		}
		at += size
	}
	if moved == nil {
		return nil, nil
	}
	return append(plain, text[copied:]...), moved
}

// readEscape returns the character 0 for a backslash or a percent sign that starts none.
func readEscape(text []byte) (character byte, size int) {
	backslashes := len(text) - len(bytes.TrimLeft(text, `\`))
	digits := 1
	switch rest := text[backslashes:]; {
	case backslashes == 0:
	case backslashes <= maxBackslashes && bytes.HasPrefix(rest, []byte("/")):
		return '/', backslashes + 1
	case backslashes <= maxBackslashes && bytes.HasPrefix(rest, []byte("u00")):
		digits = backslashes + len("u00")
	default:
		return 0, backslashes
	}
	var decoded [1]byte
	if count, _ := hex.Decode(decoded[:], text[digits:min(digits+2, len(text))]); count == 0 {
		return 0, digits
	}
	return decoded[0], digits + 2
}
