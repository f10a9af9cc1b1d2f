package harness

import (
	"fmt"
	"io"
	"iter"

	"kaiwu/bridge/protocol"
)

// Lines yields a stream's lines that are not blank, in bounded memory, until
// it ends or fails. A line over the limit becomes a notice in the transcript.
func (p Process) Lines(stream io.Reader) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for line, err := range protocol.Lines(stream, protocol.Position{}) {
			switch {
			case err != nil:
				return
			case line.TooLong:
				p.Emit(protocol.Entry{Kind: protocol.EntryNotice, Text: fmt.Sprintf(
					"A line of the harness's output was over %d MiB and is left out.", protocol.MaxEventBytes>>20)})
			case len(line.Text) > 0 && !yield(line.Text):
				return
			}
		}
	}
}
