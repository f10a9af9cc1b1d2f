package gateway

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
)

func TestProviderGetsTheRealKeyAndNothingElseOfTheAgents(t *testing.T) {
	t.Parallel()
	const token = protocol.SubscriptionTokenPrefix + "01-0123456789"
	for _, test := range []struct{ wire, key, base, path, offeredIn, wantURL, wantIn, want string }{
		{protocol.WireChat, realKey, "/v1/", "/v1/chat/completions", "Authorization", "/v1/chat/completions", "Authorization", "Bearer " + realKey},
		{protocol.WireResponses, realKey, "/openai?api-version=2", "/responses?x=1", "Authorization", "/openai/responses?api-version=2", "Authorization", "Bearer " + realKey},
		{protocol.WireAnthropic, realKey, "/anthropic", "/v1/messages?beta=true", "X-Api-Key", "/anthropic/v1/messages?beta=true", "X-Api-Key", realKey},
		{protocol.WireAnthropic, token, "/v1", "/v1/messages", "Authorization", "/v1/messages", "Authorization", "Bearer " + token},
		{protocol.WireGemini, realKey, "", "/v1beta/models/m-1.5:streamGenerateContent?alt=sse&key=KEY", "X-Unused", "/v1beta/models/m-1.5:streamGenerateContent?alt=sse", "X-Goog-Api-Key", realKey},
	} {
		arrived := make(chan *http.Request, 1)
		gateway := serve(t, Config{Wire: test.wire, Key: test.key, BaseURL: upstream(t, func(_ http.ResponseWriter, r *http.Request) { arrived <- r }) + test.base})
		require.Equal(t, test.key == token, strings.HasPrefix(gateway.Key(), protocol.SubscriptionTokenPrefix))

		got := gateway.post(strings.Replace(test.path, "KEY", gateway.Key(), 1), "{}", "Authorization", "", test.offeredIn, gateway.Key(),
			"Anthropic-Beta", "passes", "OpenAI-Organization", "dropped", "X-HTTP-Method-Override", "dropped", "Cookie", "dropped")
		require.Equal(t, http.StatusOK, got.status, got.body)
		seen := <-arrived
		require.Equal(t, test.wantURL, seen.RequestURI)
		require.Equal(t, test.want, seen.Header.Get(test.wantIn))
		require.Equal(t, "passes", seen.Header.Get("Anthropic-Beta"))
		require.NotContains(t, fmt.Sprint(seen.Header), "dropped")
		require.NotContains(t, fmt.Sprint(seen.Header), gateway.Key())
	}
}

func TestKeyIsSpentOnNothingButTheModel(t *testing.T) {
	t.Parallel()
	var reached atomic.Int32
	gateway := serveWire(t, protocol.WireResponses, func(http.ResponseWriter, *http.Request) { reached.Add(1) })
	other := serve(t, Config{})

	for _, key := range []string{"", realKey, other.Key()} {
		require.Equal(t, http.StatusUnauthorized, gateway.post("/responses", "{}", "Authorization", "Bearer "+key).status)
	}
	for _, path := range []string{"/files", "/responses/../files", "/responses/%2e%2e/files", "//responses", "/responses/resp_1", "/responses%0a", chatPath} {
		require.Equal(t, http.StatusNotFound, gateway.post(path, "{}").status, path)
	}
	require.Equal(t, http.StatusNotFound, gateway.do(gateway.request(http.MethodDelete, "/responses", "")).status)
	for _, body := range []string{
		`{"tools":[{"type":"web_search"}]}`, `{"tools":[{"type":"mcp"}]}`, `{"tools":[{"urlContext":{}}]}`, `{"mcp_servers":[{}]}`,
		`{"tools":[{"functionDeclarations":[],"googleSearch":{}}]}`, `{"web_search_options":{}}`, `{"background":true}`,
		`{"input":[{"type":"additional_tools","tools":[{"type":"namespace","tools":[{"type":"web_search"}]}]}]}`,
		`{"tools":[],"tools":[{"type":"mcp"}]}`, `{"Tools":[{"type":"mcp"}]}`, `not JSON`,
	} {
		require.Equal(t, http.StatusBadRequest, gateway.post("/responses", body).status, body)
	}
	require.Zero(t, reached.Load())
	require.Equal(t, http.StatusOK, gateway.post("/responses", `{"tools":[{"type":"custom"},{"input_schema":{}}],"input":"\ud83d"}`).status)
}

