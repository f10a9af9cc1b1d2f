// Package sandbox runs a program that may be hostile. It sees only what it is
// shown, writes only its own folders, and reaches no process, socket or network
// of the host but the Ports that it is given. There is no way to run without it.
//
// The first process inside is this binary again: see Supervise.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Mount is a folder of the attempt's own.
type Mount struct {
	Host string
	// Path is where it appears inside: see Place.
	Path  string
	Write bool
	// Hidden are paths in it, free of links, whose content cannot be reached.
	Hidden []string
}

// Spec is one command and all that it may touch.
type Spec struct {
	Args []string
	Dir  string
	// Env reaches the command alone, never the programs that confine it.
	Env    []string
	View   *View
	Mounts []Mount
	Ports  []*Port
	// OwnPort is where the command may serve and call itself: see SparePort.
	OwnPort int
	// Online says that some host is approved, so certificates get checked.
	Online bool
	Stdin  *os.File
	// Output gets standard error, and standard output too unless Stdout is set.
	Output io.Writer
	Stdout *os.File
}

// UnavailableError means that the sandbox did not come up, so nothing ran.
type UnavailableError struct{ Cause string }

func (e *UnavailableError) Error() string { return "the sandbox cannot start: " + e.Cause }

// User is the name that a sandbox's programs know their user by.
const User = "agent"

// ExitKilled is the exit code of a command that was ended from outside.
const ExitKilled = 128 + int(syscall.SIGKILL)

// patience is how long a supervisor that was told to leave may take.
const patience = 5 * time.Second

// Process is a running sandbox.
type Process struct {
	ended chan struct{}
	code  int
}

// Ended is closed once no process of the sandbox is left.
func (p *Process) Ended() <-chan struct{} { return p.ended }

// Wait returns the command's exit code once no process of the sandbox is left.
func (p *Process) Wait() int {
	<-p.ended
	return p.code
}

// Start runs a command in a new sandbox, which ends as a whole when the command
// does, when ctx does, or when this process dies.
func Start(ctx context.Context, spec Spec) (*Process, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	control, inner, err := socketPair()
	if err != nil {
		return nil, err
	}
	complaint := &opening{next: spec.Output}
	exited, err := launch(ctx, spec, inner, complaint)
	if err != nil {
		control.Close()
		return nil, err
	}
	dismiss := context.AfterFunc(ctx, func() { _ = control.CloseWrite() })
	process := &Process{ended: make(chan struct{}), code: ExitKilled}
	listeners, err := instruct(control, spec)
	go func() {
		var code [1]byte
		if _, err := io.ReadFull(control, code[:]); err == nil {
			process.code = int(code[0])
		}
		dismiss()
		control.Close()
		<-exited
		for _, listener := range listeners {
			listener.Close()
		}
		close(process.ended)
	}()
	if err == nil {
		return process, nil
	}
	_ = control.CloseWrite()
	if process.Wait(); ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if said := strings.TrimSpace(string(complaint.text)); said != "" {
		return nil, &UnavailableError{said}
	}
	return nil, &UnavailableError{"it ended before it ran anything"}
}

// launch starts the confining program. The channel closes when that has ended.
func launch(ctx context.Context, spec Spec, control *os.File, output io.Writer) (<-chan struct{}, error) {
	defer control.Close()
	args, files, err := confinement(spec)
	for _, file := range files {
		defer file.Close()
	}
	if err != nil {
		return nil, &UnavailableError{err.Error()}
	}
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Env, command.Dir = []string{}, "/"
	command.ExtraFiles = append([]*os.File{control}, files...)
	command.Stdout, command.Stderr = output, output
	if spec.Stdout != nil {
		command.Stdout = spec.Stdout
	}
	if spec.Stdin != nil {
		command.Stdin = spec.Stdin
	}
	// A session of its own has no terminal to type into, and gets no Ctrl-C.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// The supervisor gets the first chance: it knows when all are gone.
	command.Cancel, command.WaitDelay = nil, patience

	started, exited := make(chan error), make(chan struct{})
	go func() {
		// The parent's death signal follows the thread that forked, so this one
		// lives as long as the child. It is never reused: it may have own mounts.
		runtime.LockOSThread()
		prepareThread()
		err := command.Start()
		if started <- err; err == nil {
			_ = command.Wait()
			afterExit(spec, command.Process.Pid)
			close(exited)
		}
	}()
	if err := <-started; err != nil && ctx.Err() == nil {
		return nil, &UnavailableError{err.Error()}
	} else if err != nil {
		return nil, err
	}
	return exited, nil
}

// instruct tells the supervisor what to run, and takes the listeners that it
// opened on the sandbox's own loopback.
func instruct(control *net.UnixConn, spec Spec) ([]net.Listener, error) {
	order := order{Args: spec.Args, Dir: spec.Dir, Env: spec.Env, Bridge: os.Getpid()}
	if ownLoopback {
		for _, port := range spec.Ports {
			order.Ports = append(order.Ports, port.number)
		}
	}
	if err := json.MarshalWrite(control, order, jsontext.AllowInvalidUTF8(true)); err != nil {
		return nil, err
	}
	var listeners []net.Listener
	for i := range order.Ports {
		listener, err := receiveListener(control)
		if err != nil {
			return listeners, err
		}
		listeners = append(listeners, listener)
		go spec.Ports[i].collect(listener)
	}
	_, err := io.ReadFull(control, make([]byte, 1))
	return listeners, err
}

func receiveListener(control *net.UnixConn) (net.Listener, error) {
	rights := make([]byte, syscall.CmsgSpace(4))
	_, size, _, _, err := control.ReadMsgUnix(make([]byte, 1), rights)
	if err != nil {
		return nil, err
	}
	messages, err := syscall.ParseSocketControlMessage(rights[:size])
	if err != nil || len(messages) != 1 {
		return nil, errors.Join(err, io.ErrUnexpectedEOF)
	}
	descriptors, err := syscall.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(descriptors[0]), "listener")
	defer file.Close()
	return net.FileListener(file)
}

func socketPair() (*net.UnixConn, *os.File, error) {
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, fmt.Errorf("make a socket pair: %w", err)
	}
	far := os.NewFile(uintptr(pair[1]), "socket")
	near, err := unixConn(os.NewFile(uintptr(pair[0]), "socket"))
	if err != nil {
		return nil, nil, errors.Join(err, far.Close())
	}
	return near, far, nil
}

// unixConn takes over a socket's file. No child inherits the result.
func unixConn(file *os.File) (*net.UnixConn, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	if unix, ok := conn.(*net.UnixConn); ok {
		return unix, nil
	}
	return nil, errors.Join(errors.New("not a Unix socket"), conn.Close())
}

// opening keeps the start of the output, where a failed sandbox says why.
type opening struct {
	next io.Writer
	text []byte
}

func (o *opening) Write(chunk []byte) (int, error) {
	o.text = append(o.text, chunk[:min(len(chunk), 2048-len(o.text))]...)
	if o.next != nil {
		// The pipe is drained whatever becomes of the output, or the command stalls.
		_, _ = o.next.Write(chunk)
	}
	return len(chunk), nil
}
