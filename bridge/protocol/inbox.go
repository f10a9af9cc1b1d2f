package protocol

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sys/unix"
)

// AppendEvent adds one whole line to an Inbox. All but progress is flushed to
// disk before it returns.
func AppendEvent(inbox string, event Event) error {
	event.Schema = EventSchema
	if title := []rune(event.Title); len(title) > MaxTitleRunes {
		event.Title = string(title[:MaxTitleRunes-1]) + "…"
	}
	line, err := json.Marshal(event, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(inbox), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(inbox, os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := appendLine(file, line); err != nil || event.Type == EventProgress {
		return err
	}
	return file.Sync()
}

func appendLine(file *os.File, line []byte) error {
	if err := flock(file, unix.LOCK_EX); err != nil {
		return err
	}
	defer flock(file, unix.LOCK_UN) //nolint:errcheck // Closing frees it too.
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	// A writer that died in mid-line must not spoil the next line.
	last := []byte{'\n'}
	if size > 0 {
		if _, err := file.ReadAt(last, size-1); err != nil {
			return err
		}
	}
	if last[0] != '\n' {
		line = append([]byte{'\n'}, line...)
	}
	// On a full disk, half a line would only be set aside.
	if _, err := file.Write(append(line, '\n')); err != nil {
		return errors.Join(err, file.Truncate(size))
	}
	if size == 0 {
		return Flush(filepath.Dir(file.Name()))
	}
	return nil
}

// Position is how far an Inbox has been read.
type Position struct {
	Offset   int64 `json:"offset"`
	Newlines int64 `json:"newlines"`
}

// Line is one line of an Inbox.
type Line struct {
	Number int64
	// Text is empty for a blank line, and only the start of one that is too long.
	Text    []byte
	TooLong bool
	// Unfinished marks a last line whose writer may still be writing it.
	Unfinished bool
	End        Position
}

// Event parses the line.
func (l Line) Event() (*Event, error) {
	if l.TooLong {
		return nil, fmt.Errorf("the line is over the limit of %d MiB", MaxEventBytes>>20)
	}
	return ParseEvent(l.Text)
}

// Lines yields the lines of an Inbox whose reader stands at from, in memory
// that the longest allowed line bounds.
func Lines(reader io.Reader, from Position) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		buffered := bufio.NewReaderSize(reader, 64<<10)
		for at := from; ; {
			line, err := readLine(buffered, at)
			if err != nil && !errors.Is(err, io.EOF) {
				yield(line, err)
				return
			}
			if line.End == at || !yield(line, nil) || err != nil {
				return
			}
			at = line.End
		}
	}
}

// padding may stand around a line. A file that is truncated under a writer
// that does not append fills up with NULs.
const padding = " \t\r\n\x00\ufeff"

func readLine(reader *bufio.Reader, at Position) (Line, error) {
	line := Line{Number: at.Newlines + 1, End: at}
	err := bufio.ErrBufferFull
	for errors.Is(err, bufio.ErrBufferFull) {
		var piece []byte
		piece, err = reader.ReadSlice('\n')
		line.End.Offset += int64(len(piece))
		if len(line.Text) == 0 {
			piece = bytes.TrimLeft(piece, padding)
		}
		if !line.TooLong {
			line.TooLong = len(line.Text)+len(bytes.TrimRight(piece, "\r\n")) > MaxEventBytes
			line.Text = append(line.Text, piece...)
		}
	}
	line.Text = bytes.Trim(line.Text, padding)
	if err == nil {
		line.End.Newlines++
	} else {
		line.Unfinished = line.TooLong || isCutShort(line.Text)
	}
	return line, err
}

func isCutShort(text []byte) bool {
	if len(text) > 0 && bytes.HasPrefix(byteOrderMark, text) {
		return true
	}
	err := jsontext.NewDecoder(bytes.NewReader(text), allowLoneSurrogates).SkipValue()
	return errors.Is(err, io.ErrUnexpectedEOF)
}
