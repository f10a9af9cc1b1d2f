package cmd_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/internal/rig"
	"kaiwu/internal/testkit"
)

func TestAScriptRunsTheMainJobWithNoAppRunning(t *testing.T) {
	t.Parallel()
	started := rig.Start(t)
	r := withToken(started, app.ScopeOperate)
	started.Stop()

	exits(r, 0, "quest", "create", "Add a file", "--write", "--criterion", "It is there", "--check", "echo checked",
		"--goal", `!run printf 'a\033[2J\r\n\377\n' | tee odd.txt`+"\n!say Done")
	exits(r, 0, "quest", "approve", "1")
	var kinds []string
	for line := range strings.Lines(exits(r, 0, "quest", "log", "1", "--follow", "--json").Stdout) {
		var entry protocol.Entry
		require.NoError(t, json.Unmarshal([]byte(line), &entry))
		kinds = append(kinds, entry.Kind)
	}
	require.Subset(t, kinds, []string{protocol.EntryToolCall, protocol.EntryToolResult, protocol.EntryMessage})
	require.Contains(t, exits(r, 0, "quest", "wait", "1").Stdout, "✓ echo checked")
	require.NotContains(t, exits(r, 0, "quest", "log", "1").Stdout, "\x1b")
	require.Equal(t, "checked\n", exits(r, 0, "quest", "log", "1", "--check", "1").Stdout)

	patch := exits(r, 0, "quest", "diff", "1").Stdout
	require.Contains(t, patch, "+a\x1b[2J\r\n+\xff\n")
	require.Contains(t, atTerminal(r, "quest", "diff", "1").exits(0), "+a<U+001B>[2J<U+000D>\n+<0xFF>\n")
	require.Equal(t, patch, string(asJSON[struct {
		Patch []byte `json:"patch_base64"`
	}](r, 0, "quest", "diff", "1").Patch))

	accepted := asJSON[app.Quest](r, 0, "quest", "accept", "1")
	require.Equal(t, accepted.Decision.Delivery.Commit, testkit.Git(t, r.Repo, "rev-parse", "HEAD"))
	require.Equal(t, "a\x1b[2J\r\n\xff\n", testkit.ReadFile(t, r.Repo, "odd.txt"))
}

func TestAPersonFollowsRepairRoundsAndAcceptsOverAFailedCheck(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	r.Create("!run echo one >> notes.txt\n!say Tried", rig.Fields{"checks": []string{"false"}})

	atTerminal(r, "quest", "approve", "1", "--follow", "--repair-rounds", "1").answer(typeTheID, "1").
		expect("Tried", "Attempt 2", "Tried", "needs review", "✗ false").exits(3)
	refusedWith(withToken(r, app.ScopeOperate), "checks_failed", "quest", "accept", "1")
	atTerminal(r, "quest", "accept", "1").answer("1 check failed", "y").answer("Merge this", "").exits(1)
	require.NoFileExists(t, r.Repo+"/notes.txt")

	atTerminal(r, "quest", "accept", "1").expect("Attempt 2", "notes.txt").answer("1 check failed", "y").answer("Merge this into main of sample?", "y").
		expect("Attempt 2 is commit").exits(0)
	require.Equal(t, "one\none\n", testkit.ReadFile(t, r.Repo, "notes.txt"))
	require.Equal(t, []string{"false"}, r.Quest(1).Decision.FailedChecks)
}

func TestWaitSaysByItsExitCodeHowAQuestEnded(t *testing.T) {
	r, outside := withOutside(t)
	r.Create("Goal")
	require.Equal(t, app.StatusAwaitingApproval, asJSON[app.Quest](r, 124, "quest", "wait", "1", "--timeout", "200ms").Status)

	waiting := atTerminal(r, "quest", "wait", "1").expect("awaits a person")
	dispatch := r.Approve(1).Attempts[0].DispatchID
	outside.Send(rig.Line(dispatch, "started"))
	waiting.expect("It started")
	outside.Send(rig.Line(dispatch, "completed"))
	waiting.expect("needs review").exits(0)

	outside.Send(rig.Line(outside.Dispatch().Attempts[0].DispatchID, "failed", rig.Fields{"error": "It broke"}))
	require.Contains(t, exits(r, 4, "quest", "wait", "2").Stdout, "It broke")
	exits(r, 4, "quest", "wait", "1", "2")

	waiting = atTerminal(r, "quest", "wait", "1", "--decided").expect("awaits a person")
	atTerminal(r, "quest", "reject", "1", "--reason", "Not so").exits(0)
	waiting.exits(5)
	refusedWith(r, "not_found", "quest", "wait", "9")
}

func TestAcceptNeverChoosesAmongComparedResults(t *testing.T) {
	r, outside := withOutside(t)
	other, operator := r.AddOutside("other"), withToken(r, app.ScopeOperate)
	exits(r, 0, "quest", "create", "Compare", "--read-only", "--criterion", "Right", "--compare", "other")
	q := r.Approve(1)
	outside.Send(rig.Line(q.Attempts[0].DispatchID, "completed"))
	other.Send(rig.Line(q.Attempts[1].DispatchID, "completed"))

	require.Contains(t, refusedWith(operator, "ambiguous", "quest", "accept", "1"), "--attempt")
	require.Equal(t, 1, asJSON[app.Quest](operator, 0, "quest", "accept", "1", "--attempt", "1").Decision.Attempt)
	require.Regexp(t, `1 +outside +accepted.*\n2 +other +completed`, exits(r, 0, "quest", "compare", "1").Stdout)
}

func TestWaitingForAPlanLeavesOutTheProposalsThatItReplaced(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	outside := r.AddOutside("outside")
	complete := func(q *app.Quest) {
		answer := rig.Fields{"result": `{"quests": [{"title": "One", "goal": "g", "acceptance_criteria": []}]}`}
		outside.Send(rig.Line(q.Attempts[len(q.Attempts)-1].DispatchID, "completed", answer))
	}
	r.Must("POST", "/v1/plans", rig.Fields{"project": rig.Project, "goal": "Plan it", "harness": outside.Name}, nil)
	complete(r.Approve(1))
	complete(r.Retry(1))
	complete(r.Approve(3))

	exits(r, 0, "quest", "wait", "--plan", "1")
	exits(r, 5, "quest", "wait", "2")
}

func TestAWaitForADecisionEndsWhenAnOutsideBridgeCancels(t *testing.T) {
	r, outside := withOutside(t)
	outside.Send(rig.Line(outside.Dispatch().Attempts[0].DispatchID, "cancelled"))

	exits(r, 5, "quest", "wait", "1", "--decided", "--timeout", "20s")
}
