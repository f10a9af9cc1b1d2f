package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/internal/rig"
	"kaiwu/internal/testkit"
	"kaiwu/store"
)

func TestAnApprovedQuestComesBackAsAChangeAndIsMerged(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	base := testkit.Git(t, r.Repo, "rev-parse", "HEAD")

	quest := r.Complete("!run echo 你好 > greeting.txt\n!say I wrote the greeting.", rig.Fields{"checks": []string{"grep 你好 greeting.txt"}})

	attempt := quest.Attempts[0]
	require.Equal(t, "I wrote the greeting.", attempt.Result)
	require.NotEmpty(t, attempt.SessionID)
	require.Equal(t, base, attempt.BaseCommit)
	require.Equal(t, quest.Digest, attempt.Approval.Digest)
	require.Equal(t, int64(240), attempt.Usage.TotalTokens)
	require.Positive(t, *attempt.Cost)
	require.Equal(t, []int{0}, []int{attempt.Checks[0].ExitCode})
	require.Equal(t, "你好\n", r.Text(rig.QuestPath(quest.ID, "/attempts/1/logs/"+attempt.Checks[0].Log)))
	var transcript app.Transcript
	r.Must("GET", rig.QuestPath(quest.ID, "/attempts/1/transcript"), nil, &transcript)
	require.True(t, transcript.Finished)
	require.Contains(t, r.Text(rig.QuestPath(quest.ID, "/attempts/1/transcript")), "echo 你好 > greeting.txt")
	apply := exec.Command("git", "-C", r.Repo, "apply", "--check")
	apply.Stdin = strings.NewReader(r.Text(rig.QuestPath(quest.ID, "/attempts/1/diff")))
	require.NoError(t, apply.Run())

	quest = r.Act(quest.ID, "accept", rig.Fields{"attempt": 1, "criteria_met": []int{0}})

	require.Equal(t, app.StatusCompleted, quest.Status)
	require.Equal(t, testkit.Git(t, r.Repo, "rev-parse", "HEAD"), quest.Decision.Delivery.Commit)
	require.Equal(t, "你好\n", testkit.ReadFile(t, r.Repo, "greeting.txt"))
	require.Empty(t, testkit.Git(t, r.Repo, "status", "--porcelain"))
	require.True(t, r.Verdict().OK)
	r.Eventually("the workspace to go", func() bool { _, err := os.Stat(r.Home.Work(attempt.DispatchID)); return err != nil })
}

func TestAttemptsQueueBeyondTheLimitAndCancelEndsTheWholeTree(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	r.Must("PATCH", "/v1/settings", rig.Fields{"max_parallel": 1}, nil)
	sleep := uniqueSleep()
	first := r.Approve(r.Create("!run (" + testkit.Detached + " " + sleep + " &) ; " + sleep).ID)
	second := r.Approve(r.Create("!say Done").ID)
	require.Equal(t, app.StatusApproved, second.Status)
	require.Equal(t, "slot", second.Waiting.Code)
	r.Eventually("the agent's commands", func() bool { return countProcesses(t, sleep) == 2 })

	require.Equal(t, app.StatusCancelled, r.Act(first.ID, "cancel", rig.Fields{"reason": "Wrong idea"}).Status)

	r.Await(second.ID, app.StatusAwaitingConfirmation)
	require.Zero(t, countProcesses(t, sleep))
	first = r.Quest(first.ID)
	require.Equal(t, protocol.StatusCancelled, first.Attempts[0].Status)
	require.Equal(t, "Wrong idea", first.Decision.Reason)
}

func TestAnAttemptOverItsBudgetFailsAndARetryContinuesFromItsPartialDiff(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	quest := r.Approve(r.Create("!tokens 600\n!run echo half > half.txt\n!run true\n!run true\n!say Done", rig.Fields{"token_budget": 1000}).ID)
	attempt := r.Await(quest.ID, app.StatusFailed).Attempts[0]
	require.Equal(t, protocol.ReasonBudget, attempt.Failure.Reason)
	require.NotEmpty(t, attempt.Failure.Remedy)
	r.Refused(409, "POST", rig.QuestPath(quest.ID, "/accept"), rig.Fields{"attempt": 1})

	r.Retry(quest.ID, rig.Fields{"continue_from": 1, "feedback": "!run echo rest > rest.txt"})

	require.Equal(t, 2, r.Await(quest.ID, app.StatusAwaitingConfirmation).Attempts[1].Change.Files)
}

func TestFailedChecksGetRepairRoundsAndThenNeedAnExplicitAccept(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	quest := r.Create("!run echo try >> tries.txt", rig.Fields{"checks": []string{"echo only $(wc -l < tries.txt | tr -d ' '); false"}})

	r.Approve(quest.ID, rig.Fields{"repair_rounds": 1})

	quest = r.Await(quest.ID, app.StatusAwaitingConfirmation)
	require.Len(t, quest.Attempts, 2)
	repair := quest.Attempts[1]
	require.Equal(t, quest.Attempts[0].Approval.ID, repair.Approval.ID)
	require.Contains(t, repair.Feedback, "only 1")
	require.Equal(t, 2, repair.Change.Additions)
	require.Equal(t, "checks_failed", r.Refused(409, "POST", rig.QuestPath(quest.ID, "/accept"), rig.Fields{"attempt": 2}).Code)
	require.Len(t, r.Act(quest.ID, "accept", rig.Fields{"attempt": 2, "accept_failed_checks": true}).Decision.FailedChecks, 1)
}

