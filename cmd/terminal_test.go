package cmd_test

import (
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"kaiwu/app"
	"kaiwu/internal/rig"
)

// terminal is the real binary on a real pseudo-terminal, with a person at it.
type terminal struct {
	t       testing.TB
	command *exec.Cmd
	file    *os.File
	closed  chan struct{}

	mu     sync.Mutex
	screen strings.Builder
	// read is how much of the screen an expect has passed.
	read int
}

func atTerminal(r *rig.Rig, args ...string) *terminal {
	r.T.Helper()
	command := r.Command(args...)
	command.Env = append([]string{"NO_COLOR=1"}, command.Env...)
	file, err := pty.StartWithSize(command, &pty.Winsize{Rows: 50, Cols: 100})
	require.NoError(r.T, err)
	term := &terminal{t: r.T, command: command, file: file, closed: make(chan struct{})}
	go func() {
		defer close(term.closed)
		_, _ = io.Copy(term, file)
	}()
	r.T.Cleanup(func() {
		_ = command.Process.Kill()
		_ = file.Close()
	})
	return term
}

func (term *terminal) Write(chunk []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.screen.Write(chunk)
}

func (term *terminal) text() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return strings.ReplaceAll(term.screen.String(), "\r\n", "\n")
}

// expect waits for each text in turn.
func (term *terminal) expect(texts ...string) *terminal {
	term.t.Helper()
	for deadline, ended := time.After(rig.Patience), false; len(texts) > 0; {
		if at := strings.Index(term.text()[term.read:], texts[0]); at >= 0 {
			term.read, texts = term.read+at+len(texts[0]), texts[1:]
			continue
		}
		require.False(term.t, ended, "%q never came:\n%s", texts[0], term.text())
		select {
		case <-term.closed:
			ended = true
		case <-deadline:
			ended = true
		case <-time.After(10 * time.Millisecond):
		}
	}
	return term
}

func (term *terminal) press(keys string) *terminal {
	term.t.Helper()
	_, err := term.file.WriteString(keys)
	require.NoError(term.t, err)
	return term
}

func (term *terminal) answer(question, answer string) *terminal {
	term.t.Helper()
	return term.expect(question).press(answer + "\r")
}

// exits returns all that was shown.
func (term *terminal) exits(code int) string {
	term.t.Helper()
	select {
	case <-term.closed:
	case <-time.After(rig.Patience):
		require.Fail(term.t, "the command did not end", term.text())
	}
	_ = term.command.Wait()
	require.Equal(term.t, code, term.command.ProcessState.ExitCode(), term.text())
	return term.text()
}

// with is the same KAIWU, for commands that have more variables.
func with(r *rig.Rig, variables ...string) *rig.Rig {
	other := *r
	other.Env = slices.Concat(r.Env, variables)
	return &other
}

func withToken(r *rig.Rig, scope app.Scope) *rig.Rig { return with(r, "KAIWU_TOKEN="+r.Token(scope)) }

func exits(r *rig.Rig, code int, args ...string) rig.Output {
	r.T.Helper()
	out := r.Run(args...)
	require.Equal(r.T, code, out.Code, "kaiwu %v\n%s%s", args, out.Stdout, out.Stderr)
	return out
}

// asJSON requires that standard output is one JSON value and nothing else.
func asJSON[T any](r *rig.Rig, code int, args ...string) (value T) {
	r.T.Helper()
	require.NoError(r.T, json.Unmarshal([]byte(exits(r, code, append([]string{"--json"}, args...)...).Stdout), &value), "kaiwu %v", args)
	return value
}

type failure struct {
	Error struct {
		Code   string `json:"code"`
		Detail string `json:"detail"`
		Remedy string `json:"remedy"`
	} `json:"error"`
}

func refusedWith(r *rig.Rig, code string, args ...string) string {
	r.T.Helper()
	problem := asJSON[failure](r, 1, args...).Error
	require.Equal(r.T, code, problem.Code, "kaiwu %v: %s", args, problem.Detail)
	return problem.Detail + " " + problem.Remedy
}

// withOutside starts a KAIWU whose Quests go to an outside bridge, for tests that need no agent to run.
func withOutside(t *testing.T) (*rig.Rig, *rig.Outside) {
	t.Parallel()
	r := rig.Start(t)
	outside := r.AddOutside("outside")
	r.Must("PATCH", "/v1/projects/"+rig.Project, rig.Fields{"harness": outside.Name}, nil)
	return r, outside
}
