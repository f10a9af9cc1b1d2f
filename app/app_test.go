package app_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/internal/testkit"
)

func TestAFolderThatServesAnotherPurposeLosesNothing(t *testing.T) {
	t.Parallel()
	for file, mode := range map[string]os.FileMode{".git/HEAD": 0o755, "cache/1/data": 0o755, "notes": 0o777 | os.ModeSticky} {
		home := protocol.Home(t.TempDir())
		testkit.WriteFiles(t, home.Path(), map[string]string{file: "mine"})
		require.NoError(t, os.Chmod(home.Path(), mode))

		_, err := app.Open(app.Options{Home: home})

		require.ErrorContains(t, err, "cannot become KAIWU's data folder")
		info, err := os.Stat(home.Path())
		require.NoError(t, err)
		require.Equal(t, mode|os.ModeDir, info.Mode())
	}

	home := protocol.Home(t.TempDir())
	testkit.WriteFiles(t, home.Path(), map[string]string{"scratch/notes": "mine"})
	a, err := app.Open(app.Options{Home: home})
	require.NoError(t, err)
	require.NoError(t, a.Close())
	require.FileExists(t, home.Path("scratch", "notes"))
}
