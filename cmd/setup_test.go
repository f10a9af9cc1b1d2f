package cmd_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/api"
	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/internal/rig"
	"kaiwu/internal/testkit"
	"kaiwu/store"
)

func TestATokenOrALinkIsMadeOnlyAfterAYes(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	require.NotContains(t, atTerminal(r, "token", "create", "ci", "--scope", "operate").answer("[y/N]", "").exits(1), protocol.TokenPrefix)
	require.NotContains(t, atTerminal(r, "open").answer("[y/N]", "no").exits(1), "#link=")

	shown := atTerminal(r, "token", "create", "ci", "--scope", "operate").answer("approve, accept", "y").exits(0)
	operator := with(r, "KAIWU_TOKEN="+regexp.MustCompile(`(?m)^kaiwu_\w+$`).FindString(shown))

	seen := filepath.Join(t.TempDir(), "seen")
	link := asJSON[api.Link](operator, 0, "open")
	require.Contains(t, link.URL, "/#link=")
	printed := exits(with(operator, "BROWSER="+fileWith(t, "#!/bin/sh\necho \"$@\" \"$KAIWU_TOKEN\" >"+seen)), 0, "open").Stdout
	r.Eventually("the browser", func() bool { text, _ := os.ReadFile(seen); return len(text) > 0 })
	require.Equal(t, "file://"+r.Home.Path("sign-in.html")+" \n", testkit.ReadFile(t, seen))
	require.Contains(t, testkit.ReadFile(t, r.Home.Path("sign-in.html")), strings.TrimSpace(printed))

	exits(operator, 0, "token", "revoke", "ci")
	require.Contains(t, refusedWith(operator, "unauthenticated", "quest", "list"), "KAIWU_TOKEN")
}

func TestAKeyIsNeverShownAndAMissingKeyringIsNamed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const key = "sk-typed-4f1c9a7be2d04c55"

	shown := atTerminal(r, "key", "set", "dsh").answer("(not shown):", key).exits(1)
	require.Contains(t, shown, "keyring")
	require.NotContains(t, shown, key)
	atTerminal(r, "key", "set", "dsh").expect("(not shown):").press("sk-\x03").exits(130)

	r.Env = append(r.Env, "DEEPSEEK_API_KEY=")
	require.Regexp(t, "^[^(]*No keyring", atTerminal(r, "key", "set", "dsh").exits(1), "it does not ask first")
}

func TestAHarnessIsInstalledVerifiedAndChanged(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	operator, folder := withToken(r, app.ScopeOperate), t.TempDir()

	require.True(t, asJSON[protocol.Runtime](r, 0, "harness", "install", "dsh").Installed)
	require.Contains(t, exits(r, 0, "harness", "verify", "dsh").Stdout, "is verified on this machine")
	require.Contains(t, exits(r, 0, "doctor").Stdout, "! The OS keyring")
	require.Equal(t, "other", asJSON[app.Harness](operator, 0, "harness", "set", "dsh", "--model", "other").Model)

	operator.Repo = folder
	require.Equal(t, "jsonl", asJSON[app.Harness](operator, 0, "harness", "add", "far", "--inbox", "in.jsonl", "--outbox", "out").Driver)
	require.DirExists(t, filepath.Join(folder, "out"))
	exits(operator, 0, "harness", "remove", "far")
	require.Contains(t, refusedWith(r, "not_found", "harness", "verify", "far"), "Choose one of dsh")
}

func TestAPriceIsAddedAndRemovedWithoutTheOthers(t *testing.T) {
	r, _ := withOutside(t)
	settings := asJSON[store.Settings](withToken(r, app.ScopeOperate), 0, "settings", "set", "--price", "mine=1,0.5,2", "--price", "deepseek-v4-pro=")

	require.Len(t, settings.Prices, 2)
	require.Equal(t, store.Price{Model: "mine", Input: 1, CachedInput: 0.5, Output: 2}, settings.Prices[1])
}
