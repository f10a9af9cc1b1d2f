package scripted_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/scripted"
)

func TestPromptBringsItsScript(t *testing.T) {
	t.Parallel()
	const goal = "# Goal\n!run make\n!say first\n!retry\n!say repaired\n"
	thousand := protocol.Usage{InputTokens: 800, OutputTokens: 200, TotalTokens: 1000}
	for name, test := range map[string]struct {
		prompt string
		want   []scripted.Step
	}{
		"first attempt":          {goal, []scripted.Step{scripted.Run("make"), scripted.Say("first")}},
		"feedback in prose":      {goal + "## Feedback\nThe check failed.", []scripted.Step{scripted.Say("repaired")}},
		"feedback with a script": {goal + "## Feedback\n!say again", []scripted.Step{scripted.Say("again")}},
		"no script for a retry":  {"!say same\n## Feedback\nNo.", []scripted.Step{scripted.Say("same")}},
		"CRLF and indents":       {"  !say 开物\r\n!say two\r\n", []scripted.Step{scripted.Say("开物\ntwo")}},
		"remark, cost and call": {"!tokens 1000\n!say look\n!call read {\"path\":\"a\"}\n!say done", []scripted.Step{
			{Text: "look", Tool: "read", Arguments: map[string]any{"path": "a"}, Usage: thousand}, {Text: "done", Usage: thousand},
		}},
		"failure and hang": {"!fail 402\n!hang\n!say x", []scripted.Step{scripted.Fail(402), scripted.Hang(), scripted.Say("x")}},
		"mistake":          {"!fail soon", []scripted.Step{{Status: 400, Text: "The scripted model cannot read the line !fail soon"}}},
	} {
		require.Equal(t, test.want, scripted.Parse(test.prompt), name)
	}
}

func FuzzEveryScriptEnds(f *testing.F) {
	f.Add("!run a\n!retry\n!call b {}\n# feedback\n!tokens 9\n!fail 500")
	f.Fuzz(func(t *testing.T, prompt string) {
		steps := scripted.Parse(prompt)
		require.NotEmpty(t, steps)
		last := steps[len(steps)-1]
		require.Empty(t, last.Command+last.Tool)
	})
}
