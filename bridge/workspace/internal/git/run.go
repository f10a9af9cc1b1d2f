// Package git runs the git program in two settings, neither of which can start
// a program that a repository names: a user's Repository, with its hooks and
// filters off, and a Store, whose configuration is KAIWU's alone. The one
// exception is the user's signing program: see Repository.Signer.
package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"kaiwu/bridge/hostpath"
)

// Runner is a folder, an environment and settings to run git with.
type Runner struct {
	Dir string
	// Held stays open in each child, so that a lock on it outlives a killed
	// parent until the child has ended too.
	Held *os.File
	// program is git, or empty if there is none.
	program  string
	env      []string
	settings []string
	// signs is set by Repository.Signer.
	signs bool
}

// Error is a git command that failed.
type Error struct {
	Command string
	Output  string
	// Code is -1 when a signal ended it.
	Code int
}

func (e *Error) Error() string { return fmt.Sprintf("git %s failed: %s", e.Command, e.Output) }

// Exited says whether err is git ending with code.
func Exited(err error, code int) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Code == code
}

// Killed says whether err is git being ended by a signal.
func Killed(err error) bool { return Exited(err, -1) }

// Said says whether err is git failing with these words.
func Said(err error, words string) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && strings.Contains(failure.Output, words)
}

// OldestVersion is the first git that can merge with no work tree.
const OldestVersion = "2.38"

// CheckVersion says why the installed git will not do.
func CheckVersion(ctx context.Context) error {
	out, err := Isolated("/").Run(ctx, "version")
	if err != nil {
		return err
	}
	var major, minor int
	if _, err := fmt.Sscanf(out, "git version %d.%d", &major, &minor); err != nil || major < 2 || major == 2 && minor < 38 {
		return fmt.Errorf("%s is too old", out)
	}
	return nil
}

func newRunner(dir string, env ...string) Runner {
	guard := hostpath.New()
	program, _ := guard.Find("git")
	return Runner{Dir: dir, program: program, env: env}.
		With(guard.Variable(), "LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "GIT_NO_REPLACE_OBJECTS=1",
			"GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none").
		Set("core.hooksPath", os.DevNull, "core.fsmonitor", "false", "core.safecrlf", "false",
			"core.splitIndex", "false", "gc.auto", "0", "maintenance.auto", "false")
}

// With adds environment variables.
func (r Runner) With(variables ...string) Runner {
	r.env = slices.Concat(r.env, variables)
	return r
}

// Set adds pairs of a configuration key and its value, which override all files.
func (r Runner) Set(pairs ...string) Runner {
	r.settings = slices.Concat(r.settings, pairs)
	return r
}

// In makes dir the work tree, and the file index its index.
func (r Runner) In(dir, index string) Runner {
	r.Dir = dir
	return r.With("GIT_WORK_TREE="+dir, "GIT_INDEX_FILE="+index).Set("core.sparseCheckout", "false", "index.sparse", "false")
}

// Stream runs git from in to out.
func (r Runner) Stream(ctx context.Context, in io.Reader, out io.Writer, args ...string) error {
	if r.program == "" {
		return errors.New("git is not installed")
	}
	command := exec.CommandContext(ctx, r.program, args...)
	var complaint strings.Builder
	command.Dir, command.Stdin, command.Stdout, command.Stderr = r.Dir, in, out, &complaint
	command.Env = append(slices.Clone(r.env), "GIT_CONFIG_COUNT="+strconv.Itoa(len(r.settings)/2))
	for i := range len(r.settings) / 2 {
		command.Env = append(command.Env,
			fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, r.settings[2*i]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, r.settings[2*i+1]))
	}
	if r.Held != nil {
		command.ExtraFiles = []*os.File{r.Held}
	}
	if r.signs {
		// A signing program that waits must end with git, and may leave a daemon.
		command.SysProcAttr, command.WaitDelay = &syscall.SysProcAttr{Setsid: true}, time.Second
		command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	}
	err := command.Run()
	switch exit, exited := errors.AsType[*exec.ExitError](err); {
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case exited:
		return &Error{args[0], fmt.Sprintf("%.2000s (%v)", strings.TrimSpace(complaint.String()), exit), exit.ExitCode()}
	}
	return err
}

// Feed runs git on input, and returns its output without the last newline.
func (r Runner) Feed(ctx context.Context, input string, args ...string) (string, error) {
	var in io.Reader
	if input != "" {
		in = strings.NewReader(input)
	}
	var out strings.Builder
	err := r.Stream(ctx, in, &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// Run is Feed with no input.
func (r Runner) Run(ctx context.Context, args ...string) (string, error) {
	return r.Feed(ctx, "", args...)
}

// Do is Run for a command whose output does not matter.
func (r Runner) Do(ctx context.Context, args ...string) error {
	return r.Stream(ctx, nil, nil, args...)
}

// List runs a command whose input and output are fields that end in NUL.
func (r Runner) List(ctx context.Context, input []string, args ...string) ([]string, error) {
	var text string
	if len(input) > 0 {
		text = strings.Join(input, "\x00") + "\x00"
	}
	out, err := r.Feed(ctx, text, args...)
	fields := strings.Split(out, "\x00")
	return fields[:len(fields)-1], err
}

// ForEach hands paths to a command that reads them with -z --stdin.
func (r Runner) ForEach(ctx context.Context, paths []string, args ...string) error {
	if len(paths) == 0 {
		return nil
	}
	_, err := r.List(ctx, paths, append(args, "-z", "--stdin")...)
	return err
}
