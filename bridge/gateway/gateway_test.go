package gateway

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/scripted"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	realKey     = "sk-real/0123456789"
	chatPath    = "/chat/completions"
	chatRequest = `{"stream":true,"tools":[{"type":"function","function":{"name":"bash"}}]}`
)

// served is a gateway with both of its routes on loopback.
type served struct {
	*Gateway
	t                    testing.TB
	modelURL, proxyPlace string
	client               *http.Client
}

func serve(t testing.TB, config Config, adjust ...func(*Gateway)) served {
	t.Helper()
	gateway, err := New(config)
	require.NoError(t, err)
	for _, change := range adjust {
		change(gateway)
	}
	t.Cleanup(gateway.Close)
	listen := func(route func(net.Listener)) string {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		route(listener)
		return listener.Addr().String()
	}
	client := &http.Client{Transport: &http.Transport{}}
	t.Cleanup(client.CloseIdleConnections)
	return served{gateway, t, "http://" + listen(gateway.ServeModel), listen(gateway.ServeProxy), client}
}

func upstream(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func serveWire(t testing.TB, wire string, provider http.HandlerFunc) served {
	return serve(t, Config{Wire: wire, Key: realKey, BaseURL: upstream(t, provider)})
}

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

type answer struct {
	status int
	header http.Header
	body   string
}

func (s served) request(method, path, body string, headers ...string) *http.Request {
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.modelURL+path, strings.NewReader(body))
	require.NoError(s.t, err)
	request.Header.Set("Authorization", "Bearer "+s.Key())
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	return request
}

func (s served) do(request *http.Request) answer {
	response, err := s.client.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	// Some tests break a reply off.
	body, _ := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(body)}
}

func (s served) post(path, body string, headers ...string) answer {
	return s.do(s.request(http.MethodPost, path, body, headers...))
}

// BenchmarkRequest shows the gateway's cost as the gap between each pair.
func BenchmarkRequest(b *testing.B) {
	var reply strings.Builder
	for range 20 {
		reply.WriteString(`data: {"choices":[{"delta":{"content":"some words "}}]}` + "\n\n")
	}
	reply.WriteString(`data: {"usage":{"prompt_tokens":9,"completion_tokens":9}}` + "\n\n")
	provider := upstream(b, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, reply.String())
	})
	gateway := serve(b, Config{Wire: protocol.WireChat, Key: realKey, BaseURL: provider})
	direct := gateway
	direct.modelURL = provider
	for size, messages := range map[string]int{"4KB": 4, "400KB": 400} {
		message := `{"role":"user","content":"` + strings.Repeat(`A line of a source file, forty bytes.\n`, 25) + `"},`
		body := `{"stream":true,"stream_options":{"include_usage":true},"messages":[` + strings.Repeat(message, messages) + `{}]}`
		for name, way := range map[string]served{"direct": direct, "gateway": gateway} {
			b.Run(size+"/"+name, func(b *testing.B) {
				for b.Loop() {
					require.Equal(b, http.StatusOK, way.post(chatPath, body).status)
				}
			})
		}
	}
}

func TestBudgetStopsTheNextRequest(t *testing.T) {
	t.Parallel()
	model := scripted.New(scripted.Say("done"))
	totals := make(chan int64, 10)
	gateway := serve(t, Config{Wire: protocol.WireChat, Upstream: model, Budget: 200, OnUsage: func(usage protocol.Usage) { totals <- usage.TotalTokens }})

	for _, total := range []int64{120, 240} {
		require.Contains(t, gateway.post(chatPath, chatRequest).body, "done")
		require.Equal(t, total, <-totals)
		require.Nil(t, gateway.Failure())
	}
	for range 2 {
		require.Equal(t, http.StatusPaymentRequired, gateway.post(chatPath, chatRequest).status)
	}
	<-gateway.Exhausted()
	require.Len(t, model.Requests(), 2)
	require.Equal(t, &protocol.Failure{Reason: protocol.ReasonBudget, Message: "The attempt has used 240 tokens, and its budget is 200."}, gateway.Failure())
}

func TestModelThatKeepsFailingEndsTheAttempt(t *testing.T) {
	t.Parallel()
	gateway := serve(t, Config{Wire: protocol.WireChat, Upstream: scripted.New(scripted.Fail(503))})
	for range maxFailuresInARow {
		select {
		case <-gateway.Exhausted():
			t.Fatal("it gave up early")
		default:
			gateway.post(chatPath, chatRequest)
		}
	}
	<-gateway.Exhausted()
	require.Equal(t, protocol.ReasonModelError, gateway.Failure().Reason)
}

func TestBadSettingsAreNamed(t *testing.T) {
	t.Parallel()
	for want, config := range map[string]Config{
		`the wire "soap"`:             {Wire: "soap"},
		"not an http or https":        {Wire: protocol.WireChat, BaseURL: "api.example.com"},
		"is not a host":               {Hosts: []string{"https://example.com"}},
		"needs the base URL https://": {Wire: protocol.WireResponses, BaseURL: "https://api.openai.com/v1", Key: "at-0123456789"},
	} {
		_, err := New(config)
		require.ErrorContains(t, err, want)
	}
}
