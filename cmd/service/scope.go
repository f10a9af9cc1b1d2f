package service

import (
	"context"
	"crypto/rand"
	"log/slog"
	"os/exec"
	"slices"
	"sync"
	"time"

	"kaiwu/bridge/protocol"
)

// scoped is a command as systemd-run starts it. That replaces itself with the
// command, so the environment, which holds the key, never goes to systemd.
func scoped(name string, command ...string) []string {
	return slices.Concat([]string{
		"systemd-run", "--user", "--scope", "--quiet", "--collect",
		"--unit", name, "--description", "KAIWU attempt",
		"--property", "MemoryMax=75%", "--property", "TasksMax=8192", "--",
	}, command)
}

// Scopes returns a wrapper that gives each attempt a transient scope of its
// own. Where systemd can make none, attempts stay in the service's group.
func Scopes() func(dispatchID string, command, env []string) ([]string, []string) {
	available := sync.OnceValue(func() bool {
		ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
		defer cancel()
		trial := scoped("kaiwu-trial-"+rand.Text(), "/bin/sh", "-c", "exit")
		child := exec.CommandContext(ctx, trial[0], trial[1:]...)
		child.Env = protocol.HostEnvironment()
		output, err := child.CombinedOutput()
		if err != nil {
			slog.Warn("systemd makes no scopes, so attempts run with no memory or task limit", "error", err, "output", string(output))
		}
		return err == nil
	})
	go available()
	return func(dispatchID string, command, env []string) ([]string, []string) {
		if !available() {
			return command, env
		}
		return scoped("kaiwu-attempt-"+dispatchID, command...), env
	}
}
