package bridge_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/sandbox"
	"kaiwu/bridge/scripted"
	"kaiwu/internal/testkit"
)

// Under Seatbelt, Node cannot watch a folder. Here it cannot on any system.
func TestDSHRunsWhereNoFolderCanBeWatched(t *testing.T) {
	t.Parallel()
	q, folder := newQuest(t, scripted.Run("sleep 1; echo ran")), t.TempDir()
	testkit.WriteFiles(t, folder, map[string]string{"unwatched.cjs": `
		require("fs").watch = () => { throw Object.assign(new Error("too many open files, watch"), { code: "EMFILE" }) }
		require("module").syncBuiltinESMExports()`})
	const polling = "CHOKIDAR_USEPOLLING"
	q.terms.ReadPaths = []string{folder}
	q.terms.Env = map[string]string{"NODE_OPTIONS": "--require " + filepath.Join(folder, "unwatched.cjs"), polling: sandbox.SeatbeltVariables("", "")[polling]}
	q.complete()
	require.Equal(t, "ran\n", q.said())
}
