package gateway

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/scripted"
)

func TestEveryWireIsCountedAlike(t *testing.T) {
	t.Parallel()
	usage := protocol.Usage{InputTokens: 1000, CachedInputTokens: 600, OutputTokens: 50, TotalTokens: 1050}
	model := scripted.New(scripted.Step{Text: "An answer.", Usage: usage})
	const tools = `"tools":[{"type":"function","name":"bash","function":{"name":"bash"},"functionDeclarations":[{"name":"bash"}]}]`
	for wire, paths := range map[string][2]string{
		protocol.WireChat: {chatPath, chatPath}, protocol.WireResponses: {"/responses", "/responses"},
		protocol.WireAnthropic: {"/v1/messages", "/v1/messages"},
		protocol.WireGemini:    {"/v1beta/models/m:generateContent", "/v1beta/models/m:streamGenerateContent?alt=sse"},
	} {
		gateway := serveWire(t, wire, model.ServeHTTP)
		gateway.post(paths[0], `{`+tools+`}`)
		require.Equal(t, usage, gateway.Usage(), wire)
		// The request does not ask for usage.
		gateway.post(paths[1], `{"stream":true,`+tools+`}`)
		gateway.post("/v1/messages/count_tokens", `{}`)
		require.Equal(t, usage.Plus(usage), gateway.Usage(), wire)
		require.Nil(t, gateway.Failure(), wire)
	}
}

func TestProvidersOwnSpellingsAreCounted(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		wire, reply string
		want        [3]int64
	}{
		"DeepSeek's cache": {protocol.WireChat, "\ufeff: wait\r\n\r\ndata:" + `{"usage":{"prompt_tokens":9,"prompt_cache_hit_tokens":4,"completion_tokens":2}}`, [3]int64{9, 4, 2}},
		"Anthropic, cut off": {protocol.WireAnthropic, `data: {"message":{"usage":{"input_tokens":5,"cache_creation_input_tokens":20,"cache_read_input_tokens":100,"output_tokens":1}}}
data: {"delta":{"type":"text_delta","text":"sixteen bytes..."}}
`, [3]int64{125, 100, 5}},
		"input that is corrected": {protocol.WireAnthropic, `data: {"message":{"usage":{"input_tokens":100}}}
data: {"usage":{"input_tokens":10,"cache_read_input_tokens":90,"output_tokens":2}}`, [3]int64{100, 90, 2}},
		"Gemini's running totals": {protocol.WireGemini, `[{"usageMetadata":{"promptTokenCount":7,"candidatesTokenCount":1}},
{"usageMetadata":{"promptTokenCount":7,"candidatesTokenCount":3,"thoughtsTokenCount":10}}]`, [3]int64{7, 0, 13}},
		"Kimi's cache":     {protocol.WireChat, `data: {"choices":[{"usage":{"prompt_tokens":9,"cached_tokens":4,"completion_tokens":2}}]}`, [3]int64{9, 4, 2}},
		"xAI's reasoning":  {protocol.WireChat, `{"usage":{"prompt_tokens":9,"completion_tokens":2,"total_tokens":30}}`, [3]int64{9, 0, 21}},
		"negative figures": {protocol.WireResponses, `{"usage":{"input_tokens":-9,"output_tokens":1}}`, [3]int64{0, 0, 1}},
	} {
		usage := measure(t, test.wire, test.reply, 1)
		require.Equal(t, test.want, [3]int64{usage.InputTokens, usage.CachedInputTokens, usage.OutputTokens}, name)
	}
}

func measure(t *testing.T, wireName, reply string, pieceSize int) protocol.Usage {
	wire, err := findWire(wireName)
	require.NoError(t, err)
	meter := meter{paths: wire.usage}
	for start := 0; start < len(reply); start += pieceSize {
		meter.write([]byte(reply[start:min(start+pieceSize, len(reply))]))
	}
	meter.end()
	return meter.usage()
}

func FuzzCountIgnoresHowAReplyIsCut(f *testing.F) {
	f.Add("data: {\"delta\":\"abc\"}\n\ndata: {\"usage\":{\"input_tokens\":3}}\n", uint8(3))
	f.Fuzz(func(t *testing.T, reply string, size uint8) {
		whole := measure(t, protocol.WireAnthropic, reply, len(reply))
		require.Equal(t, whole, measure(t, protocol.WireAnthropic, reply, int(size)+1))
		require.GreaterOrEqual(t, whole.TotalTokens, int64(0))
	})
}

