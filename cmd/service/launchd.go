package service

import (
	"context"
	"errors"
	"fmt"
	"html"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"kaiwu/bridge/protocol"
)

const agentLabel = "local.kaiwu.service"

// AbandonProcessGroup keeps attempts alive when the agent stops. Without
// ProcessType, launchd would throttle their CPU and disk.
const agentTemplate = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>Label</key><string>%s</string>
	<key>AssociatedBundleIdentifiers</key><string>local.kaiwu.workbench</string>
	<key>ProgramArguments</key><array>%s</array>
	<key>EnvironmentVariables</key><dict><key>KAIWU_HOME</key>%s</dict>
	<key>StandardErrorPath</key>%s
	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key><true/>
	<key>AbandonProcessGroup</key><true/>
	<key>ProcessType</key><string>Interactive</string>
</dict>
</plist>
`

type launchd struct{ library string }

func (l launchd) file() string   { return filepath.Join(l.library, "LaunchAgents", agentLabel+".plist") }
func (l launchd) log() string    { return filepath.Join(l.library, "Logs", "KAIWU.log") }
func (launchd) domain() string   { return "gui/" + strconv.Itoa(os.Getuid()) }
func (l launchd) target() string { return l.domain() + "/" + agentLabel }

func (l launchd) agent(c Config) string {
	text := func(value string) string { return "<string>" + html.EscapeString(value) + "</string>" }
	var arguments strings.Builder
	for _, argument := range c.arguments() {
		arguments.WriteString(text(argument))
	}
	return fmt.Sprintf(agentTemplate, agentLabel, arguments.String(), text(string(c.Home)), text(l.log()))
}

func launchctl(ctx context.Context, args ...string) (string, error) {
	command := exec.CommandContext(ctx, "/bin/launchctl", args...)
	command.Env = protocol.HostEnvironment()
	output, err := command.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("launchctl %s: %w: %s", args[0], err, strings.TrimSpace(string(output)))
	}
	return string(output), nil
}

func (l launchd) Install(ctx context.Context, c Config) error {
	if err := writeFile(l.file(), []byte(l.agent(c))); err != nil {
		return err
	}
	if _, err := launchctl(ctx, "bootstrap", l.domain(), l.file()); err != nil {
		return fmt.Errorf("%w. An agent needs a user who is logged in at the screen; else run `kaiwu serve`", err)
	}
	return nil
}

func (l launchd) Uninstall(ctx context.Context) error {
	// bootout fails if the agent is not loaded, and may return before it is gone.
	_, _ = launchctl(ctx, "bootout", l.target())
	for {
		if _, err := launchctl(ctx, "print", l.target()); err != nil {
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	if err := ctx.Err(); err != nil {
		return fmt.Errorf("stop %s: %w", l.target(), err)
	}
	if err := os.Remove(l.file()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (l launchd) Status(ctx context.Context) (Status, error) {
	if !protocol.Exists(l.file()) {
		return notInstalled, nil
	}
	status := Status{Installed: true, State: "stopped", Files: []string{l.file()}, Logs: l.log()}
	description, _ := launchctl(ctx, "print", l.target()) // It fails if the agent is not loaded.
	if match := regexp.MustCompile(`(?m)^\s*pid = (\d+)$`).FindStringSubmatch(description); match != nil {
		status.State = "running"
		status.PID, _ = strconv.Atoi(match[1])
	}
	return status, nil
}
