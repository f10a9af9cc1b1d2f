package bridge_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/scripted"
	"kaiwu/internal/testkit"
)

func (q *quest) cancel() {
	testkit.WriteFiles(q.t, q.dir(), map[string]string{protocol.CancelFile: ""})
}

// startBusy returns once the agent has changed a file and left a process behind.
func startBusy(t *testing.T) (q *quest, bridge *exec.Cmd, mark string) {
	q = newQuest(t)
	bridge, mark = startBusyOn(t, q)
	return q, bridge, mark
}

func TestCancelEndsEveryProcessAndKeepsThePartialDiff(t *testing.T) {
	t.Parallel()
	q, bridge, mark := startBusy(t)
	q.cancel()
	event := q.end(bridge)
	require.Equal(t, protocol.EventCancelled, event.Type)
	require.False(t, running(t, mark))
	require.Contains(t, q.evidence(protocol.PatchFile), "+partial")
	require.NotEmpty(t, event.Payload.SessionID)
}

func TestTerminatedBridgeReportsAnInterruption(t *testing.T) {
	t.Parallel()
	q, bridge, mark := startBusy(t)
	require.NoError(t, bridge.Process.Signal(syscall.SIGTERM))
	q.requireFailure(q.end(bridge), protocol.ReasonInterrupted, "told to stop")
	require.False(t, running(t, mark))
}

func TestKilledBridgeOrphansNothingAndFreesItsLock(t *testing.T) {
	t.Parallel()
	q, bridge, mark := startBusy(t)
	require.NoError(t, bridge.Process.Kill())
	require.Error(t, bridge.Wait())
	lock, err := protocol.LockDispatch(q.dir(), false)
	require.NoError(t, err)
	require.NoError(t, lock.Close())
	require.Eventually(t, func() bool { return !running(t, mark) }, patience, 50*time.Millisecond)
}

func TestCancelledDispatchStartsNothing(t *testing.T) {
	t.Parallel()
	q := newQuest(t)
	q.cancel()
	require.Equal(t, protocol.EventCancelled, q.run().Type)
	require.Len(t, q.events(), 1)
	require.Empty(t, q.model.Requests())
}

func TestEachFailureHasItsReason(t *testing.T) {
	t.Parallel()
	edit := scripted.Run("echo partial >work.txt")
	for name, test := range map[string]struct {
		script  []scripted.Step
		adjust  func(*quest)
		reason  protocol.Reason
		message string
	}{
		"timeout":      {nil, func(q *quest) { q.terms.TimeoutSeconds, q.terms.Setup = 1, []string{"sleep 600"} }, protocol.ReasonTimeout, "1s"},
		"budget":       {[]scripted.Step{edit, edit}, func(q *quest) { q.approval.Run.TokenBudget = 100 }, protocol.ReasonBudget, "100"},
		"auth":         {[]scripted.Step{edit, scripted.Fail(401)}, nil, protocol.ReasonAuth, "401"},
		"quota":        {[]scripted.Step{edit, scripted.Fail(402)}, nil, protocol.ReasonQuota, "402"},
		"exit 0 early": {[]scripted.Step{edit, scripted.Run("kill -TERM $(ps -o ppid= -p $PPID || echo $PPID); sleep 60")}, nil, protocol.ReasonHarnessFailed, "code 0"},
		"setup":        {nil, func(q *quest) { q.terms.Setup = []string{"exit 7", "true"} }, protocol.ReasonSetupFailed, "code 7"},
		"no key":       {nil, func(q *quest) { q.env = append(q.env, protocol.KeyVariable+"=") }, protocol.ReasonKeyMissing, "dsh"},
		"no program":   {nil, func(q *quest) { q.approval.Run.Target.Command = []string{"/no/dsh"} }, protocol.ReasonHarnessUnverified, "/no/dsh"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			q := newQuest(t, test.script...)
			if q.terms.Checks = []string{"true"}; test.adjust != nil {
				test.adjust(q)
			}
			event := q.run()
			q.requireFailure(event, test.reason, test.message)
			require.Empty(t, event.Payload.Checks)
			if test.script == nil {
				require.Empty(t, q.model.Requests())
			} else {
				require.Contains(t, q.evidence(protocol.PatchFile), "+partial")
			}
		})
	}
}

func TestUnapprovedDispatchIsRefusedForGood(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(dir string) error{
		"no approval": func(dir string) error { return os.Remove(filepath.Join(dir, protocol.ApprovalFile)) },
		"edited": func(dir string) error {
			return os.WriteFile(filepath.Join(dir, protocol.QuestFile), []byte(testkit.ReadFile(t, dir, protocol.QuestFile)+" "), 0o600)
		},
		"huge": func(dir string) error { return os.Truncate(filepath.Join(dir, protocol.QuestFile), 1<<36) },
		"a pipe": func(dir string) error {
			_ = os.Remove(filepath.Join(dir, protocol.QuestFile))
			return syscall.Mkfifo(filepath.Join(dir, protocol.QuestFile), 0o600)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			q := newQuest(t)
			q.sign()
			require.NoError(t, spoil(q.dir()))
			event := q.run()
			q.requireFailure(event, protocol.ReasonNotApproved, ".json")
			require.Equal(t, protocol.Text(q.envelope.ID), event.Payload.DispatchID)
			require.Contains(t, q.output.String(), "not_approved")
			require.FileExists(t, q.home.Claim(q.envelope.ID))
			require.Empty(t, q.model.Requests())
		})
	}
}

func TestReplayAndCopiesLeaveTheOneRunAlone(t *testing.T) {
	t.Parallel()
	q := newQuest(t)
	q.sign()
	ids := map[string]bool{}
	refused := func(dir string) {
		command := q.command("run", dir)
		require.NoError(t, command.Start())
		event := q.end(command)
		q.requireFailure(event, protocol.ReasonNotApproved, "dispatch")
		require.Equal(t, protocol.Report{Error: event.Payload.Error}, event.Payload.Report)
		require.Equal(t, q.envelope.ID, event.Payload.RefusedDispatchID)
		ids[event.ID] = true
	}
	for _, twin := range []string{filepath.Join(t.TempDir(), q.envelope.ID), filepath.Join(q.home.Outbox("dsh"), "00000000-0000-4000-8000-000000000000")} {
		require.NoError(t, os.CopyFS(twin, os.DirFS(q.dir())))
		refused(twin)
	}
	q.complete()
	status := q.evidence(protocol.StatusFile)
	refused(q.dir())
	require.Len(t, ids, 3)
	require.Equal(t, status, q.evidence(protocol.StatusFile))
	require.Len(t, q.model.Requests(), 1)
}

func TestDispatchForAnOutsideBridgeIsRefused(t *testing.T) {
	t.Parallel()
	q := newQuest(t)
	q.approval.Run.Target.Driver = protocol.DriverJSONL
	q.requireFailure(q.run(), protocol.ReasonNotApproved, "outside bridge")
}

func TestATimeoutNamesTheModelsLastFailure(t *testing.T) {
	t.Parallel()
	var failed atomic.Bool
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, _ = io.Copy(io.Discard, r.Body); failed.Swap(true) {
			<-r.Context().Done()
		}
		http.Error(w, "Slow down.", http.StatusTooManyRequests)
	}))
	t.Cleanup(provider.Close)
	q := newQuest(t)
	q.approval.Run.Target.BaseURL, q.terms.TimeoutSeconds = provider.URL, 30
	q.requireFailure(q.run(), protocol.ReasonTimeout, "Slow down.")
}
