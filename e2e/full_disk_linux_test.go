package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/internal/rig"
	"kaiwu/internal/testkit"
)

const (
	smallDiskVariable = "KAIWU_TEST_SMALL_DISK"
	smallDiskBytes    = 48 << 20
)

// onASmallDisk runs the test again in a mount namespace of its own, where its
// temporary folders are on a small disk. It reports whether this is that run.
func onASmallDisk(t *testing.T) bool {
	if disk := os.Getenv(smallDiskVariable); disk != "" {
		testkit.Binary(t)
		t.Setenv("TMPDIR", disk)
		return true
	}
	t.Parallel()
	disk := t.TempDir()
	inner := exec.Command("bwrap", "--dev-bind", "/", "/", "--die-with-parent", "--size", strconv.Itoa(smallDiskBytes), "--tmpfs", disk, os.Args[0], "-test.v", "-test.run", "^"+t.Name()+"$")
	inner.Env = append(os.Environ(), smallDiskVariable+"="+disk)
	output, err := inner.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Contains(t, string(output), "--- PASS: "+t.Name())
	return false
}

func fillDisk(t *testing.T) (free func()) {
	file, err := os.Create(filepath.Join(os.Getenv(smallDiskVariable), "filler"))
	require.NoError(t, err)
	_, err = file.Write(make([]byte, smallDiskBytes))
	require.ErrorIs(t, err, syscall.ENOSPC)
	require.NoError(t, file.Close())
	return func() { require.NoError(t, os.Remove(file.Name())) }
}

func TestAFullDiskFailsTheAttemptClearlyAndCorruptsNothing(t *testing.T) {
	if !onASmallDisk(t) {
		return
	}
	r := rig.Start(t)

	greedy := r.Await(r.Approve(r.Create("!run head -c 64M /dev/zero > large\n!say Done").ID).ID, app.StatusFailed)
	require.Contains(t, greedy.Attempts[0].Failure.Message, "is full")

	// A bridge that is killed cannot free the room that its end needs.
	sleep := uniqueSleep()
	killed := r.Approve(r.Create("!run head -c 64M /dev/zero > large; " + sleep).ID)
	r.Eventually("the agent's command", func() bool { return countProcesses(t, sleep) == 1 })
	bridge, found := findDescendant(killed.Attempts[0].DispatchID)
	require.True(t, found)
	require.NoError(t, syscall.Kill(bridge.pid, syscall.SIGKILL))
	require.Contains(t, r.Await(killed.ID, app.StatusFailed).Attempts[0].Failure.Message, "The disk was full")

	// Now something else fills it, under a running attempt.
	sleep = uniqueSleep()
	running, waiting := r.Approve(r.Create("!run "+sleep).ID), r.Create("!run echo fine > fine.txt")
	r.Eventually("the agent's command", func() bool { return countProcesses(t, sleep) == 1 })
	free := fillDisk(t)
	require.Equal(t, "disk_full", r.Refused(507, "POST", "/v1/quests", rig.Draft("!say Never")).Code)
	r.Refused(507, "POST", rig.QuestPath(waiting.ID, "/approve"), rig.Fields{"digest": waiting.Digest})
	r.Kill()
	r.Serve()
	require.Equal(t, app.StatusAwaitingApproval, r.Quest(waiting.ID).Status)
	_ = r.Call("POST", rig.QuestPath(running.ID, "/cancel"), nil, nil)
	r.Eventually("the agent to stop", func() bool { return countProcesses(t, sleep) == 0 })

	free()

	r.Await(running.ID, app.StatusCancelled)
	r.Await(r.Approve(waiting.ID).ID, app.StatusAwaitingConfirmation)
	require.Equal(t, protocol.StatusFailed, r.Quest(greedy.ID).Attempts[0].Status)
	require.Nil(t, r.Verdict().Fault)
	var integrity string
	require.NoError(t, openDatabase(t, r).QueryRow(`PRAGMA integrity_check`).Scan(&integrity))
	require.Equal(t, "ok", integrity)
}
