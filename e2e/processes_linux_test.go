package e2e

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// descendant is a live process that this test started, or that one of those did.
type descendant struct {
	pid     int
	command string
}

// adoptOrphans keeps a process whose parent is killed among this test's
// descendants, so that it can be found. The test must not be a parallel one.
func adoptOrphans(t *testing.T) {
	require.NoError(t, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
	t.Cleanup(func() { require.NoError(t, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)) })
}

// descendantsOf lists the processes under root, each parent before its children.
func descendantsOf(root int) (found []descendant) {
	session, _ := unix.Getsid(0)
	children := map[int][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, _ := strconv.Atoi(entry.Name())
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		var state string
		var parent, group, ownSession int
		if _, err := fmt.Sscan(string(stat[strings.LastIndex(string(stat), ")")+1:]), &state, &parent, &group, &ownSession); err != nil {
			continue
		}
		if state != "Z" {
			children[parent] = append(children[parent], pid)
		} else if parent == os.Getpid() && ownSession != session {
			// An adopted orphan. Those of our own session have an exec.Cmd that waits for them.
			_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil)
		}
	}
	for queue := slices.Clone(children[root]); len(queue) > 0; queue = append(queue[1:], children[queue[0]]...) {
		command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", queue[0]))
		found = append(found, descendant{queue[0], strings.TrimSpace(strings.ReplaceAll(string(command), "\x00", " "))})
	}
	return found
}

// findDescendant returns the process whose command ends with suffix.
func findDescendant(suffix string) (descendant, bool) {
	for _, process := range descendantsOf(os.Getpid()) {
		if strings.HasSuffix(process.command, suffix) {
			return process, true
		}
	}
	return descendant{}, false
}
