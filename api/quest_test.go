package api_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"kaiwu/api"
	"kaiwu/app"
	"kaiwu/internal/rig"
)

const questBody = `{"project":"sample","title":"修复登录","goal":"g","acceptance_criteria":["c"],"requires_write":true`

func TestBadInputNamesItsCauseAndChangesNothing(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	token := r.Token(app.ScopeOperate)
	r.Create("A Quest that awaits approval")
	without := func(field string) string { return strings.Replace(questBody, field, "", 1) + "}" }
	plain := t.TempDir()
	before := r.Text("/v1/audit/export")

	for _, c := range []struct {
		route, body string
		status      int
		cause       string
	}{
		{"POST /v1/quests", questBody + `,"risk":"low"}`, 422, "risk: there is no such field"},
		{"POST /v1/quests", questBody + `,"Checks":["x"]}`, 422, "Checks: there is no such field"},
		{"POST /v1/quests", questBody + `,"risk_level":"huge"}`, 422, "risk_level"},
		{"POST /v1/quests", questBody + `,"checks":"make"}`, 422, "checks: expected array"},
		{"POST /v1/quests", questBody + `,"requires_write":false}`, 400, "duplicate"},
		{"POST /v1/quests", questBody, 400, "not valid JSON at byte"},
		{"POST /v1/quests", questBody + `,"verification":["a",1]}`, 422, "verification/1 must be a string"},
		{"POST /v1/quests", questBody + `,"token_budget":1e30}`, 422, "token_budget"},
		{"POST /v1/quests", without(`,"requires_write":true`), 422, "requires_write"},
		{"POST /v1/quests", without(`,"acceptance_criteria":["c"]`), 422, "acceptance_criteria"},
		{"POST /v1/quests", without(`,"goal":"g"`), 422, "goal"},
		{"POST /v1/quests", strings.Replace(questBody, "修复登录", strings.Repeat("长", 256), 1) + "}", 422, "256 characters"},
		{"POST /v1/quests", strings.Replace(questBody, "sample", "nowhere", 1) + "}", 422, "nowhere"},
		{"POST /v1/quests", questBody + `,"harness":"nope"}`, 422, "dsh"},
		{"POST /v1/quests", questBody + `,"depends_on":[99]}`, 422, "no Quest 99"},
		{"POST /v1/quests", questBody + `,"network":["*"]}`, 422, "network"},
		{"POST /v1/quests", questBody + `,"branch":"--upload-pack=x"}`, 422, "branch"},
		{"POST /v1/quests", questBody + `,"timeout_seconds":-1}`, 422, "timeout_seconds"},
		{"POST /v1/quests", questBody + `,"checks":["a\u0000b"]}`, 422, "NUL"},
		{"POST /v1/quests", questBody + `,"constraints":["` + rig.Key + `"]}`, 422, "stored key"},
		{"POST /v1/quests", questBody + `,"constraints":["` + strings.Repeat("x", api.MaxBodyBytes) + `"]}`, 413, "limit"},
		{"PATCH /v1/quests/1", `{"depends_on":[1]}`, 422, "cycle"},
		{"PATCH /v1/quests/1", `{"project":"other"}`, 422, "cannot move"},
		{"POST /v1/harnesses", `{"name":"x","driver":"jsonl"}`, 422, "needs a file as its inbox"},
		{"POST /v1/harnesses", fmt.Sprintf(`{"name":"x","driver":"jsonl","inbox":%q,"outbox":%q}`, r.Home.SigningKey(), plain), 422, "overlaps"},
		{"POST /v1/harnesses", fmt.Sprintf(`{"name":"x","driver":"jsonl","inbox":%q,"outbox":%q}`, plain+"/in", r.Home.Path("..")), 422, "overlaps"},
		{"PATCH /v1/quests/1", `{"status":"approved"}`, 422, "status"},
		{"POST /v1/quests/1/approve", `{}`, 422, "digest"},
		{"POST /v1/quests/1/approve", `{"digest":"x","expires_at":"2001-01-01T00:00:00Z"}`, 422, "passed"},
		{"POST /v1/quests/1/accept", `{"attempt":1}`, 409, "awaiting_approval"},
		{"POST /v1/quests/1/retry", `{"digest":"x"}`, 409, "awaiting_approval"},
		{"POST /v1/quests/1/withdraw", ``, 409, "awaiting_approval"},
		{"GET /v1/quests/1/attempts/1/diff", ``, 404, "no attempt 1"},
		{"GET /v1/quests/2", ``, 404, "no Quest 2"},
		{"GET /v1/quests?status=done", ``, 422, "awaiting_result_confirmation"},
		{"GET /v1/quests?limit=1001", ``, 422, "limit"},
		{"GET /v1/quests?stauts=failed", ``, 422, "stauts"},
		{"GET /v1/quests?cursor=x", ``, 422, "cursor"},
		{"POST /v1/projects", fmt.Sprintf(`{"path":%q}`, plain), 422, "repository"},
		{"POST /v1/projects", `{"path":"relative"}`, 422, "absolute"},
		{"POST /v1/projects", fmt.Sprintf(`{"path":%q}`, r.Repo), 409, "sample"},
		{"PATCH /v1/projects/sample", `{"copy":["../secret"]}`, 422, "inside the project"},
		{"PATCH /v1/projects/sample", `{"read_paths":["~"]}`, 422, "whole home"},
		{"PATCH /v1/projects/sample", fmt.Sprintf(`{"read_paths":[%q]}`, r.Home.SigningKey()), 422, "data folder"},
		{"PATCH /v1/projects/sample", `{"env":{"A B":"x"}}`, 422, "variable"},
		{"PATCH /v1/harnesses/dsh", `{"base_url":"ftp://x"}`, 422, "base_url"},
		{"PATCH /v1/harnesses/dsh", `{"base_url":"https://me:secret@example.com"}`, 422, "password"},
		{"POST /v1/harnesses", `{"name":"../x","driver":"jsonl"}`, 422, "name"},
		{"POST /v1/harnesses", `{"name":"dsh","driver":"jsonl"}`, 409, "exists"},
		{"POST /v1/harnesses", fmt.Sprintf(`{"name":"x","driver":"jsonl","inbox":%q,"outbox":%q}`, r.Home.Inbox("dsh"), plain), 422, "own bridge"},
		{"DELETE /v1/harnesses/dsh", ``, 422, "built in"},
		{"PUT /v1/keys/dsh", `{"api_key":"sk-never-repeated"}`, 422, "api_key"},
	} {
		got := send(t, r, token, c.route, c.body)
		label := fmt.Sprintf("%s %.150s: %s", c.route, c.body, got.body)
		require.Equal(t, c.status, got.status, label)
		require.Equal(t, "application/problem+json", got.header.Get("Content-Type"), label)
		require.Contains(t, gjson.Get(got.body, "detail").String()+gjson.Get(got.body, "remedy").String(), c.cause, label)
		require.NotContains(t, got.body, "sk-", label)
	}
	require.Equal(t, before, r.Text("/v1/audit/export"))
}

