package api_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/api"
	"kaiwu/api/client"
	"kaiwu/app"
	"kaiwu/internal/rig"
	"kaiwu/internal/testkit"
	"kaiwu/store"
)

// listed follows a list's cursors to its end.
func listed(r *rig.Rig, query string) (ids []int64) {
	for cursor := ""; ; {
		var page api.Page[store.Summary]
		r.Must("GET", "/v1/quests?limit=2&"+query+"&cursor="+cursor, nil, &page)
		for _, item := range page.Items {
			ids = append(ids, item.ID)
		}
		if page.NextCursor == nil {
			return ids
		}
		cursor = *page.NextCursor
	}
}

func TestSearchFindsChineseWordsOfAnyLengthAndTakesNoSyntax(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	for _, title := range []string{"天工开物的登录页面", "打开物品列表", "Fix OAuth login-page", "开始整理货物", `50% "quoted" OR ＡＢＣ`} {
		r.Create("Nothing", rig.Fields{"title": title})
	}
	r.Must("PATCH", "/v1/quests/2", rig.Fields{"goal": "改用Redis缓存"}, nil)

	for search, want := range map[string][]int64{
		"开物": {2, 1}, "物": {4, 2, 1}, "登录页面": {1}, "开物 登录": {1}, "物开": nil, "redis缓存": {2},
		"oauth": {3}, "LOG": {3}, "login-page": {3}, "abc": {5}, "#4": {4}, "nothing": {5, 4, 3, 1},
		`"quoted`: {5}, "fix OR": nil, "%": nil, "*": nil, "words:fix": nil, "') --": nil,
	} {
		require.Equal(t, want, listed(r, "q="+url.QueryEscape(search)), search)
	}
}

func TestSearchFollowsEditsOnBothSidesOfTheLastIndexedBatch(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	for range 70 {
		r.Create("Before", rig.Fields{"draft": true})
	}

	for _, id := range []int64{2, 69} {
		r.Must("PATCH", rig.QuestPath(id, ""), rig.Fields{"goal": "After"}, nil)
	}

	require.Equal(t, []int64{69, 2}, listed(r, "q=after"))
	require.Len(t, listed(r, "q=before"), 68)
}

func TestListsFilterSortAndPage(t *testing.T) {
	t.Parallel()
	var clock rig.Clock
	r := rig.InProcess(t, clock.Now)
	testkit.Commit(t, r.Repo, map[string]string{"packages/网页 app/index.js": ""})
	inner := filepath.Join(r.Repo, "packages", "网页 app")
	var project store.Project
	r.Must("POST", "/v1/projects", rig.Fields{"path": inner}, &project)
	require.Equal(t, "网页-app", project.Slug)
	for _, fields := range []rig.Fields{{}, {"priority": 0}, {"draft": true}, {"risk_level": "high", "priority": 0}, {"project": project.Slug, "harness": "codex"}} {
		r.Create("Goal", fields)
	}
	clock.Advance(1e9)
	r.Act(1, "reject")
	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(inner, link))

	for query, want := range map[string][]int64{
		"": {5, 4, 3, 2, 1}, "sort=priority": {4, 2, 5, 3, 1}, "sort=updated": {1, 5, 4, 3, 2}, "sort=priority&q=goal": {4, 2, 5, 3, 1},
		"status=draft,rejected": {3, 1}, "risk=high": {4}, "harness=codex": {5}, "project=sample&status=awaiting_approval": {4, 2},
		"path=" + url.QueryEscape(link+"/not/saved/yet.js"): {5},
		"path=" + url.QueryEscape(r.Repo+"/README.md"):      {4, 3, 2, 1},
		"path=" + url.QueryEscape(r.Repo+"-sibling/file"):   nil,
	} {
		require.Equal(t, want, listed(r, query), query)
	}
	var counts api.Counts
	r.Must("GET", "/v1/quests/counts?project=sample", nil, &counts)
	require.Equal(t, api.Counts{Total: 4, ByStatus: map[string]int{"draft": 1, "rejected": 1, "awaiting_approval": 2}}, counts)
}

func TestADraftNeedsOnlyATitleUntilItIsSubmitted(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	var draft app.Quest
	r.Must("POST", "/v1/quests", rig.Fields{"project": rig.Project, "title": "An idea", "draft": true}, &draft)

	r.Refused(409, "POST", "/v1/quests/1/approve", rig.Fields{"digest": draft.Digest})
	r.Refused(422, "PATCH", "/v1/quests/1", rig.Fields{"draft": false})
	r.Must("PATCH", "/v1/quests/1", rig.Fields{"draft": false, "goal": "Now thought through"}, &draft)

	require.Equal(t, app.StatusAwaitingApproval, draft.Status)
	require.False(t, draft.RequiresWrite)
}

func TestAScriptEditsOnlyWhatNobodyHasApproved(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	quest := r.Create("Goal")
	script := client.Client{Transport: r.Client.Transport}
	edit := client.Request{Method: "PATCH", Path: rig.QuestPath(quest.ID, ""), Body: rig.Fields{"goal": "Mine"}}
	require.NoError(t, script.Do(t.Context(), edit, nil))

	r.Approve(quest.ID, rig.Fields{"start_at": "2999-01-01T00:00:00Z"})

	require.ErrorContains(t, script.Do(t.Context(), edit, nil), "operate")
	r.Must("PATCH", edit.Path, rig.Fields{"priority": 0}, quest)
	require.Equal(t, app.StatusApproved, quest.Status, "priority decides nothing that runs")
}

func TestRemovingAProjectKeepsItsRepositoryAndItsHistory(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	outside := r.AddOutside("outside")
	open, running := r.Create("Goal"), outside.Dispatch()
	require.Contains(t, r.Refused(409, "DELETE", "/v1/projects/sample", nil).Detail, fmt.Sprint("Quest ", running.ID))
	r.Refused(409, "DELETE", "/v1/harnesses/outside", nil)
	require.Equal(t, app.StatusAwaitingApproval, r.Quest(open.ID).Status)
	r.Act(running.ID, "cancel")

	r.Must("DELETE", "/v1/projects/sample", nil, nil)
	r.Must("DELETE", "/v1/harnesses/outside", nil, nil)

	require.Equal(t, "# Sample\n", testkit.ReadFile(t, r.Repo, "README.md"))
	require.Equal(t, app.StatusCancelled, r.Quest(open.ID).Status)
	require.Len(t, r.Quest(running.ID).Attempts, 1)
	r.Refused(422, "POST", "/v1/quests", rig.Draft("Goal"))
	r.Must("POST", "/v1/projects", rig.Fields{"path": r.Repo}, nil)
	require.Equal(t, []int64{2, 1}, listed(r, "project=sample"))
	r.Refused(422, "POST", rig.QuestPath(running.ID, "/retry"), rig.Fields{"digest": r.Quest(running.ID).Digest})
}
