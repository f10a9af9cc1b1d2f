package acp

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"kaiwu/bridge/harness"
	"kaiwu/bridge/protocol"
)

// peer plays the agent's side of the protocol, for what no preset ever sends.
type peer struct {
	in  *bufio.Scanner
	out io.Writer
}

func (p peer) read() gjson.Result {
	p.in.Scan()
	return gjson.Parse(p.in.Text())
}

func (p peer) send(members string) { fmt.Fprintf(p.out, `{"jsonrpc":"2.0",%s}`+"\n", members) }

func (p peer) update(members string) {
	p.send(`"method":"session/update","params":{"sessionId":"s","update":{` + members + `}}`)
}

func (p peer) ask(method, params string) gjson.Result {
	p.send(`"id":"q","method":"` + method + `","params":` + params)
	return p.read()
}

func talk(t *testing.T, write bool, stopReason string, turn func(peer)) (harness.Outcome, []protocol.Entry, error) {
	agentIn, stdin := io.Pipe()
	stdout, agentOut := io.Pipe()
	go func() {
		defer agentOut.Close()
		agent := peer{bufio.NewScanner(agentIn), agentOut}
		fmt.Fprintln(agentOut, "a banner that is no JSON")
		agent.send(`"id":` + agent.read().Get("id").Raw + `,"result":{"protocolVersion":1}`)
		agent.send(`"id":` + agent.read().Get("id").Raw + `,"error":{"code":-32603,"message":"not ready at the first try"}`)
		agent.send(`"id":` + agent.read().Get("id").Raw + `,"result":{"sessionId":"s"}`)
		prompt := agent.read()
		turn(agent)
		agent.send(`"id":` + prompt.Get("id").Raw + `,"result":{"stopReason":"` + stopReason + `"}`)
	}()
	var entries []protocol.Entry
	process := harness.Process{Stdin: stdin, Stdout: stdout, Emit: func(entry protocol.Entry) { entries = append(entries, entry) }}
	outcome, err := converse(t.Context(), process, harness.Task{Write: write, Dir: "/work", Prompt: "Do it."})
	return outcome, entries, err
}

func TestPermissionIsAnsweredFromTheModeAmongTheOptions(t *testing.T) {
	t.Parallel()
	const all = "allow_always allow_once reject_always reject_once"
	for _, test := range []struct {
		write               bool
		kind, offered, want string
	}{
		{false, "read", all, "allow_once"}, {false, "execute", all, "allow_once"}, {false, "other", all, "allow_once"},
		{false, "edit", all, "reject_once"}, {false, "delete", all, "reject_once"}, {false, "move", all, "reject_once"},
		{true, "edit", all, "allow_once"}, {true, "switch_mode", all, "reject_once"},
		{true, "edit", "reject_once allow_always", "allow_always"},
		{true, "edit", "reject_once", "reject_once"},
		{false, "execute", "allow_always reject_once", "reject_once"},
		{false, "edit", "allow_once allow_always", "cancelled"},
	} {
		var options []string
		for kind := range strings.FieldsSeq(test.offered) {
			options = append(options, fmt.Sprintf(`{"kind":%q,"optionId":%[1]q,"name":"n"}`, kind))
		}
		var answer gjson.Result
		_, _, err := talk(t, test.write, "end_turn", func(agent peer) {
			// The request itself need not repeat the call's kind.
			agent.update(`"sessionUpdate":"tool_call","toolCallId":"c","kind":"` + test.kind + `"`)
			answer = agent.ask("session/request_permission", `{"toolCall":{"toolCallId":"c"},"options":[`+strings.Join(options, ",")+`]}`)
		})
		require.NoError(t, err)
		require.Contains(t, answer.Get("result.outcome").Raw, `"`+test.want+`"`, test)
	}
}

func TestAgentGetsNoFileOrTerminalOfTheHost(t *testing.T) {
	t.Parallel()
	var codes []int64
	_, _, err := talk(t, true, "end_turn", func(agent peer) {
		for _, method := range []string{"fs/read_text_file", "fs/write_text_file", "terminal/create"} {
			codes = append(codes, agent.ask(method, `{}`).Get("error.code").Int())
		}
	})
	require.NoError(t, err)
	require.Equal(t, []int64{-32601, -32601, -32601}, codes)
}

func TestBurstOfChunksBecomesWholeEntries(t *testing.T) {
	t.Parallel()
	outcome, entries, err := talk(t, true, "max_tokens", func(agent peer) {
		agent.update(`"sessionUpdate":"agent_thought_chunk","content":{"text":"Hm."}`)
		agent.update(`"sessionUpdate":"tool_call","toolCallId":"c","kind":"execute","title":"bash","status":"pending","rawInput":{}`)
		agent.update(`"sessionUpdate":"tool_call_update","toolCallId":"c","status":"in_progress","rawInput":{"command":"make"}`)
		agent.update(`"sessionUpdate":"tool_call_update","toolCallId":"c","status":"failed","content":[{"content":{"text":"no rule"}}]`)
		for range 5000 {
			agent.update(`"sessionUpdate":"agent_message_chunk","content":{"text":"开"}`)
		}
	})
	require.ErrorContains(t, err, "stopped early: max_tokens")
	require.Equal(t, harness.Outcome{SessionID: "s", Answer: strings.Repeat("开", 5000)}, outcome)
	require.Equal(t, []protocol.Entry{
		{Kind: protocol.EntryReasoning, Text: "Hm."},
		{Kind: protocol.EntryToolCall, Tool: "execute", CallID: "c", Text: "make"},
		{Kind: protocol.EntryToolResult, Tool: "execute", CallID: "c", Text: "no rule", Failed: true},
		{Kind: protocol.EntryMessage, Text: outcome.Answer},
	}, entries)
}

func TestProgramThatSpeaksNoACPIsNamedAsSuch(t *testing.T) {
	t.Parallel()
	ignored, stdin := io.Pipe()
	go io.Copy(io.Discard, ignored) //nolint:errcheck // It ends with the pipe.
	defer stdin.Close()
	_, err := converse(t.Context(), harness.Process{Stdin: stdin, Stdout: strings.NewReader("Usage: agent [flags]\n")}, harness.Task{})
	require.EqualError(t, err, "the agent did not start: its output ended with no ACP answer")
}
