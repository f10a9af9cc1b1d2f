package bridge

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/internal/testkit"
)

func TestHiddenNamesAreFollowedToWhereTheyLead(t *testing.T) {
	t.Parallel()
	workspace, names := t.TempDir(), []string{".tool", "tool.json"}
	testkit.WriteFiles(t, workspace, map[string]string{"tool.json": "", "a/b/.tool/x": "", "shared/x": "", "other/tool.json": ""})
	require.NoError(t, os.Symlink("../shared", workspace+"/a/.tool"))

	hidden, err := findHidden(workspace, "a/b", names)
	require.NoError(t, err)
	require.Equal(t, []string{"/tool.json", "/shared", "/a/b/.tool"}, hidden)

	// This leads nowhere on the host, and somewhere in the sandbox.
	require.NoError(t, os.Symlink("/kaiwu/workspace/shared", workspace+"/.tool"))
	_, err = findHidden(workspace, "", names)
	require.ErrorContains(t, err, ".tool, which cannot be hidden")
}
