package app

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

func TestAnInboxThatIsRewrittenDuringASyncIsReadFromItsStart(t *testing.T) {
	t.Parallel()
	inbox := filepath.Join(t.TempDir(), "events.jsonl")
	var cursor store.Cursor
	sync := func(meanwhile string) (read string) {
		require.NoError(t, eachUnread(inbox, cursor, false, func(file *inboxFile, from protocol.Position) error {
			text, err := io.ReadAll(file.linesFrom(from))
			require.NoError(t, os.WriteFile(inbox, []byte(meanwhile), 0o600))
			read, cursor = string(text), file.cursorAt(protocol.Position{Offset: file.size}, true)
			return err
		}))
		return read
	}
	require.NoError(t, os.WriteFile(inbox, []byte("old\n"), 0o600))

	require.Equal(t, "old\n", sync("new\nfile\n"))
	require.Equal(t, "new\nfile\n", sync("new\nfile\ngrew\n"))
	require.Equal(t, "grew\n", sync(""))
}
