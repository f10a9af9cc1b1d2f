package protocol_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
)

func readLines(t *testing.T, text []byte, from protocol.Position) (lines []protocol.Line) {
	for line, err := range protocol.Lines(bytes.NewReader(text[from.Offset:]), from) {
		require.NoError(t, err)
		lines = append(lines, line)
	}
	return lines
}

func TestManyWritersAppendWholeLinesAfterOneThatDied(t *testing.T) {
	t.Parallel()
	inbox := filepath.Join(t.TempDir(), "events.jsonl")
	require.NoError(t, os.WriteFile(inbox, []byte(`{"schema":"kai`), 0o600))
	failures := make([]error, 20)
	var writers sync.WaitGroup
	for i := range failures {
		writers.Go(func() {
			failures[i] = protocol.AppendEvent(inbox, protocol.Event{
				ID: fmt.Sprint(i), Type: protocol.EventProgress, Title: strings.Repeat("长", 300), Summary: strings.Repeat("x", 100_000), OccurredAt: time.Now(),
			})
		})
	}
	writers.Wait()
	require.Equal(t, make([]error, 20), failures)

	text, err := os.ReadFile(inbox)
	require.NoError(t, err)
	lines := readLines(t, text, protocol.Position{})
	require.Len(t, lines, 21)
	for _, line := range lines[1:] {
		event, err := line.Event()
		require.NoError(t, err)
		require.Len(t, []rune(event.Title), protocol.MaxTitleRunes)
	}
}

func TestALineIsUnfinishedAtEveryByteBeforeItsLast(t *testing.T) {
	t.Parallel()
	text := []byte("\ufeff" + eventWith(`"summary":"开物 \u4f60\ud83d\ude00","payload":{"n":-1.5e3,"ok":true}`))
	for cut := 1; cut <= len(text); cut++ {
		line := readLines(t, text[:cut], protocol.Position{})[0]
		require.Equal(t, cut < len(text) && len(line.Text) > 0, line.Unfinished, "%q", text[:cut])
	}
}

func TestOnlyALinesOwnTextCountsTowardsTheLimit(t *testing.T) {
	t.Parallel()
	full := eventWith(`"summary":"` + strings.Repeat("x", protocol.MaxEventBytes-len(eventWith(`"summary":""`))) + `"`)
	text := full + "\r\n" + strings.Repeat("\x00", protocol.MaxEventBytes+1) + eventWith(`"n":1`) + "\n" + strings.Repeat(full, 2) + "\n" + eventWith(`"n":2`)

	lines := readLines(t, []byte(text), protocol.Position{})

	require.Len(t, lines, 4)
	for i, line := range lines {
		if _, err := line.Event(); i == 2 {
			require.ErrorContains(t, err, "over the limit of 16 MiB")
			require.Less(t, len(line.Text), protocol.MaxEventBytes+1<<20)
		} else {
			require.NoError(t, err)
		}
	}
}

func FuzzAnInboxReadInTwoPartsLosesNoEvent(f *testing.F) {
	f.Add([]byte("\ufeff"+eventWith(`"summary":"开物"`)+"\r\n\nbad\n\x00"+eventWith(`"n":1`)), uint(2))
	f.Add([]byte(eventWith(`"n":1`)+"\n{"), uint(60))
	f.Fuzz(func(t *testing.T, text []byte, cut uint) {
		events := func(text []byte, at protocol.Position) (found []string, _ protocol.Position) {
			for _, line := range readLines(t, text, at) {
				require.Equal(t, int64(bytes.Count(text[:at.Offset], []byte("\n"))+1), line.Number)
				if line.Unfinished {
					return found, at
				}
				if _, err := line.Event(); err == nil {
					found = append(found, fmt.Sprint(line.Number, " ", string(line.Text)))
				}
				at = line.End
			}
			require.Len(t, text, int(at.Offset))
			return found, at
		}
		whole, _ := events(text, protocol.Position{})
		first, at := events(text[:cut%uint(len(text)+1)], protocol.Position{})
		second, _ := events(text, at)
		require.Subset(t, append(first, second...), whole)
	})
}
