package service

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"kaiwu/bridge/protocol"

	manager "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"
)

const journalCommand = "journalctl --user --unit kaiwu.service --unit kaiwu.socket"

type systemd struct{ folder string }

// connect takes the same way as systemctl --user, which needs no session bus
// and never starts one.
func connect(ctx context.Context) (*manager.Conn, error) {
	runtimeDir := os.Getenv("XDG_RUNTIME_DIR")
	if runtimeDir == "" {
		return nil, noManager(errors.New("XDG_RUNTIME_DIR is not set"))
	}
	address := "unix:path=" + dbus.EscapeBusAddressValue(filepath.Join(runtimeDir, "systemd", "private"))
	connection, err := manager.NewConnection(func() (*dbus.Conn, error) {
		peer, err := dbus.Dial(address, dbus.WithContext(ctx))
		if err != nil {
			return nil, err
		}
		if err := peer.Auth([]dbus.Auth{dbus.AuthExternal(strconv.Itoa(os.Getuid()))}); err != nil {
			return nil, errors.Join(err, peer.Close())
		}
		return peer, nil
	})
	if err != nil {
		return nil, noManager(err)
	}
	return connection, nil
}

func noManager(cause error) error {
	return fmt.Errorf("systemd's user manager does not answer (%w). Log in as this user, not by su or sudo; where there is no systemd, run `kaiwu serve`", cause)
}

type job func(ctx context.Context, unit, mode string, done chan<- string) (int, error)

func await(ctx context.Context, start job, unit string) error {
	done := make(chan string, 1)
	if _, err := start(ctx, unit, "replace", done); err != nil {
		return fmt.Errorf("%s: %w", unit, err)
	}
	select {
	case result := <-done:
		if result != "done" {
			return fmt.Errorf("%s: %s", unit, result)
		}
		return nil
	case <-ctx.Done():
		return fmt.Errorf("%s: %w", unit, ctx.Err())
	}
}

func (s systemd) files() []string {
	return []string{filepath.Join(s.folder, socketUnit), filepath.Join(s.folder, serviceUnit)}
}

func (s systemd) Install(ctx context.Context, c Config) error {
	connection, err := connect(ctx)
	if err != nil {
		return err
	}
	defer connection.Close()
	for name, content := range units(c) {
		if err := writeFile(filepath.Join(s.folder, name), []byte(content)); err != nil {
			return err
		}
	}
	if _, _, err := connection.EnableUnitFilesContext(ctx, []string{socketUnit, serviceUnit}, false, true); err != nil {
		return err
	}
	if err := connection.ReloadContext(ctx); err != nil {
		return err
	}
	return await(ctx, connection.StartUnitContext, socketUnit)
}

// The socket goes first, or a client would start the service again.
func stop(ctx context.Context, connection *manager.Conn) error {
	for _, unit := range []string{socketUnit, serviceUnit} {
		err := await(ctx, connection.StopUnitContext, unit)
		if refusal, ok := errors.AsType[dbus.Error](err); ok && refusal.Name == "org.freedesktop.systemd1.NoSuchUnit" {
			continue
		}
		if err != nil {
			return err
		}
		_ = connection.ResetFailedUnitContext(ctx, unit) // It refuses a unit that it has unloaded.
	}
	return nil
}

// Uninstall works with no manager too, as when the user is not logged in.
func (s systemd) Uninstall(ctx context.Context) error {
	connection, unreachable := connect(ctx)
	if unreachable == nil {
		defer connection.Close()
		if err := stop(ctx, connection); err != nil {
			return err
		}
	}
	links := []string{filepath.Join(s.folder, "sockets.target.wants", socketUnit), filepath.Join(s.folder, "default.target.wants", serviceUnit)}
	for _, file := range append(links, s.files()...) {
		if err := os.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if unreachable == nil {
		return connection.ReloadContext(ctx)
	}
	return nil
}

func (s systemd) Status(ctx context.Context) (Status, error) {
	if !protocol.Exists(filepath.Join(s.folder, serviceUnit)) {
		return notInstalled, nil
	}
	connection, err := connect(ctx)
	if err != nil {
		return Status{}, err
	}
	defer connection.Close()
	service, serviceErr := connection.GetAllPropertiesContext(ctx, serviceUnit)
	socket, socketErr := connection.GetUnitPropertiesContext(ctx, socketUnit)
	pid, _ := service["MainPID"].(uint32)
	status := Status{Installed: true, State: "stopped", PID: int(pid), Files: s.files(), Logs: journalCommand}
	switch {
	case service["ActiveState"] == "active":
		status.State = "running"
	case service["ActiveState"] == "activating":
		status.State = "starting"
	case service["ActiveState"] == "failed", socket["ActiveState"] == "failed":
		status.State = "failed"
	case socket["ActiveState"] == "active":
		status.State = "listening"
	}
	return status, errors.Join(serviceErr, socketErr)
}
