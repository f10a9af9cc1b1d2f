package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/bridge/runtimes"
	"kaiwu/internal/rig"
	"kaiwu/internal/testkit"
)

func TestTheBridgeInTheDocsServesOnlyWhatWasApproved(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	outside, dir := r.AddOutside("mine"), t.TempDir()
	_, example, _ := strings.Cut(testkit.ReadFile(t, testkit.Root(), "docs", "bridges.md"), "```js\n")
	example, _, _ = strings.Cut(example, "```")
	testkit.WriteFiles(t, dir, map[string]string{"bridge.mjs": example})
	node, err := runtimes.FindNode(t.Context())
	require.NoError(t, err)
	r.Must("PATCH", "/v1/projects/"+rig.Project, rig.Fields{"env": rig.Fields{"b": "<é\u2028😀>", "A": "\t"}}, nil)
	honest, forged, cancelled := outside.Dispatch(rig.Fields{"title": "开物"}), outside.Dispatch(), outside.Dispatch()
	approval := filepath.Join(forged.Attempts[0].DispatchID, protocol.ApprovalFile)
	testkit.WriteFiles(t, outside.Outbox, map[string]string{approval: strings.Replace(testkit.ReadFile(t, outside.Outbox, approval), r.Repo, "/", 1)})
	r.Act(cancelled.ID, "cancel")

	for range 2 {
		bridge := exec.Command(node.Path, filepath.Join(dir, "bridge.mjs"), outside.Outbox, outside.Inbox, testkit.ReadFile(t, r.Home.PublicKey()))
		output, err := bridge.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}

	attempt := r.Await(honest.ID, app.StatusAwaitingConfirmation).Attempts[0]
	require.True(t, attempt.SelfReported)
	require.Equal(t, "Nothing to do for “开物” in "+r.Repo+".", attempt.Result)
	require.Equal(t, "KAIWU did not sign this dispatch.", r.Await(forged.ID, app.StatusFailed).Attempts[0].Failure.Message)
	require.Equal(t, 3, strings.Count(testkit.ReadFile(t, outside.Inbox), "\n"))
	require.Zero(t, r.Run("validate", outside.Inbox).Code)
	var card app.Card
	r.Must("GET", rig.QuestPath(honest.ID, "/terms"), nil, &card)
	require.Contains(t, card.Warnings[0].Message, "sandbox, limits and checks do not cover it")
	require.Nil(t, r.Act(honest.ID, "accept", rig.Fields{"attempt": 1}).Decision.Delivery)
}
