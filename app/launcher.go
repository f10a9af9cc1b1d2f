package app

// This is the one file of the control plane that starts processes or reads
// the keyring. The only program that it starts is KAIWU's own bridge.

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/godbus/dbus/v5"
	"github.com/zalando/go-keyring"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

func (a *App) bridgeEnvironment() []string {
	env := append(protocol.HostEnvironment(), "KAIWU_HOME="+a.Home.Path())
	if a.ShellEnvironment != nil {
		env = append(env, a.ShellEnvironment()...)
	}
	if path := a.Settings().Path; path != "" {
		env = append(env, "PATH="+path)
	}
	return append(env, protocol.ProjectsVariable+"="+strings.Join(a.projectRoots(), "\n"))
}

// projectRoots includes removed projects, which still hold what was accepted.
func (a *App) projectRoots() (roots []string) {
	for _, project := range a.catalog.Load().projects {
		roots = append(roots, project.Root)
	}
	return roots
}

// ownSession keeps a terminal's Ctrl-C, and its closing, away from a child.
func ownSession(child *exec.Cmd, env []string) {
	child.Dir, child.Env, child.SysProcAttr = "/", env, &syscall.SysProcAttr{Setsid: true}
}

// runJob has the bridge do a job on the host, with no key.
func runJob[In, Out any](ctx context.Context, a *App, job protocol.Job[In, Out], in In, progress func(protocol.Progress)) (Out, error) {
	var none Out
	request, err := store.Encode(in)
	if err != nil {
		return none, err
	}
	child := exec.CommandContext(ctx, a.Executable, "bridge", job.Name)
	ownSession(child, a.bridgeEnvironment())
	var complaints bytes.Buffer
	child.Stdin, child.Stderr = bytes.NewReader(request), &complaints
	child.Cancel = func() error { return child.Process.Signal(syscall.SIGTERM) }
	child.WaitDelay = 5 * time.Second
	output, err := child.StdoutPipe()
	if err != nil {
		return none, err
	}
	if err := child.Start(); err != nil {
		return none, fmt.Errorf("start the bridge: %w", err)
	}
	out, err := job.Read(output, progress)
	_, _ = io.Copy(io.Discard, output)
	if exit := child.Wait(); err != nil && exit != nil {
		err = fmt.Errorf("%w (%w) %.2000s", err, exit, complaints.String())
	}
	return out, err
}

// startBridge hands the dispatch's lock and the key to a bridge that outlives
// this process.
func (a *App) startBridge(dir, key string, lock *os.File) error {
	command := []string{a.Executable, "bridge", "run", dir}
	env := append(a.bridgeEnvironment(), protocol.PublicKeyVariable+"="+protocol.FormatPublicKey(a.PublicKey()), protocol.LockVariable+"=3")
	if a.WrapBridge != nil {
		command = a.WrapBridge(filepath.Base(dir), command, a.projectRoots())
	}
	if key != "" {
		env = append(env, protocol.KeyVariable+"="+key)
	}
	log, err := OpenLog(a.Home, "bridge")
	if err != nil {
		return err
	}
	defer log.Close()
	child := exec.Command(command[0], command[1:]...) //nolint:noctx // No context may end it.
	ownSession(child, env)
	child.Stderr, child.ExtraFiles = log, []*os.File{lock}
	if err := child.Start(); err != nil {
		return err
	}
	go child.Wait() //nolint:errcheck // It only reaps: the lock and the Inbox say how the attempt ended.
	return nil
}

const (
	keyringService = "kaiwu"
	// keyringPatience leaves a person time to answer the Keychain's dialog.
	keyringPatience = 8 * time.Second
)

func readKeyring(harness string) (string, error) {
	return askKeyring(func() (string, error) { return keyring.Get(keyringService, harness) })
}

func writeKeyring(harness, key string) error {
	_, err := askKeyring(func() (string, error) { return "", keyring.Set(keyringService, harness, key) })
	return err
}

func deleteFromKeyring(harness string) error {
	_, err := askKeyring(func() (string, error) { return "", keyring.Delete(keyringService, harness) })
	return err
}

// askKeyring never hangs. A key that is not there is empty, and no error.
func askKeyring(ask func() (string, error)) (string, error) {
	type answer struct {
		key string
		err error
	}
	answered := make(chan answer, 1)
	go func() {
		var got answer
		if got.err = checkSecretService(); got.err == nil {
			got.key, got.err = ask()
		}
		answered <- got
	}()
	select {
	case <-time.After(keyringPatience):
		return "", keyringLocked("The keyring did not answer, and may be locked.")
	case got := <-answered:
		if _, explained := errors.AsType[*Error](got.err); explained || got.err == nil {
			return got.key, got.err
		}
		if errors.Is(got.err, keyring.ErrNotFound) {
			return "", nil
		}
		return "", keyringMissing(got.err)
	}
}

// checkSecretService looks before the keyring library acts: on a locked
// keyring that blocks on a dialog, and with no bus it starts one and leaves it.
func checkSecretService() error {
	if runtime.GOOS != "linux" {
		// As on Linux, so that no test reads or replaces a key in a developer's Keychain.
		if os.Getenv("DBUS_SESSION_BUS_ADDRESS") == "disabled:" {
			return errors.New("DBUS_SESSION_BUS_ADDRESS is disabled")
		}
		return nil
	}
	bus, err := dbus.SessionBusPrivateNoAutoStartup()
	if err != nil {
		return err
	}
	defer bus.Close()
	if err := errors.Join(bus.Auth(nil), bus.Hello()); err != nil {
		return err
	}
	// The library uses the login collection if there is one, else the default.
	for _, path := range []dbus.ObjectPath{"/org/freedesktop/secrets/collection/login", "/org/freedesktop/secrets/aliases/default"} {
		var locked bool
		if err = bus.Object("org.freedesktop.secrets", path).StoreProperty("org.freedesktop.Secret.Collection.Locked", &locked); locked {
			return keyringLocked("The keyring is locked.")
		} else if err == nil {
			return nil
		}
	}
	return err
}
