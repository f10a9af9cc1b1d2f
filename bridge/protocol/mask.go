package protocol

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"
)

// TokenPrefix starts every API token; TokenLength characters of base32 follow.
const (
	TokenPrefix = "kaiwu_"
	TokenLength = 26
)

// Masked stands where a secret stood.
const Masked = "[masked]"

// tailBytes is also the shortest key that is masked: a shorter one is a
// placeholder for a local server, and would match ordinary words.
const tailBytes = 8

var tokenPattern = regexp.MustCompile(TokenPrefix + `[A-Z2-7]{26}`)

// Fingerprint recognises a key without holding it, so that text can be checked
// while the keyring stays shut.
type Fingerprint struct {
	Length int    `json:"length"`
	Tail   uint16 `json:"tail"`
	SHA256 string `json:"sha256"`
}

// Masker finds stored keys and API tokens in text. The zero value finds tokens.
type Masker []Fingerprint

// LoadMasker knows every key that the data folder has seen.
func LoadMasker(home Home) (Masker, error) {
	var masker Masker
	text, err := os.ReadFile(home.Fingerprints())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return masker, json.Unmarshal(text, &masker)
}

// With returns a Masker that also knows key.
func (m Masker) With(key string) Masker {
	if len(key) < tailBytes {
		return m
	}
	var window uint64
	for _, b := range []byte(key) {
		window = window<<8 | uint64(b)
	}
	fingerprint := Fingerprint{len(key), tailHash(window), Hash([]byte(key))}
	if slices.Contains(m, fingerprint) {
		return m
	}
	return append(slices.Clip(m), fingerprint)
}

func tailHash(window uint64) uint16 { return uint16(window * 0x9E3779B97F4A7C15 >> 48) }

// spans returns where secrets stand in text, spelled out or in escapes, in
// order of their start.
func (m Masker) spans(text []byte) [][]int {
	found := m.plainSpans(text)
	if plain, shifts := unescape(text); shifts != nil {
		for _, span := range m.plainSpans(plain) {
			found = append(found, []int{shifts.origin(span[0]), shifts.origin(span[1])})
		}
	}
	slices.SortFunc(found, slices.Compare)
	return found
}

func (m Masker) plainSpans(text []byte) [][]int {
	var found [][]int
	if bytes.Contains(text, []byte(TokenPrefix)) {
		found = tokenPattern.FindAllIndex(text, -1)
	}
	for _, key := range m {
		var window uint64
		for i, b := range text {
			window = window<<8 | uint64(b)
			if start := i + 1 - key.Length; tailHash(window) == key.Tail && start >= 0 && Hash(text[start:i+1]) == key.SHA256 {
				found = append(found, []int{start, i + 1})
			}
		}
	}
	return found
}

// Contains reports whether text holds a secret.
func (m Masker) Contains(text []byte) bool { return len(m.spans(text)) > 0 }

// Mask returns text with every secret replaced.
func (m Masker) Mask(text []byte) []byte {
	masked, _ := replaceSpans(text, m.spans(text), 0)
	return masked
}

// MaskString is Mask for a string.
func (m Masker) MaskString(text string) string { return string(m.Mask([]byte(text))) }

// replaceSpans masks text, whose first done bytes belong to a secret that is
// masked already. It also returns how far the last secret runs past its end.
func replaceSpans(text []byte, spans [][]int, done int) (masked []byte, beyond int) {
	if len(spans) == 0 && done == 0 {
		return text, 0
	}
	for _, span := range spans {
		if span[0] >= len(text) {
			break
		} else if span[0] >= done {
			masked = append(append(masked, text[done:span[0]]...), Masked...)
		}
		done = max(done, span[1])
	}
	return append(masked, text[min(done, len(text)):]...), max(0, done-len(text))
}

// Writer masks a stream, however it is cut into writes. It holds back what
// could be the start of a secret until Close, which leaves out open.
func (m Masker) Writer(out io.Writer) io.WriteCloser {
	longest := len(TokenPrefix) + TokenLength
	for _, key := range m {
		longest = max(longest, key.Length)
	}
	return &maskWriter{masker: m, out: out, longest: longest * maxEscapeBytes}
}

type maskWriter struct {
	masker  Masker
	out     io.Writer
	longest int
	held    []byte
	covered int
}

func (w *maskWriter) Write(chunk []byte) (int, error) {
	w.held = append(w.held, chunk...)
	// No secret holds a line break, so whole lines need not wait.
	return len(chunk), w.release(max(len(w.held)-w.longest, bytes.LastIndexByte(w.held, '\n')+1))
}

func (w *maskWriter) Close() error { return w.release(len(w.held)) }

func (w *maskWriter) release(cut int) error {
	if cut == 0 {
		return nil
	}
	var masked []byte
	masked, w.covered = replaceSpans(w.held[:cut], w.masker.spans(w.held), w.covered)
	_, err := w.out.Write(masked)
	w.held = append(w.held[:0], w.held[cut:]...)
	return err
}
