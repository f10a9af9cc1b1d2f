// Package rig runs the real KAIWU for a test: its own data folder, a real
// repository, and a scripted model that follows the lines in a Quest's goal.
package rig

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"

	"kaiwu/api/client"
	"kaiwu/app"
	"kaiwu/bridge"
	"kaiwu/bridge/protocol"
	"kaiwu/bridge/scripted"
	"kaiwu/cmd/host"
	"kaiwu/internal/testkit"
)

const (
	// Key is DSH's key, given by its usual variable.
	Key = "sk-rig-7c1f0b9e4d2a48639be5a0d3"
	// Project is the slug of Rig.Repo.
	Project = "sample"
	// Patience is generous, because tests share two cores.
	Patience = 3 * time.Minute
)

// isolation keeps every test away from the developer's keyring, screen and git settings.
var isolation = []string{
	"DBUS_SESSION_BUS_ADDRESS=disabled:", "DISPLAY=", "WAYLAND_DISPLAY=", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "DEEPSEEK_API_KEY=" + Key,
}

// Rig is one KAIWU under test.
type Rig struct {
	T        testing.TB
	Home     protocol.Home
	Repo     string
	Model    *scripted.Model
	ModelURL string
	// Env is the environment of each process that the Rig starts. A later entry wins.
	Env []string
	// Client acts as the window, while a server runs.
	Client *client.Client
	URL    string

	server *exec.Cmd
	hosted *host.Host
	now    func() time.Time
}

// New returns a Rig with an empty data folder and no server.
func New(t testing.TB) *Rig {
	t.Helper()
	r := &Rig{T: t, Home: protocol.Home(filepath.Join(testkit.ShortTempDir(t), "home")), Model: scripted.New()}
	r.Repo = testkit.Repository(t, map[string]string{"README.md": "# Sample\n"})
	model := httptest.NewServer(r.Model)
	r.ModelURL = model.URL
	r.Env = append(append(protocol.HostEnvironment(), isolation...), "KAIWU_HOME="+r.Home.Path())
	r.Client = &client.Client{Transport: host.Attached(r.Home), Channel: app.ChannelWindow}
	t.Cleanup(func() {
		r.tearDown()
		model.CloseClientConnections()
		model.Close()
	})
	return r
}

// Start returns a Rig with `kaiwu serve` running, Repo added, and DSH pointed at Model.
func Start(t testing.TB) *Rig {
	t.Helper()
	r := New(t)
	r.Serve()
	r.SetUp()
	return r
}

var isolateProcess = sync.OnceFunc(func() {
	for _, variable := range isolation {
		name, value, _ := strings.Cut(variable, "=")
		_ = os.Setenv(name, value)
	}
})

// InProcess is Start with the control plane in the test's own process, under
// the race detector and on the given clock, if any. Bridges are real processes.
func InProcess(t testing.TB, now func() time.Time) *Rig {
	t.Helper()
	isolateProcess()
	r := New(t)
	if r.now = now; now == nil {
		r.now = time.Now
	}
	r.Serve()
	r.SetUp()
	return r
}

// SetUp adds Repo, and points DSH at Model.
func (r *Rig) SetUp() {
	r.T.Helper()
	r.Must("PATCH", "/v1/harnesses/dsh", app.HarnessChange{BaseURL: &r.ModelURL}, nil)
	r.Must("POST", "/v1/projects", app.NewProject{Path: r.Repo, Slug: Project}, nil)
}

// Options open the Rig's data folder in the test's own process.
func (r *Rig) Options() app.Options {
	return app.Options{Home: r.Home, Presets: bridge.Presets(), Executable: testkit.Binary(r.T), Now: r.now}
}

// Serve starts the server, and returns once it answers.
func (r *Rig) Serve() {
	r.T.Helper()
	if r.now != nil {
		hosted, err := host.Start(context.Background(), host.Config{App: r.Options(), Assets: fstest.MapFS{"index.html": {Data: []byte("workbench")}}})
		require.NoError(r.T, err)
		r.hosted, r.URL = hosted, hosted.URL
		return
	}
	server := r.Command("serve", "--addr", "127.0.0.1:0")
	server.Stderr = os.Stderr
	output, err := server.StdoutPipe()
	require.NoError(r.T, err)
	require.NoError(r.T, server.Start())
	r.server = server
	_, err = bufio.NewReader(output).ReadString('\n')
	require.NoError(r.T, err, "kaiwu serve did not start")
	var published struct {
		URL string `json:"url"`
	}
	require.NoError(r.T, json.Unmarshal([]byte(testkit.ReadFile(r.T, r.Home.APIFile())), &published))
	r.URL = published.URL
}

// PID is the process of `kaiwu serve`.
func (r *Rig) PID() int { return r.server.Process.Pid }

// Stop ends the server in an orderly way.
func (r *Rig) Stop() {
	if r.hosted != nil {
		require.NoError(r.T, r.hosted.Close())
		r.hosted = nil
	}
	r.signal(syscall.SIGTERM)
}

// Kill ends `kaiwu serve` with no warning.
func (r *Rig) Kill() { r.signal(syscall.SIGKILL) }

func (r *Rig) signal(signal syscall.Signal) {
	if r.server != nil {
		_ = r.server.Process.Signal(signal)
		_ = r.server.Wait()
		r.server = nil
	}
}

// tearDown leaves no server, background server or bridge behind.
func (r *Rig) tearDown() {
	r.Stop()
	lock := flock.New(r.Home.Path("app.lock"))
	defer lock.Close()
	for deadline := time.Now().Add(Patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if locked, err := lock.TryLock(); locked || err != nil {
			break
		}
		_ = r.Client.Post(context.Background(), "/v1/handover", nil, nil)
	}
	// A background server that is only now starting gives up without a database.
	_ = os.Remove(r.Home.Database())
	dispatches, _ := filepath.Glob(r.Home.Path("outbox", "*", "*"))
	for _, dir := range dispatches {
		_ = os.WriteFile(filepath.Join(dir, protocol.CancelFile), nil, 0o600)
	}
	for _, dir := range dispatches {
		if held, err := protocol.LockDispatch(dir, true); err == nil {
			held.Close()
		}
	}
}

// Command prepares the real binary, with no terminal and no token.
func (r *Rig) Command(args ...string) *exec.Cmd {
	command := exec.Command(testkit.Binary(r.T), args...)
	command.Env, command.Dir = append([]string(nil), r.Env...), r.Repo
	return command
}

// Output is how a command ended.
type Output struct {
	Stdout, Stderr string
	Code           int
}

// Run runs the real binary to its end.
func (r *Rig) Run(args ...string) Output { r.T.Helper(); return r.RunWith(nil, args...) }

// RunWith is Run with standard input.
func (r *Rig) RunWith(stdin io.Reader, args ...string) Output {
	r.T.Helper()
	var stdout, stderr bytes.Buffer
	command := r.Command(args...)
	command.Stdin, command.Stdout, command.Stderr = stdin, &stdout, &stderr
	err := command.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		require.NoError(r.T, err)
	}
	return Output{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}