func TestKeyNeverComesBack(t *testing.T) {
	t.Parallel()
	for name, write := range map[string]func(http.ResponseWriter){
		"a byte at a time": func(w http.ResponseWriter) {
			for _, character := range realKey {
				fmt.Fprintf(w, "%c", character)
				_ = http.NewResponseController(w).Flush()
			}
		},
		"compressed": func(w http.ResponseWriter) {
			w.Header().Set("Content-Encoding", "gzip")
			packed := gzip.NewWriter(w)
			fmt.Fprint(packed, realKey)
			_ = packed.Close()
		},
		"escaped in an error": func(w http.ResponseWriter) {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error":{"message":"%s is wrong"}}`, strings.ReplaceAll(realKey, "/", `\/`))
		},
	} {
		gateway := serveWire(t, protocol.WireChat, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Echo", r.Header.Get("Authorization"))
			write(w)
		})
		got := gateway.post(chatPath, "{}")
		require.Contains(t, got.body, protocol.Masked, name)
		require.NotContains(t, fmt.Sprint(got, gateway.Failure()), "0123456789", name)
	}
}

func TestKeyFollowsNoRedirect(t *testing.T) {
	t.Parallel()
	elsewhere := upstream(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	gateway := serveWire(t, protocol.WireChat, http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect).ServeHTTP)

	require.Equal(t, http.StatusBadGateway, gateway.post(chatPath, "{}").status)
	require.Contains(t, gateway.Failure().Message, "redirects to")
}

func TestStreamArrivesBeforeItEndsAndIsCountedWhenCutOff(t *testing.T) {
	t.Parallel()
	const event = `data: {"choices":[{"delta":{"content":"twelve bytes"}}]}` + "\n"
	gateway := serveWire(t, protocol.WireChat, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, event)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	response, err := gateway.client.Do(gateway.request(http.MethodPost, chatPath, `{"model":"forty bytes of request, all."}`))
	require.NoError(t, err)
	defer response.Body.Close()
	line, err := bufio.NewReader(response.Body).ReadString('\n')
	require.NoError(t, err)
	require.Equal(t, event, line)

	gateway.Close()
	require.Equal(t, protocol.Usage{InputTokens: 10, OutputTokens: 3, TotalTokens: 13}, gateway.Usage())
	require.Nil(t, gateway.Failure(), "a client that leaves is no failure of the model")
}

func TestAccessTokenGetsItsWorkspace(t *testing.T) {
	t.Parallel()
	const token = "at-0123456789"
	var asked atomic.Int32
	issuer := upstream(t, func(w http.ResponseWriter, r *http.Request) {
		if asked.Add(1) == 1 || r.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, `{"chatgpt_account_id":"workspace-1"}`)
	})
	provider := upstream(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("ChatGPT-Account-ID")) })
	gateway := serve(t, Config{Wire: protocol.WireResponses, Key: token, BaseURL: provider}, func(g *Gateway) {
		g.chatGPT = &chatGPTTransport{next: g.network.modelTransport(), whoAmI: issuer}
	})

	gateway.post("/responses", "{}")
	require.Equal(t, protocol.ReasonAuth, gateway.Failure().Reason)
	for range 2 {
		require.Equal(t, "workspace-1", gateway.post("/responses", "{}").body)
	}
	require.EqualValues(t, 2, asked.Load())
}
