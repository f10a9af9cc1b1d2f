package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/godbus/dbus/v5"
	"github.com/stretchr/testify/require"

	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/internal/rig"
	"kaiwu/internal/testkit"
)

const storedKey = "sk-stored-5b0e7d13a9c84f62b7e1"

// startKeyring runs a real gnome-keyring on a bus of the test's own, and
// gives the rig no other source of a key.
func startKeyring(t *testing.T, r *rig.Rig) *dbus.Conn {
	scratch, err := os.MkdirTemp("", "keyring")
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(scratch) })
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + scratch, "XDG_RUNTIME_DIR=" + scratch}
	start := func(command *exec.Cmd) {
		command.Env = env
		require.NoError(t, command.Start())
		t.Cleanup(func() { _ = command.Process.Kill(); _ = command.Wait() })
	}
	// With no service folder, the bus can start nothing by itself.
	testkit.WriteFiles(t, scratch, map[string]string{"bus.conf": fmt.Sprintf(`<busconfig><type>session</type><listen>unix:dir=%s</listen>
		<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`, scratch)})
	bus := exec.Command("dbus-daemon", "--nofork", "--print-address", "--config-file", filepath.Join(scratch, "bus.conf"))
	printed, err := bus.StdoutPipe()
	require.NoError(t, err)
	start(bus)
	address, err := bufio.NewReader(printed).ReadString('\n')
	require.NoError(t, err)
	address = strings.TrimSpace(address)
	env = append(env, "DBUS_SESSION_BUS_ADDRESS="+address)
	keyring := exec.Command("gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets")
	keyring.Stdin = strings.NewReader("password")
	start(keyring)
	conn, err := dbus.Connect(address)
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	r.Eventually("gnome-keyring", func() bool {
		locked := true
		_ = conn.Object("org.freedesktop.secrets", loginCollection).StoreProperty("org.freedesktop.Secret.Collection.Locked", &locked)
		return !locked
	})
	r.Env = append(r.Env, "DBUS_SESSION_BUS_ADDRESS="+address, "DEEPSEEK_API_KEY=")
	return conn
}

const loginCollection = dbus.ObjectPath("/org/freedesktop/secrets/collection/login")

func keyState(r *rig.Rig) *app.KeyState {
	var dsh app.Harness
	r.Must("GET", "/v1/harnesses/dsh", nil, &dsh)
	return dsh.Key
}

func TestAKeyInTheKeyringReachesTheModelAndNoFile(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	bus := startKeyring(t, r)
	r.Serve()
	r.SetUp()
	require.Equal(t, "key_missing", keyState(r).Problem.Code)

	r.Must("PUT", "/v1/keys/dsh", rig.Fields{"key": "\ufeff" + storedKey + "\r\n"}, nil)

	require.Equal(t, "keyring", keyState(r).Source)
	quest := r.Complete("!say Done")
	require.Equal(t, storedKey, r.Model.Requests()[0].Key)
	require.NotContains(t, testkit.ReadFile(t, fmt.Sprintf("/proc/%d/environ", r.PID())), storedKey)
	require.Equal(t, "contains_secret", r.Refused(422, "POST", "/v1/quests", rig.Draft("Use "+storedKey)).Code)
	requireNoFileHolds(t, r.Home.Path(), storedKey)

	r.Must("DELETE", "/v1/keys/dsh", nil, nil)
	require.Equal(t, "none", keyState(r).Source)

	r.Must("PUT", "/v1/keys/dsh", rig.Fields{"key": storedKey}, nil)
	require.NoError(t, bus.Object("org.freedesktop.secrets", "/org/freedesktop/secrets").
		Call("org.freedesktop.Secret.Service.Lock", 0, []dbus.ObjectPath{loginCollection}).Err)
	require.Equal(t, "keyring_locked", r.Refused(503, "PUT", "/v1/keys/dsh", rig.Fields{"key": storedKey}).Code)
	failure := r.Await(r.Retry(quest.ID).ID, app.StatusFailed).Attempts[1].Failure
	require.Equal(t, protocol.ReasonKeyMissing, failure.Reason)
	require.Equal(t, "The keyring is locked.", failure.Message)
}

func TestWithNoKeyringAKeyIsRefusedAndNotWrittenDown(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)

	problem := r.Refused(503, "PUT", "/v1/keys/dsh", rig.Fields{"key": storedKey})

	require.Equal(t, "keyring_missing", problem.Code)
	require.Contains(t, problem.Remedy, "DEEPSEEK_API_KEY")
	require.Equal(t, "environment", keyState(r).Source)
	requireNoFileHolds(t, r.Home.Path(), storedKey)
}
