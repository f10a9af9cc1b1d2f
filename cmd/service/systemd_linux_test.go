package service

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"kaiwu/api/client"
	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/cmd/host"
	"kaiwu/internal/testkit"
)

func TestSystemdAcceptsTheUnitsAndReadsOddPathsRightly(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	config := Config{Program: filepath.Join(folder, "开物 100%h", "kaiwu"), Home: "/home/my data/50%h", Addr: "127.0.0.1:7718"}
	require.NoError(t, os.Mkdir(filepath.Dir(config.Program), 0o755))
	require.NoError(t, os.Symlink("/bin/true", config.Program))
	testkit.WriteFiles(t, folder, units(config))

	verify := exec.Command("systemd-analyze", "--user", "verify", "--recursive-errors=no", "./"+socketUnit, "./"+serviceUnit)
	// At this level it prints the units as it has understood them.
	verify.Dir, verify.Env = folder, []string{"XDG_RUNTIME_DIR=" + folder, "HOME=" + folder, "SYSTEMD_LOG_LEVEL=debug", "LANG=C.UTF-8"}
	output, err := verify.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Contains(t, string(output), "Environment: KAIWU_HOME=/home/my data/50%h\n")
	require.Contains(t, string(output), "ListenStream: /home/my data/50%h/api.sock\n")
}

func TestARequestOnEitherSocketStartsTheServiceWhichReportsToSystemd(t *testing.T) {
	t.Parallel()
	// A test's own folder has too long a name for sockets.
	folder, err := os.MkdirTemp("", "kaiwu")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	home := protocol.Home(folder)
	addr, err := host.FreeAddr(home, "127.0.0.1:0")
	require.NoError(t, err)
	systemd, err := net.ListenPacket("unixgram", home.Path("notify"))
	require.NoError(t, err)
	defer systemd.Close()
	heard := func() string {
		require.NoError(t, systemd.SetDeadline(time.Now().Add(time.Minute)))
		message := make([]byte, 1024)
		size, _, err := systemd.ReadFrom(message)
		require.NoError(t, err)
		return string(message[:size])
	}

	args := []string{"--listen", addr, "--listen", home.Socket()}
	for _, variable := range []string{
		"KAIWU_HOME=" + folder, "HOME=" + folder, "XDG_RUNTIME_DIR=" + folder, "DBUS_SESSION_BUS_ADDRESS=unix:path=" + home.Path("bus"),
		"NOTIFY_SOCKET=" + home.Path("notify"), "WATCHDOG_USEC=300000",
	} {
		args = append(args, "--setenv", variable)
	}
	service := exec.CommandContext(t.Context(), "systemd-socket-activate", append(args, Config{Program: testkit.Binary(t), Addr: addr}.arguments()...)...)
	require.NoError(t, service.Start())
	require.Eventually(t, func() bool { return protocol.Exists(home.Socket()) }, time.Minute, 10*time.Millisecond)
	require.NoFileExists(t, home.Database(), "nothing runs before the first request")

	person := client.Client{Transport: host.Attached(home), Channel: app.ChannelWindow}
	require.Eventually(t, func() bool { return person.Get(t.Context(), "/v1/quests", nil) == nil }, time.Minute, 10*time.Millisecond)
	require.Equal(t, "READY=1\nSTATUS=Serving at http://"+addr, heard())
	require.Equal(t, "WATCHDOG=1", heard())
	answer, err := http.Get("http://" + addr + "/v1/quests")
	require.NoError(t, err)
	defer answer.Body.Close()
	require.Equal(t, http.StatusUnauthorized, answer.StatusCode, "the port needs a token, unlike the socket")

	require.NoError(t, service.Process.Signal(syscall.SIGTERM))
	for message := heard(); message != "STOPPING=1"; message = heard() {
		require.Equal(t, "WATCHDOG=1", message)
	}
	require.NoError(t, service.Wait())
	require.True(t, protocol.Exists(home.Socket()), "the socket is systemd's, and takes requests during a restart")
}
