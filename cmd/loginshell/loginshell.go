// Package loginshell finds the user's tools for a KAIWU that a launcher or a
// service manager started with a bare environment. Version managers such as
// nvm appear only in an interactive login shell, and often proxies too.
package loginshell

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"kaiwu/bridge/protocol"
)

const patience = 10 * time.Second

// Start asks the shell in the background. The result waits for its answer,
// which is empty if the shell fails.
func Start() func() []string {
	answer := sync.OnceValue(func() []string {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		shell := cmp.Or(os.Getenv("SHELL"), "/bin/sh")
		variables, err := ask(ctx, shell, protocol.HostEnvironment())
		if err != nil {
			slog.Warn("the login shell gave no PATH; if tools are missing, set the path in Settings", "shell", shell, "error", err)
		}
		return variables
	})
	go answer()
	return answer
}

// ask returns the shell's variables that name tools, proxies and mirrors.
func ask(ctx context.Context, shell string, env []string) ([]string, error) {
	// Start-up files print what they like, before the command and after it.
	mark := rand.Text()
	child := exec.CommandContext(ctx, shell, "-i", "-l", "-c", "/bin/echo "+mark+"; /usr/bin/env -0; /bin/echo "+mark)
	// With no session of its own, an interactive shell would take the terminal.
	child.Dir, child.Env, child.SysProcAttr = "/", append(env, "TERM=dumb"), &syscall.SysProcAttr{Setsid: true}
	child.Cancel = func() error { return syscall.Kill(-child.Process.Pid, syscall.SIGKILL) }
	// They also start daemons, which keep the output open.
	child.WaitDelay = 200 * time.Millisecond
	output, err := child.Output()
	parts := bytes.Split(output, []byte(mark+"\n"))
	if len(parts) != 3 {
		return nil, cmp.Or(ctx.Err(), err, errors.New("it ended before it ran the command"))
	}
	// A bridge must agree with this process on where the user's folders are.
	return slices.DeleteFunc(protocol.HostVariables(strings.Split(string(parts[1]), "\x00")), func(variable string) bool {
		return strings.HasPrefix(variable, "XDG_") || strings.HasPrefix(variable, "HOME=")
	}), nil
}
