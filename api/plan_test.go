package api_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/app"
	"kaiwu/internal/rig"
)

func answerPlan(r *rig.Rig, outside *rig.Outside, answer string) *app.Quest {
	var plan app.Quest
	r.Must("POST", "/v1/plans", rig.Fields{"project": rig.Project, "goal": "加上导出功能\r\nas CSV", "harness": outside.Name}, &plan)
	line := rig.Line(r.Approve(plan.ID).Attempts[0].DispatchID, "completed", rig.Fields{"result": answer})
	outside.Send(line)
	outside.Send(line)
	return r.Quest(plan.ID)
}

func TestAPlanArrivesOnceAsUnapprovedProposalsInOrder(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)

	plan := answerPlan(r, r.AddOutside("outside"), "Here it is.\n```json\n"+`{"quests": [
		{"key": "ui", "title": "Button", "goal": "g", "acceptance_criteria": ["c"], "depends_on": [7], "network": ["example.com"], "status": "approved"},
		{"key": 7, "title": "Endpoint", "goal": "g", "acceptance_criteria": ["c"], "checks": ["go test"], "risk_level": "High"}]}`+"\n```\nGood luck.")

	require.False(t, plan.RequiresWrite)
	require.Equal(t, "Plan: 加上导出功能", plan.Title)
	require.Equal(t, []int64{2, 3}, plan.Plan.Quests)
	require.Equal(t, []int64{3, 2}, listed(r, "plan=1"))
	endpoint, button := r.Quest(2), r.Quest(3)
	require.Equal(t, "high", endpoint.RiskLevel)
	require.Equal(t, []int64{2}, button.DependsOn)
	require.Equal(t, app.StatusAwaitingApproval, button.Status)
	require.Equal(t, "plan", button.Origin.Kind)
	require.Empty(t, button.Network)
}

func TestAPlanInAModelsOwnSpellingKeepsItsOrderRiskAndAccess(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)

	plan := answerPlan(r, r.AddOutside("outside"), `{"summary": "Three steps", "quests": [
		{"key": "a", "title": "t", "goal": "g", "acceptanceCriteria": "c", "requiresWrite": false, "checks": "make"},
		{"key": "b", "title": "t", "goal": "g", "acceptance_criteria": [], "risk": "high", "prerequisites": ["a"]},
		{"key": "c", "title": "t", "goal": "g", "acceptance_criteria": [], "dependsOn": ["a", "b"], "dependencies": ["express"]}]}`)

	require.Empty(t, plan.Plan.Error)
	a, b, c := r.Quest(2), r.Quest(3), r.Quest(4)
	require.Equal(t, []any{false, []string{"c"}, []string{"make"}}, []any{a.RequiresWrite, a.AcceptanceCriteria, a.Checks})
	require.Equal(t, []any{"high", []int64{2}, []int64{2, 3}}, []any{b.RiskLevel, b.DependsOn, c.DependsOn})
}

func TestAMalformedPlanIsReportedWithItsAnswerKept(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	outside := r.AddOutside("outside")
	const good = `{"key": "a", "title": "t", "goal": "g", "acceptance_criteria": ["c"]`

	for answer, cause := range map[string]string{
		"I would rather not.":                              "no JSON",
		`{"quests": [` + good:                              "cannot be read",
		`{"quests": []}`:                                   "0 Quests",
		`{"quests": [` + good + `}, ` + good + `}]}`:       "two Quests",
		`{"quests": [` + good + `, "depends_on": ["a"]}]}`: "cycle",
		`{"quests": [` + good + `, "depends_on": ["z"]}]}`: "not in the plan",
		`{"quests": [` + good + `}, {"key": "b", "goal": "g", "acceptance_criteria": []}]}`: "title",
	} {
		plan := answerPlan(r, outside, answer)
		require.Contains(t, plan.Plan.Error, cause)
		require.Equal(t, answer, plan.Attempts[0].Result)
		require.Equal(t, plan.ID, listed(r, "")[0], "no part of it was stored")
	}
}

const twoReadOnlyQuests = `{"quests": [
	{"title": "One", "goal": "g", "acceptance_criteria": [], "requires_write": false},
	{"title": "Two", "goal": "g", "acceptance_criteria": [], "requires_write": false}]}`

func TestANewPlanReplacesTheProposalsThatNobodyApproved(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	outside := r.AddOutside("outside")
	plan := answerPlan(r, outside, twoReadOnlyQuests)
	r.Approve(2)
	answerAgain := func(answer string) {
		attempts := r.Retry(plan.ID, rig.Fields{"feedback": "Smaller steps"}).Attempts
		outside.Send(rig.Line(attempts[len(attempts)-1].DispatchID, "completed", rig.Fields{"result": answer}))
	}

	answerAgain("No plan this time.")
	require.Equal(t, []int64{3}, listed(r, "plan=1&status=awaiting_approval"))
	answerAgain(twoReadOnlyQuests)

	require.Equal(t, []int64{5, 4}, listed(r, "plan=1&status=awaiting_approval"))
	require.Equal(t, app.StatusQueued, r.Quest(2).Status)
	require.Equal(t, app.StatusCancelled, r.Quest(3).Status)
	require.Nil(t, r.Verdict().Fault)
}

func TestAStandingApprovalDoesNotRunWhatAPlanProposes(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	plan := answerPlan(r, r.AddOutside("outside"), twoReadOnlyQuests)
	r.Must("PATCH", "/v1/projects/sample", rig.Fields{"standing_daily_tokens": 1000}, nil)

	r.Must("PATCH", rig.QuestPath(2, ""), rig.Fields{"harness": "dsh", "depends_on": []int64{plan.ID}}, nil)

	require.Equal(t, app.StatusAwaitingApproval, r.Quest(2).Status)
}
