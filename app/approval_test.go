package app_test

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/internal/rig"
	"kaiwu/internal/testkit"
)

var onOutside = rig.Fields{"harness": "outside"}

func TestSimultaneousApprovalsMakeOneAttempt(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	outside := r.AddOutside("outside")
	quest := r.Create("Goal", onOutside)

	var approved atomic.Int32
	var people sync.WaitGroup
	for range 8 {
		people.Go(func() {
			if r.Call("POST", rig.QuestPath(quest.ID, "/approve"), rig.Fields{"digest": quest.Digest}, nil) == nil {
				approved.Add(1)
			}
		})
	}
	people.Wait()

	require.Equal(t, int32(1), approved.Load())
	attempts := r.Quest(quest.ID).Attempts
	require.Len(t, attempts, 1)
	folders, err := os.ReadDir(outside.Outbox)
	require.NoError(t, err)
	require.Len(t, folders, 1)
	dir := filepath.Join(outside.Outbox, attempts[0].DispatchID)
	key, err := protocol.ParsePublicKey(testkit.ReadFile(t, r.Home.PublicKey()))
	require.NoError(t, err)
	_, proof, err := protocol.VerifyDispatch(attempts[0].DispatchID,
		[]byte(testkit.ReadFile(t, dir, protocol.QuestFile)), []byte(testkit.ReadFile(t, dir, protocol.ApprovalFile)), key)
	require.NoError(t, err)
	require.Equal(t, quest.Digest, proof.Digest)
	require.Equal(t, testkit.Git(t, r.Repo, "rev-parse", "HEAD"), proof.Run.BaseCommit)
}

func TestAStartTimeIsHonouredOnceAfterARestart(t *testing.T) {
	t.Parallel()
	var clock rig.Clock
	r := rig.InProcess(t, clock.Now)
	r.AddOutside("outside")
	inAnHour := clock.Now().Add(time.Hour)
	later := r.Approve(r.Create("Goal", onOutside).ID, rig.Fields{"start_at": inAnHour})
	lapsing := r.Approve(r.Create("Goal", onOutside).ID, rig.Fields{"start_at": inAnHour, "expires_at": inAnHour.Add(time.Minute)})
	withdrawn := r.Approve(r.Create("Goal", onOutside).ID, rig.Fields{"start_at": inAnHour})
	require.Equal(t, "start_time", later.Waiting.Code)
	require.Equal(t, app.StatusAwaitingApproval, r.Act(withdrawn.ID, "withdraw").Status)

	for range 2 {
		r.Stop()
		clock.Advance(2 * time.Hour)
		r.Serve()
		r.Await(later.ID, app.StatusQueued)
		r.Await(lapsing.ID, app.StatusAwaitingApproval)
	}

	require.Len(t, r.Quest(later.ID).Attempts, 1)
	require.Contains(t, r.Types(lapsing.ID), "approval.expired")
	require.Empty(t, r.Quest(lapsing.ID).Attempts)
	require.Empty(t, r.Quest(withdrawn.ID).Attempts)
}

func TestAStartTimeComesWithNobodyAsking(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	r.AddOutside("outside")
	start := time.Now().Add(time.Second).Truncate(time.Millisecond)

	quest := r.Approve(r.Create("Goal", onOutside).ID, rig.Fields{"start_at": start})

	require.False(t, r.Await(quest.ID, app.StatusQueued).Attempts[0].QueuedAt.Before(start))
}

func TestTheCardShowsWhatChangedSinceTheLastApproval(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	outside, other := r.AddOutside("outside"), r.AddOutside("other")
	quest := outside.Dispatch()
	outside.Send(rig.Line(quest.Attempts[0].DispatchID, "failed", rig.Fields{"error": "It broke"}))
	r.Must("PATCH", rig.QuestPath(quest.ID, ""), rig.Fields{"goal": "Narrower", "priority": 0}, nil)

	var card app.Card
	r.Must("GET", rig.QuestPath(quest.ID, "/terms?harness=other&allow_hosts=Example.com"), nil, &card)

	require.Equal(t, []string{"goal", "network", "targets"}, card.Changed)
	require.Equal(t, "Do it", card.Previous.Brief.Goal)
	require.Equal(t, "outside_bridge", card.Warnings[0].Code)
	retry := rig.Fields{"digest": card.Digest, "harness": "other", "allow_hosts": []string{"Example.com"}}
	r.Must("PATCH", "/v1/harnesses/other", rig.Fields{"model": "not-on-the-card"}, nil)
	require.Equal(t, "changed", r.Refused(409, "POST", rig.QuestPath(quest.ID, "/retry"), retry).Code)
	r.Must("PATCH", "/v1/harnesses/other", rig.Fields{"model": ""}, nil)
	quest = r.Act(quest.ID, "retry", retry)
	require.Equal(t, card.Changed, quest.Approval.Changed)
	require.Equal(t, quest.Digest, quest.Approval.Digest)
	require.Equal(t, []string{"example.com"}, quest.Network)
	require.DirExists(t, filepath.Join(other.Outbox, quest.Attempts[1].DispatchID))
}

