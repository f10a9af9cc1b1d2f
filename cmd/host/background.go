package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"kaiwu/app"
	"kaiwu/bridge/protocol"
)

const (
	idleCheck = 250 * time.Millisecond
	idleLimit = time.Second
	// browserIdleLimit is long, because a page cannot start KAIWU again.
	browserIdleLimit = time.Hour
)

// leave frees the data folder, and starts a background host if work is pending.
func leave(a *app.App) error {
	pending, err := a.Pending()
	if err := errors.Join(err, a.Close()); err != nil || !pending {
		return err
	}
	_, err = startBackground(a.Options)
	return err
}

// startBackground starts `kaiwu serve --background`, detached from this
// terminal. The channel is closed if it exits.
func startBackground(options app.Options) (<-chan struct{}, error) {
	log, err := app.OpenLog(options.Home, "serve")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	child := exec.Command(options.Executable, "serve", "--background")
	child.Dir, child.Stderr, child.SysProcAttr = "/", log, &syscall.SysProcAttr{Setsid: true}
	child.Env = append(protocol.HostEnvironment(), "KAIWU_HOME="+options.Home.Path())
	// It needs the way to the keyring, and the keys of a host that has none.
	passed := []string{"DBUS_SESSION_BUS_ADDRESS"}
	for _, preset := range options.Presets {
		passed = append(passed, preset.KeyVariables...)
	}
	for _, name := range passed {
		if value, set := os.LookupEnv(name); set {
			child.Env = append(child.Env, name+"="+value)
		}
	}
	if options.ShellEnvironment != nil {
		child.Env = append(child.Env, options.ShellEnvironment()...)
	}
	if err := child.Start(); err != nil {
		return nil, fmt.Errorf("start KAIWU in the background: %w", err)
	}
	exited := make(chan struct{})
	go func() {
		_ = child.Wait()
		close(exited)
	}()
	return exited, nil
}

// ServeWhileNeeded serves until nothing is pending and no client is there, or
// until ctx ends or another host asks for the data folder. It closes the host.
func (h *Host) ServeWhileNeeded(ctx context.Context) error {
	ticker := time.NewTicker(idleCheck)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return h.Close()
		case <-h.yielded:
			return h.Close()
		case <-ticker.C:
		}
		if _, err := os.Stat(h.App.Home.Database()); err != nil {
			return errors.Join(err, h.Close())
		}
		limit := idleLimit
		idle, browser := h.API.Idle()
		if browser {
			limit = browserIdleLimit
		}
		if idle < limit {
			continue
		}
		if pending, err := h.App.Pending(); err != nil {
			return errors.Join(err, h.Close())
		} else if !pending {
			return h.Leave()
		}
	}
}
