package rig

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"kaiwu/api"
	"kaiwu/api/client"
	"kaiwu/app"
	"kaiwu/bridge/protocol"
)

// Fields is a JSON object.
type Fields = map[string]any

// QuestPath is the route of a Quest, or of something of it.
func QuestPath(id int64, rest string) string { return fmt.Sprintf("/v1/quests/%d%s", id, rest) }

// Call makes a request as the window.
func (r *Rig) Call(method, path string, body, out any) error {
	return r.Client.Do(context.Background(), client.Request{Method: method, Path: path, Body: body}, out)
}

// Must makes a request that has to succeed.
func (r *Rig) Must(method, path string, body, out any) {
	r.T.Helper()
	require.NoError(r.T, r.Call(method, path, body, out), "%s %s", method, path)
}

// Refused makes a request that has to be refused with status.
func (r *Rig) Refused(status int, method, path string, body any) api.ProblemDetails {
	r.T.Helper()
	var problem *api.ProblemDetails
	require.ErrorAs(r.T, r.Call(method, path, body, nil), &problem, "%s %s", method, path)
	require.Equal(r.T, status, problem.Status, problem.Detail)
	return *problem
}

// Text reads an answer that is not JSON.
func (r *Rig) Text(path string) string {
	r.T.Helper()
	body, err := r.Client.Open(context.Background(), client.Request{Method: "GET", Path: path})
	require.NoError(r.T, err)
	defer body.Close()
	text, err := io.ReadAll(body)
	require.NoError(r.T, err)
	return string(text)
}

// Token creates a token.
func (r *Rig) Token(scope app.Scope) string {
	r.T.Helper()
	var token app.NewToken
	r.Must("POST", "/v1/tokens", api.TokenRequest{Name: string(scope) + "-" + rand.Text()[:6], Scope: scope}, &token)
	return token.Secret
}

// Draft returns the body of a write Quest whose goal is a script.
func Draft(script string, more ...Fields) Fields {
	return merged(Fields{"project": Project, "title": "A test Quest", "goal": script, "acceptance_criteria": []string{"It works"}, "requires_write": true}, more)
}

func merged(body Fields, more []Fields) Fields {
	for _, fields := range more {
		maps.Copy(body, fields)
	}
	return body
}

// Create creates the Quest that Draft describes.
func (r *Rig) Create(script string, more ...Fields) *app.Quest {
	r.T.Helper()
	return r.quest("POST", "/v1/quests", Draft(script, more...))
}

// Quest reads a Quest.
func (r *Rig) Quest(id int64) *app.Quest { r.T.Helper(); return r.quest("GET", QuestPath(id, ""), nil) }

// Act posts an action such as "accept" or "cancel".
func (r *Rig) Act(id int64, action string, more ...Fields) *app.Quest {
	r.T.Helper()
	return r.quest("POST", QuestPath(id, "/"+action), merged(Fields{}, more))
}

// Approve approves a Quest as it is now.
func (r *Rig) Approve(id int64, more ...Fields) *app.Quest {
	r.T.Helper()
	return r.Act(id, "approve", append(more, Fields{"digest": r.Quest(id).Digest})...)
}

// Retry retries a Quest as it is now.
func (r *Rig) Retry(id int64, more ...Fields) *app.Quest {
	r.T.Helper()
	return r.Act(id, "retry", append(more, Fields{"digest": r.Quest(id).Digest})...)
}

func (r *Rig) quest(method, path string, body any) *app.Quest {
	r.T.Helper()
	quest := new(app.Quest)
	r.Must(method, path, body, quest)
	return quest
}

// Eventually waits until done reports true.
func (r *Rig) Eventually(what string, done func() bool) {
	r.T.Helper()
	for deadline := time.Now().Add(Patience); !done(); time.Sleep(25 * time.Millisecond) {
		require.True(r.T, time.Now().Before(deadline), "still waiting for %s", what)
	}
}

// Await waits for a status, and fails at once if the Quest comes to rest in another.
func (r *Rig) Await(id int64, status string) *app.Quest {
	r.T.Helper()
	var quest *app.Quest
	r.Eventually(fmt.Sprintf("Quest %d to be %s", id, status), func() bool {
		quest = r.Quest(id)
		return quest.Status == status || !slices.Contains([]string{app.StatusApproved, app.StatusQueued, app.StatusRunning}, quest.Status)
	})
	var failure *protocol.Failure
	if len(quest.Attempts) > 0 {
		failure = quest.Attempts[len(quest.Attempts)-1].Failure
	}
	require.Equal(r.T, status, quest.Status, "last failure: %+v", failure)
	return quest
}

// Complete creates and approves a Quest, and waits for its result.
func (r *Rig) Complete(script string, more ...Fields) *app.Quest {
	r.T.Helper()
	return r.Await(r.Approve(r.Create(script, more...).ID).ID, app.StatusAwaitingConfirmation)
}

// Timeline reads a Quest's timeline, without progress.
func (r *Rig) Timeline(id int64) []app.TimelineItem {
	r.T.Helper()
	var page api.Page[app.TimelineItem]
	r.Must("GET", QuestPath(id, "/timeline?brief=true"), nil, &page)
	return page.Items
}

// Types returns the types in a Quest's timeline.
func (r *Rig) Types(id int64) (types []string) {
	r.T.Helper()
	for _, item := range r.Timeline(id) {
		types = append(types, item.Type)
	}
	return types
}

// Verdict verifies the audit.
func (r *Rig) Verdict() (verdict app.Verdict) {
	r.T.Helper()
	r.Must("GET", "/v1/audit/verify", nil, &verdict)
	return verdict
}