func TestAQuestWhoseBranchIsGoneIsRefusedBeforeApproval(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	testkit.Git(t, r.Repo, "switch", "--create", "功能")
	quest := r.Create("Goal")
	require.Equal(t, "功能", quest.Branch)
	testkit.Git(t, r.Repo, "switch", "--detach")
	testkit.Git(t, r.Repo, "branch", "--delete", "功能")

	var card app.Card
	r.Must("GET", rig.QuestPath(quest.ID, "/terms"), nil, &card)

	require.Contains(t, card.Problem.Message, "功能")
	require.Contains(t, r.Refused(409, "POST", rig.QuestPath(quest.ID, "/approve"), rig.Fields{"digest": quest.Digest}).Detail, "功能")
	require.Equal(t, protocol.DetachedHead, r.Create("Goal").Branch)
}

func TestOneApprovalComparesHarnessesAndThePersonAcceptsOne(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	first, second := r.AddOutside("outside"), r.AddOutside("second")
	quest := first.Dispatch(rig.Fields{"compare": []rig.Fields{{"harness": "second"}, {"harness": "second", "model": "big"}}})
	require.Len(t, quest.Attempts, 3)
	require.Equal(t, "big", quest.Attempts[2].Model)

	first.Send(rig.Line(quest.Attempts[0].DispatchID, "completed"))
	second.Send(rig.Line(quest.Attempts[1].DispatchID, "failed"))
	require.Equal(t, app.StatusQueued, r.Quest(quest.ID).Status)
	second.Send(rig.Line(quest.Attempts[2].DispatchID, "completed"))

	r.Refused(409, "POST", rig.QuestPath(quest.ID, "/accept"), rig.Fields{"attempt": 2})
	quest = r.Act(quest.ID, "accept", rig.Fields{"attempt": 3})
	require.Equal(t, 3, quest.Decision.Attempt)
	require.Len(t, quest.Attempts, 3)
	r.Refused(409, "POST", rig.QuestPath(quest.ID, "/accept"), rig.Fields{"attempt": 1})
}

func TestAQuestWaitsForItsPrerequisiteAndSaysWhenThatStopped(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	outside := r.AddOutside("outside")
	first := r.Create("Goal", onOutside)
	second := outside.Dispatch(rig.Fields{"depends_on": []int64{first.ID}})
	third := r.Create("Goal", rig.Fields{"depends_on": []int64{second.ID}})
	require.Contains(t, r.Refused(422, "PATCH", rig.QuestPath(first.ID, ""), rig.Fields{"depends_on": []int64{third.ID}}).Detail, "1 → 3 → 2 → 1")
	waitsFor := func(code string) {
		r.Eventually(code, func() bool { return r.Quest(second.ID).Waiting.Code == code })
	}

	r.Act(first.ID, "reject")
	waitsFor("prerequisite_stopped")
	require.Contains(t, r.Quest(second.ID).Waiting.Message, "rejected")
	first = r.Retry(first.ID)
	waitsFor("prerequisite")
	outside.Send(rig.Line(first.Attempts[0].DispatchID, "completed"))
	require.Empty(t, r.Quest(second.ID).Attempts)
	r.Act(first.ID, "accept", rig.Fields{"attempt": 1})

	r.Await(second.ID, app.StatusQueued)
}

func TestAStandingApprovalCoversOnlyWhatItsRuleSays(t *testing.T) {
	t.Parallel()
	var clock rig.Clock
	r := rig.InProcess(t, clock.Now)
	r.AddOutside("outside")
	// A prerequisite keeps each approval unspent, so its whole budget stays set aside.
	held := rig.Fields{"requires_write": false, "token_budget": 400, "depends_on": []int64{r.Create("Never approved").ID}}
	require.Equal(t, app.StatusAwaitingApproval, r.Create("Off by default", held, rig.Fields{"token_budget": 5000}).Status)
	r.Must("PATCH", "/v1/projects/sample", rig.Fields{"standing_daily_tokens": 1000}, nil)

	for _, beyond := range []rig.Fields{
		{"requires_write": true, "risk_level": "low"}, {"risk_level": "medium"}, {"checks": []string{"curl example.com"}},
		{"network": []string{"example.com"}}, onOutside, {"model": "dearer"}, {"compare": []rig.Fields{{"harness": "dsh"}}},
		{"timeout_seconds": 100_000}, {"token_budget": 1001}, {"branch": "from-a-stranger"},
	} {
		require.Equal(t, app.StatusAwaitingApproval, r.Create("Goal", held, beyond).Status, beyond)
	}
	covered := r.Create("Goal", held)
	require.Equal(t, "standing", covered.Approval.Channel)
	require.Equal(t, covered.Origin.Name, covered.Approval.Approver)
	require.Equal(t, app.StatusApproved, r.Create("Goal", held).Status)
	require.Equal(t, app.StatusAwaitingApproval, r.Create("Over the day's budget", held).Status)

	clock.Advance(24 * time.Hour)
	tomorrow := r.Create("Goal", held)
	require.Equal(t, app.StatusApproved, tomorrow.Status)
	r.Must("PATCH", "/v1/projects/sample", rig.Fields{"standing_daily_tokens": 0}, nil)
	require.Equal(t, app.StatusAwaitingApproval, r.Quest(tomorrow.ID).Status)
}

