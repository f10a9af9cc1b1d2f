package cmd_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/app"
	"kaiwu/internal/testkit"
	"kaiwu/store"
)

func TestAProjectTakesItsSuggestedSetupOnlyWhenSomeoneSaysSo(t *testing.T) {
	r, _ := withOutside(t)
	operator := withToken(r, app.ScopeOperate)
	add := func(slug string, flags ...string) []string {
		repository := testkit.Repository(t, map[string]string{"go.mod": "module example.com/m\n", "go.sum": "\n"})
		return append([]string{"project", "add", repository, "--slug", slug}, flags...)
	}
	setupOf := func(slug string) []string { return asJSON[store.Project](r, 0, "project", "show", slug).Setup }

	atTerminal(r, add("no")...).expect("suggests", "go test").answer("Use these?", "").exits(0)
	atTerminal(r, add("yes")...).answer("Use these?", "y").exits(0)
	require.Contains(t, exits(operator, 0, add("script")...).Stderr, "--suggested")
	mixed := asJSON[store.Project](operator, 0, add("mixed", "--suggested", "--check", "make check")...)

	require.Empty(t, setupOf("no"))
	require.Empty(t, setupOf("script"))
	require.NotEmpty(t, setupOf("yes"))
	require.Equal(t, [][]string{setupOf("yes"), {"make check"}}, [][]string{mixed.Setup, mixed.Checks})
	require.Empty(t, asJSON[store.Project](operator, 0, "project", "set", "mixed", "--setup", "").Setup)

	atTerminal(r, "project", "set", "yes", "--standing-daily-tokens", "1m").answer("1,000,000 tokens a day?", "n").exits(1)
	require.Nil(t, asJSON[store.Project](r, 0, "project", "show", "yes").Standing)
	exits(r, 0, "project", "clear-cache", "yes")
	atTerminal(r, "project", "remove", "yes").answer("[y/N]", "y").exits(0)
	refusedWith(r, "not_found", "project", "show", "yes")
}
