package cmd_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"kaiwu/app"
	"kaiwu/internal/rig"
)

const typeTheID = "type the Quest's id"

func TestWithNoTerminalAndNoTokenACommandCanOnlyPropose(t *testing.T) {
	r, outside := withOutside(t)
	done := outside.Dispatch()
	outside.Send(rig.Line(done.Attempts[0].DispatchID, "completed"))
	proposed := asJSON[app.Quest](r, 0, "quest", "create", "Title", "--write", "--criterion", "Works")
	require.Equal(t, app.ChannelCLI, proposed.Origin.Channel)

	for _, args := range [][]string{
		{"quest", "approve", "2", "--digest", proposed.Digest}, {"quest", "approve", "1", "2"}, {"quest", "retry", "1"}, {"quest", "accept", "1"},
		{"quest", "reject", "2"}, {"quest", "cancel", "2"}, {"quest", "edit", "1", "--title", "Other"},
		{"token", "create", "mine", "--scope", "read"}, {"open"}, {"key", "set", "dsh"}, {"project", "add", r.Repo},
		{"project", "set", "--standing-daily-tokens", "1m"}, {"harness", "set", "dsh", "--model", "m"}, {"settings", "set", "--max-parallel", "9"},
	} {
		require.Contains(t, refusedWith(r, "forbidden", args...), "run it in a terminal")
	}
	require.Equal(t, 1, r.RunWith(strings.NewReader("2\n"), "quest", "approve", "2").Code)
	require.Equal(t, app.StatusAwaitingApproval, r.Quest(2).Status)
}

func TestAPersonApprovesByReadingTheTermsAndTypingTheID(t *testing.T) {
	r, _ := withOutside(t)
	r.Must("PATCH", "/v1/projects/sample", rig.Fields{"setup": []string{"make deps"}, "env": rig.Fields{"MODE": "ci"}, "copy": []string{".env"}}, nil)
	q := r.Create("Line one\n  Network      none", rig.Fields{"checks": []string{"make\u200b test"}, "network": []string{"example.com"}})

	for _, wrong := range []string{"", "y", "2"} {
		atTerminal(r, "quest", "approve", "1").answer(typeTheID, wrong).exits(1)
	}
	atTerminal(r, "quest", "approve", "1").expect(typeTheID).press("\x04").exits(1)
	require.Equal(t, app.StatusAwaitingApproval, r.Quest(1).Status)

	shown := atTerminal(r, "quest", "approve", "1", "--repair-rounds", "2").expect(
		"Line one", "It works", "$ make deps", "$ make<U+200B> test", "MODE=ci", "branch main", ".env", "may write", "example.com",
		"30m", "2 repair rounds", q.Digest, "outside bridge",
	).answer(typeTheID, "１").exits(0)

	require.NotContains(t, shown, "\n  Network      none")
	approval := r.Quest(1).Approval
	require.Equal(t, []any{app.ChannelTerminal, q.Digest, 2}, []any{approval.Channel, approval.Digest, approval.RepairRounds})
	require.NotContains(t, atTerminal(r, "quest", "approve", "1").exits(1), typeTheID)
}

func TestTermsThatChangeWhileAPersonReadsAreNotApproved(t *testing.T) {
	r, _ := withOutside(t)
	r.Create("Harmless")
	term := atTerminal(r, "quest", "approve", "1").expect("Harmless", typeTheID)

	exits(r, 0, "quest", "edit", "1", "--goal", "Something else")

	require.Contains(t, term.press("1\r").exits(1), "has changed")
	require.Equal(t, app.StatusAwaitingApproval, r.Quest(1).Status)
}

func TestHighRiskTakesASecondStep(t *testing.T) {
	r, _ := withOutside(t)
	r.Create("Goal", rig.Fields{"risk_level": "high"})

	atTerminal(r, "quest", "approve", "1").answer(typeTheID, "1").answer("type high", "1").exits(1)
	require.Nil(t, r.Quest(1).Approval)
	atTerminal(r, "quest", "approve", "1").answer(typeTheID, "1").answer("type high", "high").exits(0)
	require.NotNil(t, r.Quest(1).Approval)
}

