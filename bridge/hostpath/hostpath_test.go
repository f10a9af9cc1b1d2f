package hostpath

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
	"kaiwu/internal/testkit"
)

func TestNothingThatAResultCanChangeIsFound(t *testing.T) {
	files := map[string]string{"bin/tool": "#!/bin/sh\n"}
	project, unrelated, outside := testkit.Repository(t, files), testkit.Repository(t, files), t.TempDir()
	prepare := exec.Command("sh", "-ec", `
		git -C "$1" worktree add -q "$PWD/linked"; mv linked moved; mkdir links
		chmod +x "$1/bin/tool" "$2/bin/tool" moved/bin/tool
		ln -s "$1" alias; ln -s ../alias/bin/tool links/tool; ln -s "$1/later" dangling; ln -s loop loop
		ln -s "$2/bin" "$1/out"; ln -s "$1/out" through`, "sh", project, unrelated)
	prepare.Dir = outside
	output, err := prepare.CombinedOutput()
	require.NoError(t, err, "%s", output)
	t.Chdir(unrelated)
	exposed := []string{project + "/bin", project + "/out", "bin", "", "."}
	for _, name := range strings.Fields("moved/bin alias/bin dangling through") {
		exposed = append(exposed, outside+"/"+name)
	}
	safe := []string{outside + "/links", outside + "/loop", unrelated + "/bin"}
	t.Setenv("PATH", strings.Join(append(exposed, safe...), ":"))

	for _, root := range []string{project, outside + "/moved"} {
		t.Setenv(protocol.ProjectsVariable, outside+"/gone\n"+root)
		require.Equal(t, safe, New().Folders())
		found, err := New().Find("tool")
		require.NoError(t, err)
		require.Equal(t, unrelated+"/bin/tool", found)
	}
	_, err = New(unrelated).Find("tool")
	require.ErrorIs(t, err, exec.ErrNotFound)
	t.Setenv("PATH", project+"/bin")
	require.Equal(t, "PATH="+os.DevNull, New().Variable())
}
