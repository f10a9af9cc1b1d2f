package api_test

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"kaiwu/api"
	"kaiwu/api/client"
	"kaiwu/app"
	"kaiwu/internal/rig"
)

type answer struct {
	status int
	header http.Header
	body   string
}

// send makes a request over TCP. headers are pairs of name and value.
func send(t *testing.T, r *rig.Rig, token, route, body string, headers ...string) answer {
	t.Helper()
	response := open(t, r, token, route, body, headers...)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return answer{response.StatusCode, response.Header, string(text)}
}

func open(t *testing.T, r *rig.Rig, token, route, body string, headers ...string) *http.Response {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, r.URL+path, strings.NewReader(body))
	require.NoError(t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host, request.Close = request.Header.Get("Host"), true
	response, err := http.DefaultTransport.RoundTrip(request)
	require.NoError(t, err)
	return response
}

// allRoutes reads the routes from the description, so that none is forgotten.
func allRoutes(t *testing.T) (routes []string) {
	description, err := api.OpenAPI()
	require.NoError(t, err)
	for path, methods := range gjson.GetBytes(description, "paths").Map() {
		for method := range methods.Map() {
			routes = append(routes, strings.ToUpper(method)+" "+regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "1"))
		}
	}
	require.Greater(t, len(routes), 40)
	return routes
}

func TestEveryRouteChecksTokenHostAndOrigin(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	operate := r.Token(app.ScopeOperate)
	for _, route := range append(allRoutes(t), "GET /v1/unknown", "GET /", "GET /docs", "GET /openapi.json") {
		require.Equal(t, 403, send(t, r, operate, route, "", "Host", "attacker.example").status, route)
		require.Equal(t, 403, send(t, r, operate, route, "", "Host", "127.0.0.1.attacker.example").status, route)
		require.Equal(t, 403, send(t, r, operate, route, "", "Origin", "http://127.0.0.1:1").status, route)
		require.Equal(t, 403, send(t, r, operate, route, "", "Origin", "null").status, route)
		if strings.Contains(route, "/v1/") && route != "POST /v1/sessions" {
			require.Equal(t, 401, send(t, r, "", route, "", api.ChannelHeader, "window").status, route)
			require.Equal(t, 401, send(t, r, operate+"X", route, "").status, route)
		}
	}
	// As through an SSH tunnel, whose port is another.
	require.Equal(t, 200, send(t, r, operate, "GET /v1/me", "", "Host", "localhost:9", "Origin", "http://localhost:9").status)
}

func TestOnlyOperateChangesAnythingBeyondProposals(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	harmless := []string{"POST /v1/sessions", "POST /v1/window/show", "POST /v1/harnesses/1/install", "POST /v1/harnesses/1/verify", "POST /v1/harnesses/1/sync"}
	proposals := []string{"POST /v1/quests", "PATCH /v1/quests/1", "POST /v1/plans", "POST /v1/quests/import"}
	for scope, allowed := range map[app.Scope][]string{app.ScopeRead: harmless, app.ScopePropose: append(proposals, harmless...)} {
		token := r.Token(scope)
		var admitted []string
		for _, route := range allRoutes(t) {
			if !strings.HasPrefix(route, "GET") && send(t, r, token, route, "{}").status != 403 {
				admitted = append(admitted, route)
			}
		}
		require.ElementsMatch(t, allowed, admitted)
		require.Equal(t, 403, send(t, r, token, "GET /v1/backup", "").status)
	}
}

