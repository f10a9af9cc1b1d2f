package runtimes

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"kaiwu/internal/testkit"
)

func TestARuntimeGoesOnceNoKAIWUPinsItAndNoneRuns(t *testing.T) {
	// This test's own pin stands for one that an earlier KAIWU at the same path had.
	old, err := mirroredPin(t, func(http.ResponseWriter, *http.Request) bool { return false }).install(t.Context(), false, ignoreProgress)
	require.NoError(t, err)
	pinned, err := loadPin("codex")
	require.NoError(t, err)
	current, err := pinned.dir()
	require.NoError(t, err)
	require.NoError(t, os.Mkdir(current, 0o755))
	claim(current)
	stays := func(why string) {
		Prune()
		require.FileExists(t, old.Program, why)
	}

	stays("it was claimed from this path since this program was put there")
	ownClaim, _ := claimOn(old.Dir)
	require.NoError(t, os.Chtimes(ownClaim, time.Time{}, time.Unix(1, 0)))

	release := Hold()
	stays("an attempt runs")
	release()

	other, itsClaim := filepath.Join(t.TempDir(), "kaiwu"), filepath.Join(old.Dir+usersSuffix, "other")
	testkit.WriteFiles(t, "/", map[string]string{itsClaim: other})
	stays("another KAIWU, whose path is gone, used it lately")
	testkit.WriteFiles(t, "/", map[string]string{other: ""})
	require.NoError(t, os.Chtimes(itsClaim, time.Time{}, time.Now().Add(-2*goneAfter)))
	stays("another KAIWU is installed")

	require.NoError(t, os.Remove(other))
	Prune()
	left, err := filepath.Glob(filepath.Join(filepath.Dir(current), "*"))
	require.NoError(t, err)
	require.Equal(t, []string{current, current + usersSuffix}, left)
}
