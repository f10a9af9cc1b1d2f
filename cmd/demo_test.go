package cmd_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/app"
	"kaiwu/internal/rig"
)

// demoRig has no key, and requires that the demo leaves no file and no process.
func demoRig(t *testing.T) *rig.Rig {
	t.Parallel()
	// A short one, since a socket's path is limited.
	temporary, err := os.MkdirTemp("/tmp", "demo")
	require.NoError(t, err)
	r := rig.New(t)
	t.Cleanup(func() {
		processes, err := exec.Command("ps", "-A", "-ww", "-o", "args").Output()
		require.NoError(t, err)
		require.NotContains(t, string(processes), temporary)
		require.NoError(t, os.Remove(temporary))
		require.NoDirExists(t, r.Home.Path())
	})
	return with(r, "TMPDIR="+temporary, "DEEPSEEK_API_KEY=", "KAIWU_TOKEN=kaiwu_of_another_folder")
}

func TestTheDemoRunsTheWholeLoopWithNoTerminal(t *testing.T) {
	q := asJSON[app.Quest](demoRig(t), 0, "demo", "--yes")

	require.Equal(t, app.StatusCompleted, q.Status)
	require.NotEmpty(t, q.Decision.Delivery.Commit)
	require.Zero(t, q.Attempts[0].Checks[0].ExitCode)
}

func TestTheDemoAsksAPersonTwiceAndShowsItsEvidence(t *testing.T) {
	atTerminal(demoRig(t), "demo").expect("model is scripted", "$ node --test").answer(typeTheID, "1").
		expect("run the tests first", "+  const leftover", "✓ node --test").answer("Merge this change?", "y").
		expect("commit ", "Stop losing cents", "3 files changed", "kaiwu project add").exits(0)
}

func TestTheDemoCleansUpAfterCtrlC(t *testing.T) {
	r := demoRig(t)
	atTerminal(r, "demo").expect(typeTheID).press("\x03").exits(130)
	atTerminal(r, "demo", "--yes").expect("The agent is working").press("\x03").exits(130)
}