func TestOnTheSocketOnlyAPersonsChannelOperates(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	scopeOf := func(channel, token string) app.Scope {
		var me api.Me
		require.NoError(t, (&client.Client{Transport: r.Client.Transport, Channel: channel, Token: token}).Get(t.Context(), "/v1/me", &me))
		return me.Scope
	}
	require.Equal(t, app.ScopeOperate, scopeOf("terminal", ""))
	require.Equal(t, app.ScopePropose, scopeOf("", ""))
	require.Equal(t, app.ScopePropose, scopeOf("mcp", ""))
	require.Equal(t, app.ScopePropose, scopeOf("browser", ""))
	require.Equal(t, app.ScopeRead, scopeOf("window", r.Token(app.ScopeRead)))

	r.Must("PATCH", "/v1/settings", rig.Fields{"terminal_approval": false}, nil)

	require.Equal(t, app.ScopePropose, scopeOf("terminal", ""))
}

func TestALinkSignsInOneBrowserAndOnlySoon(t *testing.T) {
	t.Parallel()
	var clock rig.Clock
	r := rig.InProcess(t, clock.Now)
	redeem := func(link api.Link) answer {
		return send(t, r, "", "POST /v1/sessions", `{"code":"`+strings.TrimPrefix(link.URL, r.URL+"/#link=")+`"}`)
	}
	var used, stale api.Link
	r.Must("POST", "/v1/links", nil, &used)
	r.Must("POST", "/v1/links", nil, &stale)

	token := gjson.Get(redeem(used).body, "token").String()

	require.Equal(t, "browser", gjson.Get(send(t, r, token, "GET /v1/me", "").body, "channel").String())
	require.Equal(t, 401, redeem(used).status)
	clock.Advance(6 * time.Minute)
	require.Equal(t, 401, redeem(stale).status)
	clock.Advance(31 * 24 * time.Hour)
	require.Equal(t, 401, send(t, r, token, "GET /v1/me", "").status)
}

func TestRevokingATokenEndsItsEventStream(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	var token app.NewToken
	r.Must("POST", "/v1/tokens", rig.Fields{"name": "editor", "scope": "read"}, &token)
	require.True(t, strings.HasPrefix(token.Secret, "kaiwu_"))
	stream := open(t, r, token.Secret, "GET /v1/events", "")
	defer stream.Body.Close()

	r.Must("DELETE", "/v1/tokens/editor", nil, nil)
	r.Create("After the revocation")

	heard, _ := io.ReadAll(stream.Body)
	require.NotContains(t, string(heard), "quest.created")
	require.Equal(t, 401, send(t, r, token.Secret, "GET /v1/me", "").status)
	require.NotContains(t, r.Text("/v1/audit/export"), token.Secret)
}

func TestTheEventStreamResumesWithNothingLostOrRepeated(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	outside := r.AddOutside("outside")
	token := r.Token(app.ScopeRead)
	// More than the feed keeps in memory, so the start comes from the database.
	var lines []string
	for i := range 1500 {
		lines = append(lines, rig.Line(strings.Repeat("x", i%7)+time.Duration(i).String(), "progress"))
	}
	outside.Send(lines...)

	stream := open(t, r, token, "GET /v1/events", "", "Last-Event-ID", "2")
	defer stream.Body.Close()
	r.Create("Live")

	want := int64(3)
	for scanner := bufio.NewScanner(stream.Body); scanner.Scan(); {
		if data, ok := strings.CutPrefix(scanner.Text(), "data: "); ok {
			require.Equal(t, want, gjson.Get(data, "seq").Int())
			if want++; gjson.Get(data, "type").String() == "quest.created" {
				break
			}
		}
	}
	require.Greater(t, want, int64(1500))
}

func TestAClientFollowsEventsAcrossARestart(t *testing.T) {
	t.Parallel()
	r := rig.InProcess(t, nil)
	ctx, stop := context.WithTimeout(t.Context(), rig.Patience)
	defer stop()
	var heard []string
	for event, err := range r.Client.Events(ctx) {
		require.NoError(t, err)
		if heard = append(heard, event.Type); len(heard) == 1 {
			r.Stop()
			r.Serve()
			r.Create("While the client was away")
		} else if event.Type == api.EventChange {
			break
		}
	}
	require.Equal(t, []string{client.EventConnected, client.EventConnected, api.EventChange}, heard)
}
