package clients

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/api/client"
	"kaiwu/app"
	"kaiwu/internal/rig"
	"kaiwu/internal/testkit"
)

// remoteControl answers each line of standard input, a Lua expression, with its value.
const remoteControl = `
notes = {}
vim.notify = function(text) table.insert(notes, text) end
local channel
channel = vim.fn.stdioopen({ on_stdin = function(_, lines)
  if lines[1] == '' then return vim.cmd('qall!') end
  local _, value = pcall(loadstring('return ' .. lines[1]))
  vim.fn.chansend(channel, tostring(value):gsub('\n', ' ') .. '\n')
end })`

// editor is a real Neovim, set up by the lines that the docs give.
type editor struct {
	r       *rig.Rig
	in      io.Writer
	answers *bufio.Reader
}

func openEditor(t *testing.T, r *rig.Rig, token, file string) *editor {
	folder := t.TempDir()
	_, setUp, _ := strings.Cut(testkit.ReadFile(t, testkit.Root(), "docs", "editors.md"), "```lua\n")
	setUp, _, _ = strings.Cut(setUp, "```")
	testkit.WriteFiles(t, folder, map[string]string{
		"init.lua": strings.Replace(setUp, "/path/to/kaiwu", testkit.Root(), 1) + remoteControl, "nvim/kaiwu-token": token + "\n",
	})
	command := exec.Command("nvim", "--headless", "-n", "-i", "NONE", "-u", filepath.Join(folder, "init.lua"), file)
	command.Env = slices.Concat(r.Env, []string{"XDG_DATA_HOME=" + folder, "XDG_STATE_HOME=" + folder, "XDG_CACHE_HOME=" + folder, "XDG_CONFIG_HOME=" + folder})
	in, err := command.StdinPipe()
	require.NoError(t, err)
	out, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
	return &editor{r, in, bufio.NewReader(out)}
}

func (e *editor) eval(lua string) string {
	fmt.Fprintln(e.in, lua)
	answer, err := e.answers.ReadString('\n')
	require.NoError(e.r.T, err)
	return strings.TrimSuffix(answer, "\n")
}

// shows waits until the status line, as Neovim draws it, has this of KAIWU's.
func (e *editor) shows(want string) {
	e.r.T.Helper()
	e.r.Eventually("the status line to show "+want, func() bool {
		_, shown, _ := strings.Cut(e.eval("vim.api.nvim_eval_statusline(vim.o.statusline, {maxwidth = 300}).str"), "KAIWU ")
		return shown == want
	})
}

func (e *editor) warns(text string) {
	e.r.T.Helper()
	e.r.Eventually("the warning "+text, func() bool { return strings.Contains(e.eval("table.concat(notes)"), text) })
}

func TestTheStatusLineFollowsTheQuestsOfTheOpenFile(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	outside := r.AddOutside("outside")
	r.Create("Goal", rig.Fields{"title": "%{1+1}%#Error#%= 开物\u202e", "harness": outside.Name})
	e := openEditor(t, r, r.Token(app.ScopeRead), filepath.Join(r.Repo, "新 & 文件.md"))
	e.shows("#1 %{1+1}%#Error#%= 开物<U+202E> (to approve)")

	outside.Send(rig.Line(outside.Dispatch().Attempts[0].DispatchID, "completed"))
	e.shows("1 to review · 1 to approve")

	require.NoError(t, syscall.Kill(r.PID(), syscall.SIGSTOP))
	e.eval("vim.cmd('edit " + filepath.Join(t.TempDir(), "elsewhere") + "')")
	e.eval("vim.wait(400)")
	e.shows("")
	require.NoError(t, syscall.Kill(r.PID(), syscall.SIGCONT))
	e.eval("vim.cmd('buffer 1')")

	r.Kill()
	e.shows("")
	e.eval("vim.cmd('Kaiwu')")
	e.warns("KAIWU is not running")
	r.Serve()
	e.shows("1 to review · 1 to approve")
}

func TestACommandOpensTheQuestInTheWindow(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	r.Create("Goal")
	e, folder := openEditor(t, r, r.Token(app.ScopeRead), filepath.Join(r.Repo, "README.md")), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "kaiwu"), []byte("#!/bin/sh\necho \"$@\" >\"$0.args\"\n"), 0o755))
	e.eval("require('kaiwu').setup({command = '" + folder + "/kaiwu'})")

	e.eval("vim.cmd('Kaiwu')")
	r.Eventually("the link", func() bool {
		args, _ := os.ReadFile(filepath.Join(folder, "kaiwu.args"))
		return string(args) == "kaiwu://quest/1\n"
	})

	// The rig's client is on the window's channel, so its stream is an attached window.
	var requests []string
	for event, err := range r.Client.Events(t.Context()) {
		require.NoError(t, err)
		if event.Type == client.EventConnected {
			e.eval("vim.cmd('Kaiwu 7')")
			require.Zero(t, r.Run("quest", "open", "1").Code)
		} else if requests = append(requests, event.Type+string(event.Data)); len(requests) == 2 {
			break
		}
	}
	require.ElementsMatch(t, []string{`show{"quest_id":7}`, `show{"quest_id":1}`}, requests)

	stranger := openEditor(t, r, "kaiwu_revoked", filepath.Join(r.Repo, "README.md"))
	stranger.eval("vim.cmd('Kaiwu')")
	stranger.warns("no valid token")
}