func TestFailureHasTheSameReasonAtEveryProvider(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		status int
		body   string
		reason protocol.Reason
	}{
		{401, `{"error":{"message":"SAID"}}`, protocol.ReasonAuth},
		{400, `{"error":{"message":"SAID","details":[{"reason":"API_KEY_INVALID"}]}}`, protocol.ReasonAuth},
		{402, `{"message":"SAID"}`, protocol.ReasonQuota},
		{429, `{"error":"SAID"}`, protocol.ReasonQuota},
		{400, `{"type":"error","error":{"message":"SAID: Your credit balance is too low"}}`, protocol.ReasonQuota},
		{200, `data: {"type":"response.failed","response":{"error":{"code":"insufficient_quota","message":"SAID"}}}` + "\n\n", protocol.ReasonQuota},
		{200, "event: error\ndata: " + `{"type":"error","error":{"type":"overloaded_error","message":"SAID"}}` + "\n\n", protocol.ReasonModelError},
		{400, `{"type":"error","error":{"message":"SAID: You have reached your specified API usage limits"}}`, protocol.ReasonQuota},
		{200, `<html>SAID</html>`, protocol.ReasonModelError},
		{200, `{"code":500,"msg":"SAID"}`, protocol.ReasonModelError},
		{404, `{"error":{"message":"SAID"}}`, protocol.ReasonModelError},
		{503, `SAID`, protocol.ReasonModelError},
	} {
		gateway := serveWire(t, protocol.WireChat, answering(test.status, test.body))
		require.Equal(t, test.body, gateway.post(chatPath, chatRequest).body)
		require.Equal(t, test.reason, gateway.Failure().Reason, test.body)
		require.Contains(t, gateway.Failure().Message, "SAID")
		require.Zero(t, gateway.Usage(), test.body)
	}
}

func TestAReplyThatDoesNotEndWellIsAFailure(t *testing.T) {
	t.Parallel()
	const geminiPath = "/v1beta/models/m:streamGenerateContent?alt=sse"
	for _, test := range []struct{ wire, path, event, want string }{
		{protocol.WireChat, chatPath, `{"choices":[{"delta":{"content":"a"},"finish_reason":null}],"usage":{"prompt_tokens":1}}`, "broke off"},
		{protocol.WireChat, chatPath, `{"choices":[{"finish_reason":"length"}]}`, "length"},
		{protocol.WireResponses, "/responses", `{"type":"response.created"}`, "broke off"},
		{protocol.WireResponses, "/responses", `{"type":"response.incomplete","response":{"incomplete_details":{"reason":"content_filter"}}}`, "content_filter"},
		{protocol.WireAnthropic, "/v1/messages", `{"type":"message_start","message":{"stop_reason":null,"usage":{"input_tokens":1}}}`, "broke off"},
		{protocol.WireAnthropic, "/v1/messages", `{"type":"message_delta","delta":{"stop_reason":"refusal"}}`, "refusal"},
		{protocol.WireGemini, geminiPath, `{"candidates":[{}],"usageMetadata":{"promptTokenCount":1}}`, "broke off"},
		{protocol.WireGemini, geminiPath, `{"candidates":[{"finishReason":"SAFETY"}]}`, "SAFETY"},
		{protocol.WireGemini, geminiPath, `{"promptFeedback":{"blockReason":"OTHER"}}`, "OTHER"},
	} {
		gateway := serveWire(t, test.wire, answering(http.StatusOK, "data: "+test.event+"\n\n"))
		gateway.post(test.path, chatRequest)
		require.ErrorContains(t, gateway.Failure(), test.want)
		require.Equal(t, protocol.ReasonModelError, gateway.Failure().Reason)
		require.Positive(t, gateway.Usage().TotalTokens, test.event)
	}
}

func TestASideRequestMayReachItsLengthLimit(t *testing.T) {
	t.Parallel()
	gateway := serveWire(t, protocol.WireChat, answering(http.StatusOK, `{"choices":[{"finish_reason":"length"}]}`))
	gateway.post(chatPath, `{"max_tokens":8}`)
	require.Nil(t, gateway.Failure())
}

func TestACompactionIsAWholeReply(t *testing.T) {
	t.Parallel()
	gateway := serveWire(t, protocol.WireResponses, answering(http.StatusOK, `{"object":"response.compaction","output":[]}`))
	gateway.post("/responses/compact", "{}")
	require.Nil(t, gateway.Failure())
}

func TestLaterSuccessClearsAFailure(t *testing.T) {
	t.Parallel()
	gateway := serveWire(t, protocol.WireChat, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "data: [DONE]\n\n")
		if strings.Contains(r.UserAgent(), "unlucky") {
			_ = http.NewResponseController(w).Flush()
			panic(http.ErrAbortHandler)
		}
	})
	gateway.post(chatPath, "{}", "User-Agent", "unlucky")
	require.Equal(t, &protocol.Failure{Reason: protocol.ReasonModelError, Message: "The model's reply broke off."}, gateway.Failure())
	gateway.post(chatPath, "{}")
	require.Nil(t, gateway.Failure())
}
