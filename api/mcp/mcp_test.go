package mcp_test

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"kaiwu/app"
	"kaiwu/internal/rig"
)

type agent struct {
	t *testing.T
	*sdk.ClientSession
}

func connect(t *testing.T, r *rig.Rig, token string) agent {
	server := r.Command("mcp")
	server.Env = append(server.Env, "KAIWU_TOKEN="+token)
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: server}, nil)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, session.Close()) })
	return agent{t, session}
}

func (a agent) result(tool string, arguments rig.Fields, refused bool) string {
	a.t.Helper()
	result, err := a.CallTool(a.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: arguments})
	require.NoError(a.t, err)
	text := result.Content[0].(*sdk.TextContent).Text
	require.Equal(a.t, refused, result.IsError, text)
	return text
}

func (a agent) call(tool string, arguments rig.Fields) string {
	return a.result(tool, arguments, false)
}
func (a agent) refused(tool string, arguments rig.Fields) string {
	return a.result(tool, arguments, true)
}

func TestAnAgentProposesAndReadsButNeverDecides(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	a := connect(t, r, r.Token(app.ScopeOperate))

	var names []string
	for tool, err := range a.Tools(t.Context(), nil) {
		require.NoError(t, err)
		names = append(names, tool.Name)
	}
	require.ElementsMatch(t, []string{"list_projects", "list_quests", "get_quest", "get_diff", "get_check_output", "propose_quest", "edit_quest"}, names)
	require.Contains(t, a.call("list_projects", rig.Fields{}), r.Repo)

	for range 2 {
		require.Contains(t, a.call("propose_quest", rig.Draft("!run seq 20000 > numbers.txt\n!say Counted", rig.Fields{"idempotency_key": "once"})), `"id":1,`)
	}
	a.call("edit_quest", rig.Fields{"id": 1, "title": "数数", "checks": []string{"wc -l numbers.txt"}})
	require.Contains(t, a.refused("propose_quest", rig.Draft("Goal", rig.Fields{"status": "approved"})), "status")
	require.Contains(t, a.refused("propose_quest", rig.Draft("Goal", rig.Fields{"project": "other"})), "No project has the slug")
	q := r.Quest(1)
	require.Equal(t, []string{app.StatusAwaitingApproval, app.ChannelMCP, "数数"}, []string{q.Status, q.Origin.Channel, q.Title})

	r.Await(r.Approve(1).ID, app.StatusAwaitingConfirmation)
	require.Contains(t, a.refused("edit_quest", rig.Fields{"id": 1, "goal": "Other"}), "needs the operate scope")
	require.Contains(t, a.call("list_quests", rig.Fields{"search": "数数"}), app.StatusAwaitingConfirmation)
	require.Contains(t, a.call("get_quest", rig.Fields{"id": 1}), `"result":"Counted"`)
	require.Contains(t, a.call("get_check_output", rig.Fields{"id": 1, "check": 1}), "20000 numbers.txt")

	first := a.call("get_diff", rig.Fields{"id": 1})
	cut := regexp.MustCompile(`\[Cut short.* offset (\d+) .*\]$`).FindStringSubmatch(first)
	offset, _ := strconv.Atoi(cut[1])
	require.Equal(t, r.Text(rig.QuestPath(1, "/attempts/1/diff")), fmt.Sprint(first[:offset], a.call("get_diff", rig.Fields{"id": 1, "offset": offset})))
}

func TestItNeedsNoAppAndATokenOnlyTakesAuthorityAway(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	reader := connect(t, r, r.Token(app.ScopeRead))
	r.Stop()

	connect(t, r, "").call("propose_quest", rig.Draft("Goal"))
	require.Contains(t, reader.call("get_quest", rig.Fields{"id": 1}), app.StatusAwaitingApproval)
	require.Contains(t, reader.refused("propose_quest", rig.Draft("Goal")), "needs the propose scope")
	require.Contains(t, connect(t, r, "kaiwu_revoked").refused("list_quests", rig.Fields{}), "no valid token")
}
