// Package input reads the files that people write by hand, as they save them.
package input

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxBytes is the limit of such a file.
const MaxBytes = 2 << 20

// Open opens a file, or standard input for "-".
func Open(name string) (io.ReadCloser, error) {
	if name == "-" {
		return io.NopCloser(os.Stdin), nil
	}
	return os.Open(name)
}

// Label is what to call the file in a message.
func Label(name string) string {
	if name == "-" {
		return "standard input"
	}
	return name
}

// Text reads a file in UTF-8, or in UTF-16 with its byte order mark.
func Text(name string) (string, error) {
	file, err := Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), MaxBytes+1))
	switch {
	case err != nil:
		return "", err
	case len(text) > MaxBytes:
		return "", fmt.Errorf("%s is over the limit of %d MiB.", Label(name), MaxBytes>>20)
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return "", fmt.Errorf("%s is not UTF-8 text. Save it as UTF-8.", Label(name))
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), nil
}