func TestTwoOutsideBridgesCannotShareAnOutbox(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	first := r.AddOutside("first")

	refused := r.Refused(422, "POST", "/v1/harnesses", rig.Fields{"name": "second", "driver": "jsonl", "inbox": first.Inbox + "2", "outbox": first.Outbox + "/"})

	require.Contains(t, refused.Detail, "already the Outbox of first")
}

func TestOneTextStandsForAListOfProseAndAFloatForItsInteger(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)

	got := send(t, r, r.Token(app.ScopePropose), "POST /v1/quests", questBody+`,"verification":"Run it","timeout_seconds":60.0,"token_budget":5e5}`)

	require.Equal(t, `[["Run it"],60,500000]`, gjson.Get(got.body, "[verification,timeout_seconds,token_budget]").Raw, got.body)
}

func TestABodyAsCurlOrAnEditorSendsItIsRead(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)

	got := send(t, r, r.Token(app.ScopePropose), "POST /v1/quests", "\ufeff"+questBody+`,"constraints":null,"checks":["a\r\nb"," "]}`+"\r\n",
		"Content-Type", "application/x-www-form-urlencoded")

	require.Equal(t, 201, got.status, got.body)
	require.JSONEq(t, `["a\nb"]`, gjson.Get(got.body, "checks").Raw)
}