func TestAStackRunsWhileThePersonIsAwayAndIsAcceptedInOrder(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	first := r.Create("!run echo one > one.txt", rig.Fields{"checks": []string{"test -f one.txt"}})
	stacked := r.Create("!run cp one.txt two.txt", rig.Fields{"depends_on": []int64{first.ID}})
	patient := r.Create("!run cat one.txt two.txt > three.txt", rig.Fields{"depends_on": []int64{stacked.ID}})
	require.Equal(t, "prerequisite", r.Approve(patient.ID).Waiting.Code)
	require.Contains(t, r.Approve(stacked.ID, rig.Fields{"stack": true}).Waiting.Message, "to pass its checks")
	r.Approve(first.ID)

	stacked = r.Await(stacked.ID, app.StatusAwaitingConfirmation)
	require.Equal(t, []store.AttemptRef{{QuestID: first.ID, Attempt: 1}}, stacked.Attempts[0].StackedOn)
	require.Equal(t, 1, stacked.Attempts[0].Change.Files)
	require.Empty(t, r.Quest(patient.ID).Attempts)
	require.Equal(t, "prerequisite", r.Refused(409, "POST", rig.QuestPath(stacked.ID, "/accept"), rig.Fields{"attempt": 1}).Code)
	r.Act(first.ID, "accept", rig.Fields{"attempt": 1})
	// Delivered as a branch, its result is not on main, yet the next Quest starts on it.
	r.Act(stacked.ID, "accept", rig.Fields{"attempt": 1, "deliver": "branch"})

	r.Await(patient.ID, app.StatusAwaitingConfirmation)
	require.Contains(t, r.Text(rig.QuestPath(patient.ID, "/attempts/1/diff?path=three.txt")), "+one\n+one\n")
	require.NoFileExists(t, filepath.Join(r.Repo, "two.txt"))
}

func TestAResultOnARejectedPrerequisiteIsStale(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	first := r.Complete("!run echo one > one.txt")
	second := r.Create("!run cp one.txt two.txt", rig.Fields{"depends_on": []int64{first.ID}})
	r.Await(r.Approve(second.ID, rig.Fields{"stack": true}).ID, app.StatusAwaitingConfirmation)

	r.Act(first.ID, "reject")

	require.Equal(t, "stale", r.Quest(second.ID).Waiting.Code)
	require.Equal(t, "stale", r.Refused(409, "POST", rig.QuestPath(second.ID, "/accept"), rig.Fields{"attempt": 1}).Code)
}

func TestIncludedUncommittedWorkIsFrozenWhenItIsIncluded(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	testkit.WriteFiles(t, r.Repo, map[string]string{"notes.txt": "mine\n"})
	quest := r.Create("!run cp notes.txt copy.txt")
	var card app.Card
	r.Must("GET", rig.QuestPath(quest.ID, "/terms"), nil, &card)
	require.Equal(t, "uncommitted_left_out", card.Warnings[0].Code)

	r.Must("PATCH", rig.QuestPath(quest.ID, ""), rig.Fields{"include_uncommitted": true}, nil)
	require.NotEqual(t, card.Digest, r.Quest(quest.ID).Digest)
	testkit.WriteFiles(t, r.Repo, map[string]string{"later.txt": "not approved\n"})
	r.Await(r.Approve(quest.ID).ID, app.StatusAwaitingConfirmation)
	r.Act(quest.ID, "accept", rig.Fields{"attempt": 1})

	require.Equal(t, "mine\n", testkit.ReadFile(t, r.Repo, "copy.txt"))
	require.Equal(t, "?? later.txt", testkit.Git(t, r.Repo, "status", "--porcelain"))
	require.True(t, r.Verdict().OK)
}

func TestWithNoAppRunningACommandLeavesAServerOnlyWhileWorkIsPending(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	r.Env = append(r.Env, "KAIWU_TOKEN="+r.Token(app.ScopeOperate))
	r.Must("PATCH", "/v1/settings", rig.Fields{"max_parallel": 1}, nil)
	r.Create("!say One")
	r.Create("!say Two")
	r.Stop()

	for _, id := range []string{"1", "2"} {
		approved := r.Run("quest", "approve", id)
		require.Zero(t, approved.Code, approved.Stderr)
	}

	// No command runs meanwhile, so only the background server can start the second.
	r.Eventually("both attempts", func() bool {
		inbox, _ := os.ReadFile(r.Home.Inbox("dsh"))
		return strings.Count(string(inbox), protocol.EventCompleted) == 2
	})
	r.Eventually("the background server to exit", func() bool { _, err := os.Stat(r.Home.APIFile()); return err != nil })
	require.Contains(t, r.Run("quest", "show", "2", "--json").Stdout, app.StatusAwaitingConfirmation)
}

// uniqueSleep returns a long command that no other process on the machine runs.
func uniqueSleep() string { return "sleep 600." + time.Now().Format("150405.000000000")[7:] }

func countProcesses(t *testing.T, command string) (count int) {
	listing, err := exec.Command("ps", "-A", "-o", "args=").Output()
	require.NoError(t, err)
	for line := range strings.Lines(string(listing)) {
		if strings.TrimSpace(line) == command {
			count++
		}
	}
	return count
}
