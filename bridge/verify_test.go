package bridge_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
)

func (q *quest) survey() protocol.Runtime {
	states, err := runJob(q, protocol.Survey, []protocol.Target{q.approval.Run.Target})
	require.NoError(q.t, err)
	return states[0]
}

func TestVerificationHoldsUntilTheHarnessChanges(t *testing.T) {
	t.Parallel()
	q := newQuest(t)
	script := q.wrapHarness("")
	require.Equal(t, protocol.Runtime{Installed: true, Path: script}, q.survey())
	q.complete()
	state := q.survey()
	require.True(t, state.Verification.Passed)
	require.Equal(t, "0.1.0-rc.8", state.Version)
	require.Len(t, state.Verification.Findings, 10)

	next := newQuest(t)
	next.approval.Run.Target.Command = []string{script}
	next.complete()
	require.Equal(t, state, q.survey(), "it was not verified again")

	writeProgram(t, script, "exit 0")
	require.Nil(t, q.survey().Verification)
	last := newQuest(t)
	last.approval.Run.Target.Command = []string{script}
	last.requireFailure(last.run(), protocol.ReasonHarnessUnverified, "exited with code 0")
	require.Empty(t, last.model.Requests())
	require.False(t, q.survey().Verification.Passed)
}