func TestAnIdempotencyKeyMakesOneQuest(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	token := r.Token(app.ScopePropose)
	create := func(key, more string) answer {
		return send(t, r, token, "POST /v1/quests", questBody+more+"}", "Idempotency-Key", key)
	}
	first := create("a", "")
	r.Stop()
	r.Serve()

	require.Equal(t, first.body, create("a", "").body)
	require.Equal(t, 422, create("a", `,"priority":0`).status)
	require.Equal(t, int64(2), gjson.Get(create("b", "").body, "id").Int())
}

func TestAnETagFollowsTheQuestAndItsTerms(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	token := r.Token(app.ScopePropose)
	r.Create("Goal")
	etag := send(t, r, token, "GET /v1/quests/1", "").header.Get("ETag")
	require.Equal(t, 304, send(t, r, token, "GET /v1/quests/1", "", "If-None-Match", etag).status)

	edited := send(t, r, token, "PATCH /v1/quests/1", `{"project":"sample","title":"New"}`, "If-Match", etag)
	require.Equal(t, 200, edited.status)
	require.Equal(t, 412, send(t, r, token, "PATCH /v1/quests/1", `{"title":"Lost"}`, "If-Match", etag).status)
	require.Equal(t, 304, send(t, r, token, "GET /v1/quests/1", "", "If-None-Match", edited.header.Get("ETag")).status)

	r.Must("PATCH", "/v1/projects/sample", rig.Fields{"setup": []string{"make"}}, nil)
	require.Equal(t, 200, send(t, r, token, "GET /v1/quests/1", "", "If-None-Match", edited.header.Get("ETag")).status)
}

func TestAnEditorPollsTheQuestsOfAFileByETag(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	token, route := r.Token(app.ScopeRead), "GET /v1/quests?path="+r.Repo+"/README.md"
	r.Create("Goal")
	etag := send(t, r, token, route, "").header.Get("ETag")

	require.Equal(t, 304, send(t, r, token, route, "", "If-None-Match", etag).status)
	r.Act(1, "reject")
	require.Contains(t, send(t, r, token, route, "", "If-None-Match", etag).body, `"rejected"`)
}

func TestADraftThatComesToWriteGetsAWriteQuestsDefaults(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	r.Must("PATCH", "/v1/projects/sample", rig.Fields{"checks": []string{"make test"}}, nil)
	r.Must("POST", "/v1/quests", rig.Fields{"project": rig.Project, "title": "An idea", "draft": true}, nil)

	r.Must("PATCH", "/v1/quests/1", rig.Fields{"goal": "Do it", "requires_write": true, "draft": false}, nil)

	require.Equal(t, []any{[]string{"make test"}, "medium"}, []any{r.Quest(1).Checks, r.Quest(1).RiskLevel})
}

func TestTheReferenceWorksOffline(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)

	page := send(t, r, "", "GET /docs", "")

	require.Equal(t, 200, page.status, page.body)
	require.Contains(t, page.body, "/v1/quests/{id}/approve")
	require.Contains(t, page.body, "acceptance_criteria")
	require.NotRegexp(t, `https?://|<script`, page.body)
	require.Equal(t, api.ContentSecurityPolicy, send(t, r, "", "GET /", "").header.Get("Content-Security-Policy"))
}
