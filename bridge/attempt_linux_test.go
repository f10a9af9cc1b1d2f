package bridge_test

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/scripted"
	"kaiwu/internal/testkit"
)

func TestGigabytesOfOutputNeitherStallNorSwellTheBridge(t *testing.T) {
	t.Parallel()
	q := newQuest(t)
	q.wrapHarness(`[ "$1" = --version ] || [ -z "$FLOOD" ] || { head -c 1G /dev/zero; head -c 256M /dev/zero >&2; }`)
	q.terms.Env, q.terms.Checks = map[string]string{"FLOOD": "1"}, []string{"echo first; head -c 1G /dev/zero; echo last", "sleep 0.3"}
	command := q.start()
	var peak int
	for ; !strings.Contains(testkit.ReadFile(t, "/proc", strconv.Itoa(command.Process.Pid), "status"), "zombie"); time.Sleep(50 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid))
		_, rest, _ := strings.Cut(string(status), "VmHWM:")
		_, _ = fmt.Sscan(rest, &peak)
	}
	require.Equal(t, protocol.EventCompleted, q.end(command).Type, &q.output)
	require.Positive(t, peak)
	require.Less(t, peak, 150<<10, "KiB")
	log := q.evidence(protocol.CheckLogFile(1))
	require.LessOrEqual(t, len(log), protocol.MaxCheckOutputBytes)
	require.Regexp(t, `^first\n\n\[KAIWU left out \d{10} bytes here\]\nlast\n$`, strings.ReplaceAll(log, "\x00", ""))
}

func TestFullDiskFailsTheAttemptClearly(t *testing.T) {
	t.Parallel()
	q := newQuest(t, scripted.Run("cat /dev/zero >huge"))
	// The bridge gets a small copy of the data folder, whose Inbox is copied back.
	real := t.TempDir()
	q.wrapper = []string{
		"bwrap", "--dev-bind", "/", "/", "--bind", string(q.home), real, "--size", "16777216", "--tmpfs", string(q.home), "sh", "-c",
		`cp -R "$0/." "$KAIWU_HOME"; "$@"; code=$?; cp -R "$KAIWU_HOME/inbox" "$0"; exit $code`, real,
	}
	q.requireFailure(q.run(), protocol.ReasonHarnessFailed, "is full")
}

func TestInheritedLockIsHeldToTheEndAndReachesNoChild(t *testing.T) {
	t.Parallel()
	q := newQuest(t, scripted.Hang())
	q.terms.Setup = []string{"ls -l /proc/$$/fd; true"}
	q.sign()
	lock, err := protocol.LockDispatch(q.dir(), false)
	require.NoError(t, err)
	q.env = append(q.env, protocol.LockVariable+"=9")
	bridge := q.command("run", q.dir())
	bridge.ExtraFiles = append(make([]*os.File, 6), lock, os.Stderr)
	require.NoError(t, bridge.Start())
	require.NoError(t, lock.Close())
	q.awaitRequests(1)
	_, err = protocol.LockDispatch(q.dir(), false)
	require.ErrorIs(t, err, protocol.ErrLocked)
	q.cancel()
	q.end(bridge)
	require.Contains(t, q.evidence(protocol.SetupLogFile), " 2 -> ")
	require.NotRegexp(t, ` ([3-9]|\d\d+) -> `, q.evidence(protocol.SetupLogFile))
}

func (q *quest) awaitRequests(count int) {
	require.Eventually(q.t, func() bool { return len(q.model.Requests()) >= count }, patience, 20*time.Millisecond)
}