func TestAStandingApprovalLeavesAQuestToAPersonWhenOnlyARemnantIsLeft(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	held := rig.Fields{"requires_write": false, "depends_on": []int64{r.Create("Never approved").ID}}
	r.Must("PATCH", "/v1/projects/sample", rig.Fields{"standing_daily_tokens": 1000}, nil)
	r.Create("Most of the day", held, rig.Fields{"token_budget": 751})

	require.Equal(t, app.StatusAwaitingApproval, r.Create("Any size", held).Status)
	require.Equal(t, int64(249), r.Create("Known to be small", held, rig.Fields{"token_budget": 249}).Approval.StandingTokens)
}

func TestAStandingApprovalRunsAQuestAndFreesWhatItDidNotUse(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	r.Must("PATCH", "/v1/projects/sample", rig.Fields{"standing_daily_tokens": 1000}, nil)

	first := r.Create("!say One", rig.Fields{"requires_write": false})
	second := r.Create("!say Two", rig.Fields{"requires_write": false})

	require.Equal(t, int64(1000), first.Approval.StandingTokens)
	r.Eventually("the second Quest", func() bool { return r.Quest(second.ID).Status == app.StatusAwaitingConfirmation })
	require.Equal(t, int64(880), r.Quest(second.ID).Approval.StandingTokens)
	var usage app.UsageReport
	r.Must("GET", "/v1/usage", nil, &usage)
	require.Equal(t, int64(240), usage.Projects[0].StandingTokensToday)
	require.InDelta(t, (200*0.14+40*0.28)/1e6, *usage.Projects[0].Cost, 1e-12)
}

func TestARetryThatNeverStartsLeavesARejectedResultRejected(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	outside := r.AddOutside("outside")
	quest := outside.Dispatch()
	outside.Send(rig.Line(quest.Attempts[0].DispatchID, "completed"))
	rejected := r.Act(quest.ID, "reject", rig.Fields{"reason": "Wrong approach"})
	r.Retry(quest.ID, rig.Fields{"start_at": time.Now().Add(time.Hour)})

	quest = r.Act(quest.ID, "withdraw")

	require.Equal(t, app.StatusRejected, quest.Status)
	require.Equal(t, rejected.Decision, quest.Decision)
	require.Nil(t, r.Verdict().Fault)
}

// A background KAIWU exits when nothing is pending, and may ask at any moment.
func TestNoWorkIsOverlookedBetweenAQuestAndTheOneThatWaitsForIt(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	outside := r.AddOutside("outside")
	first := outside.Dispatch()
	second := outside.Dispatch(rig.Fields{"depends_on": []int64{first.ID}})
	outside.Send(rig.Line(first.Attempts[0].DispatchID, "completed"))
	r.Stop()
	a, err := app.Open(r.Options())
	require.NoError(t, err)
	require.NoError(t, a.Watch())
	_, err = a.Accept(a.LocalCaller(app.ChannelWindow), first.ID, app.Acceptance{Attempt: 1})
	require.NoError(t, err)

	pending, err := a.Pending()

	require.NoError(t, err)
	second, err = a.Quest(second.ID)
	require.NoError(t, errors.Join(err, a.Close()))
	require.False(t, pending, "an outside bridge needs no watching")
	require.Equal(t, app.StatusQueued, second.Status)
}

func TestAQuestOfAMovedRepositoryIsRefusedWithTheWayOut(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	quest := r.Create("Goal")
	require.NoError(t, os.Rename(r.Repo, r.Repo+"-moved"))

	refused := r.Refused(409, "POST", rig.QuestPath(quest.ID, "/approve"), rig.Fields{"digest": quest.Digest})

	require.Contains(t, refused.Remedy, "Put the repository back")
}
