package e2e

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/internal/rig"
	"kaiwu/internal/testkit"
)

// awaitFinalEvent needs no app.
func awaitFinalEvent(r *rig.Rig, quest *app.Quest, status string) {
	r.Eventually("the attempt to be "+status, func() bool {
		inbox, _ := os.ReadFile(r.Home.Inbox("dsh"))
		return strings.Contains(string(inbox), quest.Attempts[0].DispatchID+"-"+status)
	})
}

// holdWriteLock does what an open transaction in a database browser does.
func holdWriteLock(t *testing.T, r *rig.Rig) (release func()) {
	connection, err := openDatabase(t, r).Conn(t.Context())
	require.NoError(t, err)
	_, err = connection.ExecContext(t.Context(), `BEGIN IMMEDIATE`)
	require.NoError(t, err)
	return func() {
		_, err := connection.ExecContext(context.Background(), `ROLLBACK`)
		require.NoError(t, err)
		require.NoError(t, connection.Close())
	}
}

func TestAnAttemptThatOutlivesTheAppIsPickedUpWithItsResult(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	quest := r.Approve(r.Create("!run echo alone > alone.txt\n!say I went on.").ID)

	r.Kill()
	awaitFinalEvent(r, quest, protocol.StatusCompleted)
	r.Serve()

	quest = r.Await(quest.ID, app.StatusAwaitingConfirmation)
	require.Len(t, quest.Attempts, 1)
	require.Equal(t, "I went on.", quest.Attempts[0].Result)
	require.Contains(t, r.Text(rig.QuestPath(quest.ID, "/attempts/1/diff")), "+alone")
}

func TestALogMasksTheKeyInAnError(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	outside := r.AddOutside("outside")
	r.Stop()
	// The path was harmless when it was added.
	folder := filepath.Base(filepath.Dir(filepath.Dir(outside.Inbox)))
	r.Env = append(r.Env, "DEEPSEEK_API_KEY="+folder)
	require.NoError(t, os.Mkdir(outside.Inbox, 0o700))

	logged := r.Run("quest", "list").Stderr

	require.Contains(t, logged, protocol.Masked+"/")
	require.NotContains(t, logged, folder)
}

func TestCancelStopsTheAgentWhileTheDatabaseIsBusyAndSurvivesACrash(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	sleep := uniqueSleep()
	quest := r.Approve(r.Create("!run "+sleep, rig.Fields{"checks": []string{"false"}}).ID, rig.Fields{"repair_rounds": 1})
	r.Eventually("the agent's command", func() bool { return countProcesses(t, sleep) == 1 })
	release := holdWriteLock(t, r)

	r.Act(quest.ID, "cancel", rig.Fields{"reason": "Wrong idea"})

	awaitFinalEvent(r, quest, protocol.StatusCancelled)
	require.Zero(t, countProcesses(t, sleep))
	r.Kill()
	release()
	r.Serve()
	quest = r.Await(quest.ID, app.StatusCancelled)
	require.Len(t, quest.Attempts, 1)
	require.Equal(t, []string{"Wrong idea", app.ChannelWindow}, []string{quest.Decision.Reason, quest.Decision.By.Channel})
	require.Nil(t, r.Verdict().Fault)
}

func TestACancelThatOnlyTheFolderHeardStopsTheNextRepairRound(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	quest := r.Approve(r.Create("!say Done", rig.Fields{"checks": []string{"sleep 1; false"}}).ID, rig.Fields{"repair_rounds": 1})
	release := holdWriteLock(t, r)
	awaitFinalEvent(r, quest, protocol.StatusCompleted)

	r.Act(quest.ID, "cancel")
	r.Kill()
	release()
	r.Serve()

	quest = r.Await(quest.ID, app.StatusCancelled)
	require.Len(t, quest.Attempts, 1)
	require.Equal(t, protocol.StatusCompleted, quest.Attempts[0].Status)
}

func TestSecretsThatAnAgentPrintsInPiecesAreMasked(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	token := r.Token(app.ScopeRead)
	testkit.Commit(t, r.Repo, map[string]string{"secrets.txt": rig.Key + " " + token + "\n"})
	piecemeal := `while IFS= read -rn1 c; do printf %s "$c"; sleep 0.005; done < secrets.txt; sed 's/-/\\u002d/g' secrets.txt`

	quest := r.Complete("!run "+piecemeal+"\n!say I saw ${output}", rig.Fields{"checks": []string{piecemeal}})

	require.Equal(t, 4, strings.Count(r.Text(rig.QuestPath(quest.ID, "/attempts/1/logs/check-1.log")), protocol.Masked))
	require.Equal(t, 4, strings.Count(quest.Attempts[0].Result, protocol.Masked))
	r.Stop()
	for _, folder := range []string{"outbox", "inbox", "logs", "kaiwu.db"} {
		requireNoFileHolds(t, r.Home.Path(folder), rig.Key[len("sk-rig-"):], token)
	}
}

func TestADispatchThatACrashLeftStagedIsPublishedOnlyIfItIsStillWanted(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	outside := r.AddOutside("outside")
	wanted, cancelled := outside.Dispatch().Attempts[0].DispatchID, outside.Dispatch()
	r.Act(cancelled.ID, "cancel")
	r.Kill()
	testkit.WriteFiles(t, outside.Outbox, map[string]string{".staging/never-recorded/quest.json": "{}"})
	for _, id := range []string{wanted, cancelled.Attempts[0].DispatchID} {
		require.NoError(t, os.Rename(filepath.Join(outside.Outbox, id), filepath.Join(outside.Outbox, ".staging", id)))
	}

	r.Serve()

	r.Eventually("only the wanted dispatch to be left", func() bool {
		folders, _ := os.ReadDir(outside.Outbox)
		return len(folders) == 1 && folders[0].Name() == wanted
	})
}
