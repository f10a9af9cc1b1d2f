package service

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os/exec"
	"slices"
	"sync"
	"time"

	"kaiwu/bridge/hostpath"
	"kaiwu/bridge/protocol"
)

// scoped is a command as systemd-run starts it. That replaces itself with the
// command, so the environment, which holds the key, never goes to systemd.
func scoped(systemdRun, name string, command ...string) []string {
	return slices.Concat([]string{
		systemdRun, "--user", "--scope", "--quiet", "--collect",
		"--unit", name, "--description", "KAIWU attempt",
		"--property", "MemoryMax=75%", "--property", "TasksMax=8192", "--",
	}, command)
}

// Scopes returns a wrapper that gives each attempt a transient scope of its
// own. Where systemd can make none, attempts stay in the service's group.
func Scopes() func(dispatchID string, command, projectRoots []string) []string {
	var once sync.Once
	var systemdRun string
	return func(dispatchID string, command, projectRoots []string) []string {
		once.Do(func() {
			var err error
			if systemdRun, err = workingSystemdRun(hostpath.New(projectRoots...)); err != nil {
				slog.Warn("systemd makes no scopes, so attempts run with no memory or task limit", "error", err)
			}
		})
		if systemdRun == "" || hostpath.New(projectRoots...).Exposed(systemdRun) {
			return command
		}
		return scoped(systemdRun, "kaiwu-attempt-"+dispatchID, command...)
	}
}

func workingSystemdRun(guard hostpath.Guard) (string, error) {
	program, err := guard.Find("systemd-run")
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	trial := scoped(program, "kaiwu-trial-"+rand.Text(), "/bin/sh", "-c", "exit")
	child := exec.CommandContext(ctx, trial[0], trial[1:]...)
	child.Env = protocol.HostEnvironment()
	if output, err := child.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return program, nil
}
