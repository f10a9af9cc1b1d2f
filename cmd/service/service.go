// Package service runs KAIWU in the background for one user: under systemd on
// Linux, and under launchd on macOS.
package service

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"unicode"

	"github.com/google/renameio/v2"

	"kaiwu/bridge/protocol"
)

// Config is what an installed service runs.
type Config struct {
	Program string
	Home    protocol.Home
	Addr    string
}

// Status is the service as its manager sees it.
type Status struct {
	Installed bool `json:"installed"`
	// State is running, listening (it starts at the first request), starting,
	// stopped, failed or not_installed.
	State string   `json:"state"`
	PID   int      `json:"pid,omitempty"`
	Files []string `json:"files,omitempty"`
	Logs  string   `json:"logs,omitempty"`
}

var notInstalled = Status{State: "not_installed"}

// Manager is the system's service manager. None of its methods ends an attempt.
type Manager interface {
	// Install does not wait for the service to run.
	Install(context.Context, Config) error
	Uninstall(context.Context) error
	Status(context.Context) (Status, error)
}

// ForThisSystem returns the user's service manager.
func ForThisSystem() (Manager, error) {
	if runtime.GOOS == "darwin" {
		user, err := os.UserHomeDir()
		return launchd{library: filepath.Join(user, "Library")}, err
	}
	config, err := os.UserConfigDir()
	return systemd{folder: filepath.Join(config, "systemd", "user")}, err
}

func (c Config) arguments() []string {
	return []string{c.Program, "serve", "--service", "--addr", c.Addr}
}

// maxSocketPath is what this system's socket address holds.
const maxSocketPath = len(syscall.RawSockaddrUnix{}.Path) - 1

// Check refuses paths that systemd cannot take, however they are quoted.
func (c Config) Check() error {
	if len(c.Home.Socket()) > maxSocketPath {
		return fmt.Errorf("the path %s is too long for a service's socket: set KAIWU_HOME to a shorter one", c.Home.Socket())
	}
	for _, path := range []string{c.Program, string(c.Home)} {
		if strings.ContainsAny(path, `"'\$`) || strings.ContainsFunc(path, unicode.IsControl) {
			return fmt.Errorf(`a service cannot use %q: move it to a path with no quote, backslash, $ or control character`, path)
		}
	}
	return nil
}

func writeFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(path, content, 0o644)
}
