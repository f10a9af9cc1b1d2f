//go:build shipped

package shipped

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"
	"github.com/stretchr/testify/require"

	"kaiwu/internal/rig"
	"kaiwu/internal/testkit"
)

const (
	notificationService = "org.freedesktop.Notifications"
	notificationPath    = "/org/freedesktop/Notifications"
)

// This bus can start no service, so none of the developer's desktop joins in.
const busConfig = `<busconfig><type>session</type><listen>unix:tmpdir=/tmp</listen>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`

// screen is a desktop session of the test's own, with a launcher's bare PATH.
type screen struct {
	*rig.Rig
	t *testing.T
	// user is the home folder.
	user  string
	bus   *dbus.Conn
	notes chan string
}

func newScreen(t *testing.T) *screen {
	t.Helper()
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	s := &screen{t: t, user: t.TempDir(), notes: make(chan string, 16)}
	s.Rig = rig.New(t)
	testkit.WriteFiles(t, s.user, map[string]string{
		"bus.conf":      busConfig,
		".bash_profile": fmt.Sprintf("PATH=$HOME/tools/bin:%q\n", os.Getenv("PATH")),
	})
	display := s.daemon("Xvfb", "-displayfd", "1", "-screen", "0", "1400x900x24", "-nolisten", "tcp")
	address := s.daemon("dbus-daemon", "--nofork", "--print-address", "--config-file", filepath.Join(s.user, "bus.conf"))
	s.Env = append(s.Env, "DISPLAY=:"+display, "DBUS_SESSION_BUS_ADDRESS="+address, "NO_AT_BRIDGE=1",
		"PATH=/usr/bin:/bin", "SHELL=/bin/bash", "LC_ALL=C.UTF-8", "HOME="+s.user, "XDG_CACHE_HOME="+cache,
		"XDG_DATA_HOME="+filepath.Join(s.user, "data"), "XDG_CONFIG_HOME="+filepath.Join(s.user, "config"), "XDG_RUNTIME_DIR="+t.TempDir())

	s.bus, err = dbus.Connect(address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.bus.Close() })
	require.NoError(t, s.bus.ExportMethodTable(map[string]any{
		"Notify": func(_ string, _ uint32, _, title, body string, _ []string, _ map[string]dbus.Variant, _ int32) (uint32, *dbus.Error) {
			s.notes <- title + ": " + body
			return 1, nil
		},
	}, notificationPath, notificationService))
	_, err = s.bus.RequestName(notificationService, 0)
	require.NoError(t, err)
	return s
}

// daemon runs a program until the test ends, and returns its first line.
func (s *screen) daemon(program string, args ...string) string {
	command := exec.Command(program, args...)
	command.Env = s.Env
	output, err := command.StdoutPipe()
	require.NoError(s.t, err)
	require.NoError(s.t, command.Start())
	s.t.Cleanup(func() {
		_ = command.Process.Signal(syscall.SIGTERM)
		_ = command.Wait()
	})
	line, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(s.t, err, program)
	return strings.TrimSpace(line)
}

// launch opens the window, and returns a function that ends it as a logout does.
func (s *screen) launch(program string, args ...string) (quit func()) {
	log, err := os.Create(filepath.Join(s.user, "window.log"))
	require.NoError(s.t, err)
	defer log.Close()
	command := exec.CommandContext(s.t.Context(), program, args...)
	command.Env, command.Stdout, command.Stderr = s.Env, log, log
	require.NoError(s.t, command.Start())
	s.t.Cleanup(func() {
		_ = command.Wait()
		if s.t.Failed() {
			s.t.Logf("the window said:\n%.4000s", testkit.ReadFile(s.t, log.Name()))
		}
	})
	s.focus()
	return func() {
		require.NoError(s.t, command.Process.Signal(syscall.SIGTERM))
		require.NoError(s.t, command.Wait())
	}
}

func (s *screen) windows() []string { return s.search("--class", "^kaiwu$") }

func (s *screen) search(by, pattern string) []string {
	search := exec.Command("xdotool", "search", "--onlyvisible", by, pattern)
	search.Env = s.Env
	found, _ := search.Output() // It fails when there is none.
	return strings.Fields(string(found))
}

// focus waits until the window is there and follows events, and gives it the keyboard.
func (s *screen) focus() {
	s.Eventually("the window", func() bool {
		var shown struct {
			Attached bool `json:"attached"`
		}
		return len(s.windows()) == 1 && s.Call("POST", "/v1/window/show", rig.Fields{}, &shown) == nil && shown.Attached
	})
	run(s.t, s.Env, "xdotool", "windowfocus", s.windows()[0])
}

// confirmUntil presses the key of a screen's main action. WebKit offers no way
// to see when the page is ready, so it presses until the API shows the effect.
func (s *screen) confirmUntil(done func() bool) {
	var pressed time.Time
	s.Eventually("a key to take effect", func() bool {
		if done() {
			return true
		}
		if time.Since(pressed) > time.Second {
			run(s.t, s.Env, "xdotool", "key", "ctrl+Return")
			pressed = time.Now()
		}
		return false
	})
}

// answerDialog runs a command from the palette, and types a path into the system's dialog that it opens.
func (s *screen) answerDialog(command, title, path string) {
	var asked time.Time
	var dialogs []string
	s.Eventually("the dialog "+title, func() bool {
		if dialogs = s.search("--name", "^"+title+"$"); len(dialogs) == 0 && time.Since(asked) > 10*time.Second {
			run(s.t, s.Env, "xdotool", "key", "Escape", "sleep", "1", "key", "ctrl+k", "sleep", "1", "type", command)
			run(s.t, s.Env, "xdotool", "key", "Return")
			asked = time.Now()
		}
		return len(dialogs) > 0
	})
	run(s.t, s.Env, "xdotool", "windowfocus", "--sync", dialogs[0], "key", "ctrl+l", "ctrl+a", "type", "--delay", "50", path)
	s.Eventually("the dialog to close", func() bool {
		run(s.t, s.Env, "xdotool", "sleep", "1", "key", "Return", "sleep", "1")
		return len(s.search("--name", "^"+title+"$")) == 0
	})
	s.focus()
}

func (s *screen) awaitNotification(text string) {
	s.Eventually("the notification "+text, func() bool {
		for len(s.notes) > 0 {
			if <-s.notes == text {
				return true
			}
		}
		return false
	})
}
