// Package harness is what an adapter sees of the bridge. An adapter only
// translates: it turns a Task into files and a command line, and the running
// program's output into entries and an Outcome. It starts no process, opens no
// connection and learns neither the real key nor a path that only the host
// knows, so it cannot go around sandbox, gateway, workspace, checks or budgets.
//
// A new adapter is one package under this one, and one line in bridge/adapters.go.
package harness

import (
	"context"
	"io"
	"strings"
	"time"

	"kaiwu/bridge/protocol"
)

// Adapter speaks to the harnesses of one driver.
type Adapter struct {
	// Driver is the Target.Driver that it serves.
	Driver string
	// Presets are its harnesses that KAIWU can install. Each has a runtime of
	// the same name in package runtimes.
	Presets []protocol.Preset
	// ReadsInstructions says that the harness, as launched, loads a repository's
	// AGENTS.md and CLAUDE.md by itself, so the prompt need not hold them.
	ReadsInstructions bool
	// Launch says how to start the harness. It must have no side effect.
	Launch func(Task) (Launch, error)
	// Tools says which calls verify scripts for the target.
	Tools func(protocol.Target) Tools
}

// Task is one run of a harness. Its paths are those inside the sandbox.
type Task struct {
	Target protocol.Target
	// Command starts the harness: the pinned program, or Target.Command.
	Command []string
	// Prompt starts with fixed text. It holds the repository's AGENTS.md and
	// CLAUDE.md, so the harness need not load them.
	Prompt string
	// Write is true for workspace-write and false for read-only.
	Write bool
	// Nest says that the harness's own sandbox can start inside KAIWU's. It is
	// false on macOS, and on a Linux that forbids it.
	Nest bool
	// Bubblewrap is the program to nest with, when Nest is true.
	Bubblewrap string
	// Env holds the project's own variables. The harness has them already; they
	// are here for one that keeps some from the agent's commands.
	Env map[string]string
	// Timeout is the attempt's, and so the longest that one command can need.
	Timeout time.Duration

	// Workspace is the top of the private clone; Dir is the project's folder in it.
	Workspace, Dir string
	// Writable lists the other folders that the agent's commands must be able
	// to write in both modes: the private home, temp folder and build cache.
	Writable []string
	// Config is the read-only folder that holds Launch.Files.
	Config string
	// State is a writable folder for the harness's own use, outside Writable.
	// It starts with Launch.StateFiles.
	State string

	// ModelURL stands for Target.BaseURL: the gateway appends the rest of a
	// request's path to that. ModelKey is good for this run alone.
	ModelURL, ModelKey string
}

// Launch is how to start a harness and how to follow it.
type Launch struct {
	// Args is the whole command line, which usually starts with Task.Command.
	Args []string
	// Env adds to the sandbox's environment, which already has PATH, HOME, the
	// proxy variables and the project's own. It wins over those.
	Env map[string]string
	// PortFlag is for a harness that calls a server of its own on loopback: this
	// option ends Args, with the one port that every sandbox allows for that.
	PortFlag string
	// Dir is where the program starts, if not in Task.Dir.
	Dir string
	// Files go to Task.Config and StateFiles to Task.State, by relative path.
	// A path that ends in "/" is an empty folder. Files are executable.
	Files, StateFiles map[string]string
	// Sandboxed says that the harness's own sandbox is on, as a second layer.
	// When it is not, the attempt says so.
	Sandboxed bool
	// Placeholders are the paths, relative to Task.Dir, where the harness may
	// leave an empty file or folder. New and empty ones stay out of the result.
	Placeholders []string
	// Hidden names the files and folders that the harness would load as code,
	// whatever it is told. In Task.Dir and each folder of the workspace above
	// it, they are empty and read-only for the harness and its commands.
	Hidden []string
	// Follow reads the running harness until its turn is over, and holds the
	// conversation if there is one. When it returns, the whole process tree is
	// ended. ctx ends on cancel, timeout or budget; the process is then killed.
	// An error is a failure of the harness, unless it is a *protocol.Failure,
	// whose Reason then counts. What the gateway saw of the model outranks both.
	Follow func(ctx context.Context, process Process) (Outcome, error)
}

// Process is a harness that runs inside the sandbox.
type Process struct {
	Stdin io.WriteCloser
	// Stdout ends when the process does. Read it with Lines, or the harness
	// stalls. The bridge keeps the end of standard error for a failure's message.
	Stdout io.Reader
	// Wait blocks until the process has ended, and returns its exit code.
	Wait func() int
	// Tail reads the first file in Task.State that matches a pattern of
	// path.Match, as it grows. It ends once the process has and all is read.
	Tail func(pattern string) io.ReadCloser
	// Emit adds to the transcript, which sets the time, masks and cuts. It is
	// safe from any goroutine. Give it whole messages, never a stream's pieces.
	Emit func(protocol.Entry)
}

// Outcome is what the harness said of its turn. It counts beside an error too.
type Outcome struct {
	// Completed is true only if the harness said that its turn ended well. An
	// exit code of 0 is no such word.
	Completed bool
	Answer    string
	SessionID string
	// Version and Mode are set if the harness reported them. Verify asks
	// Task.Command for --version otherwise, and holds Mode against Task.Mode.
	Version, Mode string
	Notes         []protocol.Note
}

// The two modes. There is no third.
const (
	ReadOnly       = "read-only"
	WorkspaceWrite = "workspace-write"
)

// Mode names the task's mode.
func (t Task) Mode() string {
	if t.Write {
		return WorkspaceWrite
	}
	return ReadOnly
}

// Quote makes any text one word of a shell's command line.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// Call is a tool call that the scripted model makes.
type Call struct {
	Name      string
	Arguments map[string]any
}

// Tools spells the calls by which verify probes a harness.
type Tools struct {
	// Shell runs a command line. If it is nil, the scripted model picks the
	// shell from the tools that the harness offers.
	Shell func(command string) Call
	// Write creates a file with the harness's own file tool, if it has one.
	Write func(path, content string) Call
	// Escalate asks to run a command with more rights, if the harness can ask.
	Escalate func(command string) Call
}
