package git

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/internal/testkit"
)

// indexes returns one index in each version, and git's own listing of it.
func indexes(t testing.TB) (versions [][]byte, listing string) {
	t.Helper()
	root := testkit.Repository(t, map[string]string{"a": "1", "dir/开 物": "2", "dir/" + strings.Repeat("x", 200): "3", "e": "4"})
	for _, args := range [][]string{{"--index-version", "2"}, {"--skip-worktree", "a"}, {"--index-version", "4"}} {
		testkit.Git(t, root, append([]string{"update-index"}, args...)...)
		versions = append(versions, []byte(testkit.ReadFile(t, root, ".git/index")))
	}
	return versions, testkit.Git(t, root, "ls-files", "-z", "--format=%(objectname) %(path)")
}

func TestParseIndexAgreesWithGit(t *testing.T) {
	t.Parallel()
	versions, want := indexes(t)
	for i, data := range versions {
		require.EqualValues(t, i+2, data[7])
		entries, err := ParseIndex(data, "sha1")
		require.NoError(t, err)
		var got string
		for _, entry := range entries {
			got += hex.EncodeToString(entry.ID) + " " + entry.Path + "\x00"
		}
		require.Equal(t, want, got)
	}
}

func FuzzParseIndex(f *testing.F) {
	versions, _ := indexes(f)
	for _, data := range versions {
		f.Add(data)
		f.Add(data[:100])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, format := range []Format{"sha1", "sha256"} {
			entries, _ := ParseIndex(data, format)
			for _, entry := range entries {
				require.Len(t, entry.ID, format.hash().Size())
				require.NotContains(t, entry.Path, "\x00")
			}
		}
	})
}
