package cmd_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/app"
	"kaiwu/internal/rig"
)

func TestWrongUsageExitsWith2AndMakesNoDataFolder(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for cause, args := range map[string][]string{
		"the nearest is quest":     {"qeust"},
		"the nearest is approve":   {"quest", "aprove", "1"},
		"needs a command":          {"harness"},
		"unknown flag: --yes":      {"quest", "approve", "1", "--yes"},
		"ID is missing":            {"quest", "show"},
		"too many arguments":       {"quest", "show", "1", "2"},
		"is not a Quest's id":      {"quest", "show", "one"},
		"it must be a duration":    {"quest", "wait", "1", "--timeout", "soon"},
		"--scope must be":          {"token", "create", "x", "--scope", "root"},
		"name what to change":      {"project", "set", "sample"},
		"--write or --read-only":   {"quest", "create", "Title", "--criterion", "c"},
		"none of the others":       {"quest", "create", "Title", "--write", "--read-only"},
		"A key is never":           {"key", "set", "dsh", "sk-secret"},
		"Give --yes":               {"demo"},
		`no command "nonsense"`:    {"service", "nonsense"},
		`has no command "csh"`:     {"completion", "csh"},
		`"nonsense" is no command`: {"help", "nonsense"},
	} {
		out := exits(r, 2, append(args, "--json")...)
		require.Contains(t, out.Stderr, cause)
		require.Contains(t, out.Stdout, `{"error":{"code":"usage"`)
		require.NotContains(t, out.Stdout+out.Stderr, "sk-secret")
	}
	require.NoDirExists(t, r.Home.Path())
}

func TestEveryReportPrintsForAPersonAndAsJSONWithNoAppRunning(t *testing.T) {
	r, outside := withOutside(t)
	q := outside.Dispatch()
	outside.Send("not JSON\n", rig.Line(q.Attempts[0].DispatchID, "completed", rig.Fields{"result": "The answer"}))
	r.Token(app.ScopeRead)
	r.Stop()

	for shown, args := range map[string][]string{
		r.Repo:            {"project", "list"},
		"5,000,000":       {"project", "show"},
		"outside bridge":  {"harness", "list"},
		outside.Inbox:     {"harness", "show", "outside"},
		"Line 1":          {"harness", "rejected", "outside"},
		"Stored 0 events": {"harness", "sync"},
		"read-":           {"token", "list"},
		"needs review":    {"quest", "list", "test", "--status", "needs-review"},
		"The answer":      {"quest", "show", "1"},
		q.Digest:          {"quest", "terms", "1"},
		"ATTEMPT":         {"quest", "compare", "1"},
		"quest.approved":  {"quest", "timeline", "1"},
		"project.added":   {"timeline"},
		"--max-parallel":  {"settings"},
		"TOTAL":           {"usage"},
		r.Home.Path():     {"disk"},
		"is intact":       {"audit", "verify"},
	} {
		out := exits(r, 0, args...)
		require.Contains(t, out.Stdout, shown, args)
		require.NotContains(t, out.Stdout+out.Stderr, "\x1b", args)
		require.NotEmpty(t, asJSON[map[string]any](r, 0, args...), args)
	}
}

func TestCompletionOffersWhatTheVerbCanActOn(t *testing.T) {
	r, outside := withOutside(t)
	outside.Dispatch()
	r.Create("Goal", rig.Fields{"title": "Awaits\u202e"})

	require.Equal(t, "2\tAwaits<U+202E>\n:36\n", exits(r, 0, "__complete", "quest", "approve", "").Stdout)
	require.Contains(t, exits(r, 0, "__complete", "quest", "show", "").Stdout, "1\tA test Quest")
	require.Contains(t, exits(r, 0, "__complete", "quest", "list", "--project", "").Stdout, "sample\t")
	require.Contains(t, exits(r, 0, "__complete", "key", "set", "").Stdout, "dsh\t")

	fresh := rig.New(t)
	require.Contains(t, exits(fresh, 0, "__complete", "harness", "install", "").Stdout, "dsh\n")
	require.NoDirExists(t, fresh.Home.Path())
}

func TestOnlyATerminalGetsColourAndNoTextCanDriveIt(t *testing.T) {
	r, outside := withOutside(t)
	q := outside.Dispatch(rig.Fields{"title": "safe\u202egnp.exe"})
	const attack = "\x1b[2J\x1b]0;title\a\r\b\u009b1A\u2066"
	outside.Send(attack+"\n", rig.Line(q.Attempts[0].DispatchID, "completed", rig.Fields{"result": attack, "session_id": attack}))

	for _, args := range [][]string{
		{"quest", "show", "1"}, {"quest", "list"}, {"quest", "terms", "1"}, {"timeline"}, {"harness", "rejected", "outside"},
		{"quest", "show", "1", "--json"}, {"audit", "export"},
	} {
		shown := atTerminal(r, args...).exits(0)
		require.False(t, strings.ContainsAny(shown, "\x1b\a\r\b\u009b\u2066\u202e"), "%v: %q", args, shown)
	}
	require.Contains(t, atTerminal(r, "quest", "show", "1").exits(0), "<U+001B>[2J")
	require.Equal(t, attack, asJSON[app.Quest](r, 0, "quest", "show", "1").Attempts[0].Result)
	require.Contains(t, atTerminal(with(r, "NO_COLOR="), "quest", "list").exits(0), "\x1b[33mneeds review\x1b[0m")
}
