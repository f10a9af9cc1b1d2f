package bridge

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"kaiwu/bridge/protocol"
)

// roomForCut is more than cutMark ever takes.
const roomForCut = 128

func cutMark(size int64) string { return fmt.Sprintf("\n[KAIWU left out %d bytes here]\n", size) }

// clip masks text, and then keeps its start and end within limit bytes.
func clip(masker protocol.Masker, text string, limit int) string {
	if text = strings.ToValidUTF8(masker.MaskString(text), "\uFFFD"); len(text) <= limit {
		return text
	}
	half := (limit - roomForCut) / 2
	return strings.ToValidUTF8(text[:half]+cutMark(int64(len(text)-2*half))+text[len(text)-half:], "")
}

// ending keeps the last bytes of a stream.
type ending struct {
	limit int
	total int64
	kept  []byte
}

func (e *ending) Write(chunk []byte) (int, error) {
	e.total += int64(len(chunk))
	if e.kept = append(e.kept, chunk...); len(e.kept) > 2*e.limit {
		e.kept = append(e.kept[:0], e.bytes()...)
	}
	return len(chunk), nil
}

func (e *ending) bytes() []byte { return e.kept[max(0, len(e.kept)-e.limit):] }

func createEvidence(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|syscall.O_NOFOLLOW, 0o600)
}

// commandLog is the masked output of commands. Its start is written as it
// comes; of the rest, only the end is kept.
type commandLog struct {
	io.WriteCloser
	body *logBody
}

type logBody struct {
	file *os.File
	room int
	rest ending
	err  error
}

func createLog(path string, masker protocol.Masker) (commandLog, error) {
	const half = (protocol.MaxCheckOutputBytes - roomForCut) / 2
	file, err := createEvidence(path)
	body := &logBody{file: file, room: half, rest: ending{limit: half}}
	return commandLog{masker.Writer(body), body}, err
}

func (b *logBody) Write(chunk []byte) (int, error) {
	start := chunk[:min(len(chunk), b.room)]
	if b.room -= len(start); len(start) > 0 && b.err == nil {
		_, b.err = b.file.Write(start)
	}
	_, _ = b.rest.Write(chunk[len(start):])
	return len(chunk), nil
}

// Close reports any write that failed.
func (l commandLog) Close() error {
	_ = l.WriteCloser.Close()
	end := l.body.rest.bytes()
	if lost := l.body.rest.total - int64(len(end)); lost > 0 {
		end = append([]byte(cutMark(lost)), end...)
	}
	_, err := l.body.file.Write(end)
	return errors.Join(cmp.Or(l.body.err, err), l.body.file.Close())
}

// transcript writes TranscriptFile, one whole line at a time.
type transcript struct {
	masker protocol.Masker
	// fail stops the attempt: work that cannot be recorded must not go on.
	fail func(error)

	mutex sync.Mutex
	file  *os.File
	size  int64
	over  bool
}

func (t *transcript) add(entry protocol.Entry) {
	entry.Text = clip(t.masker, entry.Text, protocol.MaxEntryBytes)
	entry.Tool, entry.CallID = clip(t.masker, entry.Tool, maxNameBytes), clip(t.masker, entry.CallID, maxNameBytes)
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.over {
		return
	}
	line := encodeEntry(entry)
	if t.over = t.size+int64(len(line)) > protocol.MaxTranscriptBytes-2*roomForCut; t.over {
		line = encodeEntry(protocol.Entry{Kind: protocol.EntryNotice, Text: fmt.Sprintf(
			"The transcript reached its limit of %d MiB, and the rest is left out.", protocol.MaxTranscriptBytes>>20)})
	}
	if _, err := t.file.Write(line); err != nil {
		t.over = true
		_ = t.file.Truncate(t.size)
		t.fail(err)
	}
	t.size += int64(len(line))
}

func encodeEntry(entry protocol.Entry) []byte {
	entry.At = time.Now().UTC()
	line, _ := json.Marshal(entry, jsontext.AllowInvalidUTF8(true))
	return append(line, '\n')
}

// close lets nothing change the file after its hash is taken.
func (t *transcript) close() error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.over = true
	return t.file.Close()
}
