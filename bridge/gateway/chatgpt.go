package gateway

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// A Codex access token works only at ChatGPT's own endpoint, and only beside
// the id of its workspace, which the token's issuer tells.
const (
	accessTokenPrefix = "at-"
	chatGPTHost       = "chatgpt.com"
	chatGPTBaseURL    = "https://chatgpt.com/backend-api/codex"
	whoAmIURL         = "https://auth.openai.com/api/accounts/v1/user-auth-credential/whoami"
)

// chatGPTTransport adds the workspace to each request.
type chatGPTTransport struct {
	next   http.RoundTripper
	whoAmI string

	mutex    sync.Mutex
	identity gjson.Result
}

func (g *Gateway) useAccessToken() error {
	if !strings.HasPrefix(g.config.Key, accessTokenPrefix) {
		return nil
	}
	switch g.base.Hostname() {
	case "api.openai.com":
		return fmt.Errorf("the key is a Codex access token, which needs the base URL %s", chatGPTBaseURL)
	case chatGPTHost:
		g.chatGPT = &chatGPTTransport{next: g.network.modelTransport(), whoAmI: whoAmIURL}
	}
	return nil
}

func (t *chatGPTTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	identity, refusal, err := t.identify(request.Context(), request.Header.Get("Authorization"))
	if refusal != nil || err != nil {
		return refusal, err
	}
	request = request.Clone(request.Context())
	request.Header.Set("ChatGPT-Account-ID", identity.Get("chatgpt_account_id").Str)
	if identity.Get("chatgpt_account_is_fedramp").Bool() {
		request.Header.Set("X-OpenAI-Fedramp", "true")
	}
	return t.next.RoundTrip(request)
}

// identify asks once. The issuer's refusal stands for the model's.
func (t *chatGPTTransport) identify(ctx context.Context, authorization string) (identity gjson.Result, refusal *http.Response, err error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.identity.Exists() {
		return t.identity, nil, nil
	}
	ask, err := http.NewRequestWithContext(ctx, http.MethodGet, t.whoAmI, nil)
	if err != nil {
		return identity, nil, err
	}
	ask.Header.Set("Authorization", authorization)
	answer, err := t.next.RoundTrip(ask)
	if err != nil || answer.StatusCode != http.StatusOK {
		return identity, answer, err
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(io.LimitReader(answer.Body, 1<<20))
	if err == nil {
		t.identity = gjson.ParseBytes(text)
	}
	return t.identity, nil, err
}
