package e2e

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"

	"kaiwu/app"
	"kaiwu/internal/rig"
)

func TestAKeyThatIsTypedOrPipedInReachesTheKeyring(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	startKeyring(t, r)
	r.Serve()
	r.SetUp()
	requireStored := func(key string) {
		require.Equal(t, "keyring", keyState(r).Source)
		require.Equal(t, "contains_secret", r.Refused(422, "POST", "/v1/quests", rig.Draft("Use "+key)).Code)
	}

	const typed = "sk-typed-8e21c6b05f7d4a93"
	command := r.Command("key", "set", "dsh")
	terminal, err := pty.Start(command)
	require.NoError(t, err)
	defer terminal.Close()
	screen := bufio.NewReader(terminal)
	_, err = screen.ReadString(')')
	require.NoError(t, err)
	_, err = terminal.WriteString(typed + "x\x7f\r")
	require.NoError(t, err)
	shown, _ := io.ReadAll(screen)
	require.NoError(t, command.Wait(), "%s", shown)
	require.NotContains(t, string(shown), "sk-")
	requireStored(typed)

	r.Env = append(r.Env, "KAIWU_TOKEN="+r.Token(app.ScopeOperate))
	require.Zero(t, r.Run("key", "remove", "dsh").Code)
	require.Equal(t, "none", keyState(r).Source)
	require.Zero(t, r.RunWith(strings.NewReader("\ufeff"+storedKey+"\r\n"), "key", "set", "dsh").Code)
	requireStored(storedKey)
}
