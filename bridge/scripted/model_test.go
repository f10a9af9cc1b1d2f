package scripted_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"kaiwu/bridge/runtimes"
	"kaiwu/bridge/scripted"
	"kaiwu/internal/testkit"
)

func ask(ctx context.Context, model http.Handler, path, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer the-key")
	answer := httptest.NewRecorder()
	model.ServeHTTP(answer, request)
	return answer
}

func TestEveryWireFollowsTheScript(t *testing.T) {
	t.Parallel()
	for path, wire := range map[string]struct{ request, output, command, answer string }{
		"/v1/chat/completions": {
			`{"tools":[{"function":{"name":"bash"}}],"messages":[{"role":"user","content":"PROMPT"}MORE]}`,
			`,{"role":"tool","content":"hi"}`,
			"choices.0.message.tool_calls.0.function.arguments.@fromstr.command", "choices.0.message.content",
		},
		"/responses": {
			`{"tools":[{"name":"exec_command"}],"input":[{"role":"user","content":[{"text":"PROMPT"}]}MORE]}`,
			`,{"type":"function_call_output","output":"hi"}`,
			"output.0.arguments.@fromstr.cmd", "output.0.content.0.text",
		},
		"/anthropic/v1/messages": {
			`{"tools":[{"name":"Bash"}],"messages":[{"role":"user","content":"PROMPT"}MORE]}`,
			`,{"role":"user","content":[{"type":"tool_result","content":"hi"}]}`,
			"content.0.input.command", "content.0.text",
		},
		"/v1beta/models/m:generateContent": {
			`{"tools":[{"functionDeclarations":[{"name":"run_shell_command"}]}],"contents":[{"role":"user","parts":[{"text":"PROMPT"}]}MORE]}`,
			`,{"role":"user","parts":[{"functionResponse":{"response":{"output":"hi"}}}]}`,
			"candidates.0.content.parts.0.functionCall.args.command", "candidates.0.content.parts.0.text",
		},
	} {
		model := scripted.New()
		reply := func(more string) string {
			body := strings.NewReplacer("PROMPT", `Do it.\n!run echo hi\n!say It said ${output}`, "MORE", more).Replace(wire.request)
			return ask(t.Context(), model, path, body).Body.String()
		}
		// The later turn comes first: no state joins the two.
		require.Equal(t, "It said hi", gjson.Get(reply(wire.output), wire.answer).Str, path)
		require.Equal(t, "echo hi", gjson.Get(reply(""), wire.command).Str, path)
		require.Equal(t, []string{"hi"}, model.ToolOutputs(), path)
		require.Equal(t, "the-key", model.Requests()[0].Key, path)
	}
}

func TestSideRequestTakesNoStep(t *testing.T) {
	t.Parallel()
	title := ask(t.Context(), scripted.New(scripted.Hang()), "/chat/completions", `{"messages":[]}`)
	require.Equal(t, "Scripted", gjson.Get(title.Body.String(), "choices.0.message.content").Str)
	require.Equal(t, http.StatusUnauthorized, ask(t.Context(), scripted.New(scripted.Fail(401)), "/chat/completions", `{}`).Code)
}

func TestHangEndsWithItsClient(t *testing.T) {
	t.Parallel()
	ctx, leave := context.WithCancel(t.Context())
	leave()
	require.Empty(t, ask(ctx, scripted.New(scripted.Hang()), "/messages", `{"tools":[{"name":"Bash"}]}`).Body.String())
}

func TestDemoScriptMendsTheFailingCheck(t *testing.T) {
	t.Parallel()
	node, err := runtimes.FindNode(t.Context())
	require.NoError(t, err)
	repository := testkit.Repository(t, scripted.DemoFiles())
	run := func(command string) error {
		shell := exec.Command("sh", "-c", `PATH="$0/bin:$PATH"; `+command, node.Root())
		shell.Dir = repository
		return shell.Run()
	}
	check := scripted.DemoQuest().Checks[0]
	require.Error(t, run(check))
	require.NoError(t, run(scripted.DemoScript()[1].Command))
	require.NoError(t, run(check))
	require.Equal(t, "README.md\nsplit.js\nsplit.test.js", testkit.Git(t, repository, "diff", "--name-only"))
}
