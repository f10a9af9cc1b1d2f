// Package claude is the adapter of Anthropic's Claude Code.
package claude

import (
	"context"
	_ "embed"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"kaiwu/bridge/harness"
	"kaiwu/bridge/protocol"
)

const name = "claude"

// Adapter drives `claude --print`.
func Adapter() harness.Adapter {
	return harness.Adapter{
		Driver: name,
		Presets: []protocol.Preset{{
			Target: protocol.Target{
				Harness: name, Driver: name, Wire: protocol.WireAnthropic,
				Model: "claude-sonnet-5-5", BaseURL: "https://api.anthropic.com",
			},
			Label: "Claude Code", KeyVariables: []string{"ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"},
		}},
		Launch: launch,
		Tools:  tools,
	}
}

func tools(protocol.Target) harness.Tools {
	return harness.Tools{
		Write: func(path, content string) harness.Call {
			return harness.Call{Name: "Write", Arguments: harness.Object{"file_path": path, "content": content}}
		},
		Escalate: func(command string) harness.Call {
			return harness.Call{Name: "Bash", Arguments: harness.Object{"command": command, "dangerouslyDisableSandbox": true}}
		},
	}
}

func launch(task harness.Task) (harness.Launch, error) {
	mode, offered := "dontAsk", "Bash,Read,Glob,Grep"
	if task.Write {
		mode, offered = "acceptEdits", offered+",Edit,Write"
	}
	// Its own sandbox does not start without socat.
	_, missing := exec.LookPath("socat")
	nests := task.Nest && missing == nil
	// --restricted and --strict-mcp-config leave a repository's settings, hooks
	// and MCP servers unread.
	args := slices.Concat(task.Command, []string{
		"--print", "--input-format=stream-json", "--output-format=stream-json", "--verbose", "--no-session-persistence",
		"--model=" + task.Target.Model,
		"--restricted", "--strict-mcp-config", "--disable-slash-commands", "--permission-prompt-tool=stdio",
		"--permission-mode=" + mode, "--tools=" + offered, "--allowedTools=Bash", "--add-dir=" + task.Workspace,
		"--settings=" + harness.JSON(harness.Object{"sandbox": ownSandbox(task, nests)}),
	})
	start := harness.Launch{
		Args: args, Env: environment(task), Sandboxed: nests,
		Follow: func(_ context.Context, process harness.Process) (harness.Outcome, error) {
			return follow(process, task)
		},
	}
	if nests {
		start.Args, start.Files = harness.WithPath(task.Config, args), map[string]string{"bwrap": bwrapFilter}
		if task.Write {
			start.Env["KAIWU_WRITABLE_WORKSPACE"] = task.Workspace
		}
	}
	return start, nil
}

//go:embed bwrap.sh
var bwrapFilter string

func ownSandbox(task harness.Task, enabled bool) harness.Object {
	files := harness.Object{"allowWrite": task.Writable}
	if task.Write {
		files["allowWrite"] = append([]string{task.Workspace}, task.Writable...)
	} else {
		files["denyWrite"] = []string{task.Workspace}
	}
	return harness.Object{
		"enabled": enabled, "failIfUnavailable": true, "autoAllowBashIfSandboxed": true, "allowUnsandboxedCommands": false,
		"filesystem": files,
		// Processes and sockets are KAIWU's to confine, and a project's tests need both.
		"enableWeakerNestedSandbox": true, "network": harness.Object{"allowAllUnixSockets": true},
	}
}

func environment(task harness.Task) map[string]string {
	keyVariable := "ANTHROPIC_API_KEY"
	if strings.HasPrefix(task.ModelKey, protocol.SubscriptionTokenPrefix) {
		keyVariable = "CLAUDE_CODE_OAUTH_TOKEN"
	}
	timeout := fmt.Sprint(task.Timeout.Milliseconds())
	env := map[string]string{
		keyVariable: task.ModelKey, "ANTHROPIC_BASE_URL": task.ModelURL, "CLAUDE_CONFIG_DIR": task.State,
		// Its side requests stay on the approved model, which another provider has too.
		"ANTHROPIC_DEFAULT_HAIKU_MODEL": task.Target.Model,
		"BASH_DEFAULT_TIMEOUT_MS":       timeout, "BASH_MAX_TIMEOUT_MS": timeout,
		"CLAUDE_CODE_MAX_RETRIES": "5", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
	}
	if !strings.HasPrefix(task.Target.Model, "claude") {
		// Other providers of the wire refuse what only Anthropic knows: beta fields,
		// and system messages in mid-conversation.
		env["CLAUDE_CODE_MODEL_CAPABILITIES"] = "-mid_conv_system"
		env["CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS"] = "1"
	}
	return env
}