func TestARetryShowsWhatChangedSinceTheLastApproval(t *testing.T) {
	r, outside := withOutside(t)
	outside.Send(rig.Line(outside.Dispatch().Attempts[0].DispatchID, "failed"))
	exits(withToken(r, app.ScopeOperate), 0, "quest", "edit", "1", "--goal", "Do it better")

	atTerminal(r, "quest", "retry", "1", "--allow-host", "a.example,b.example", "--feedback", "Mind the gap").
		expect("Do it better", "Mind the gap", "Changed since the last approval: goal, network", "was Do it", "was none", "a.example, b.example").
		answer(typeTheID, "1").exits(0)

	q := r.Quest(1)
	require.Equal(t, []string{"a.example", "b.example"}, q.Network)
	require.Equal(t, "Mind the gap", q.Attempts[1].Feedback)
}

func TestWithATokenTheTokenAloneDecides(t *testing.T) {
	r, _ := withOutside(t)
	q := r.Create("Goal", rig.Fields{"risk_level": "high"})
	operator := withToken(r, app.ScopeOperate)

	require.Contains(t, atTerminal(withToken(r, app.ScopePropose), "quest", "approve", "1").exits(1), "needs the operate scope")
	require.Contains(t, atTerminal(with(r, "KAIWU_TOKEN=kaiwu_wrong"), "quest", "approve", "1").exits(1), "no valid token")
	refusedWith(operator, "changed", "quest", "approve", "1", "--digest", "0123")
	atTerminal(operator, "quest", "approve", "1", "--digest", q.Digest, "--start-at", "2h").exits(0)

	approval := r.Quest(1).Approval
	require.Contains(t, approval.Channel, "token:")
	require.WithinDuration(t, time.Now().Add(2*time.Hour), approval.StartAt, rig.Patience)
	require.Equal(t, app.StatusAwaitingApproval, asJSON[app.Quest](operator, 0, "quest", "withdraw", "1").Status)
}

func TestATerminalIsNotEvenAskedOnceItsApprovalIsOff(t *testing.T) {
	r, _ := withOutside(t)
	r.Create("Goal")
	atTerminal(r, "settings", "set", "--terminal-approval=false").answer("[y/N]", "y").exits(0)

	for _, args := range [][]string{{"quest", "approve", "1"}, {"token", "create", "x", "--scope", "operate"}, {"settings", "set", "--terminal-approval"}} {
		require.Contains(t, atTerminal(r, args...).exits(1), "Terminal approval is turned off")
	}
}

func TestAPlanIsApprovedQuestByQuest(t *testing.T) {
	r, outside := withOutside(t)
	planning := atTerminal(r, "plan", "Split", "the", "work").expect("Split the work", "read-only").answer(typeTheID, "1").expect("Ctrl-C")
	outside.Send(rig.Line(r.Quest(1).Attempts[0].DispatchID, "completed", rig.Fields{"result": `{"quests": [
		{"key": "a", "title": "First", "goal": "g", "acceptance_criteria": ["c"]},
		{"key": "b", "title": "Second", "goal": "g", "acceptance_criteria": ["c"]},
		{"key": "c", "title": "Third", "goal": "g", "acceptance_criteria": ["c"], "depends_on": ["a"]}]}`}))
	planning.expect("First", "Second", "Third", "after 2", "approve --plan 1").exits(0)

	atTerminal(r, "quest", "approve", "--plan", "1", "--stack").
		expect("First").answer(typeTheID, "2").expect("Second").answer(typeTheID, "").expect("Third").answer(typeTheID, "4").
		expect("Approved 2 of 3").exits(1)

	require.Equal(t, []string{app.StatusQueued, app.StatusAwaitingApproval, app.StatusApproved}, []string{r.Quest(2).Status, r.Quest(3).Status, r.Quest(4).Status})
	require.Equal(t, r.Quest(4).Digest, r.Quest(4).Approval.Digest)
	require.True(t, r.Quest(4).Approval.Stack)
}
