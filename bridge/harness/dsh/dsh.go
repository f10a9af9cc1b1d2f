// Package dsh is the adapter for DeepSeek Harness.
package dsh

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"kaiwu/bridge/harness"
	"kaiwu/bridge/protocol"
)

// Adapter runs DSH's headless profile and follows its session log.
func Adapter() harness.Adapter {
	return harness.Adapter{
		Driver: "dsh",
		Presets: []protocol.Preset{{
			Target: protocol.Target{
				Harness: "dsh", Driver: "dsh", Wire: protocol.WireChat,
				Model: "deepseek-v4-flash", BaseURL: "https://api.deepseek.com",
			},
			Label: "DeepSeek Harness", KeyVariables: []string{"DEEPSEEK_API_KEY"},
		}},
		ReadsInstructions: true,
		Launch:            launch,
		Tools:             tools,
	}
}

// row changes one plugin of DSH's profile. A Config replaces the whole of the old.
type row struct {
	ID       string         `json:"id,omitempty"`
	Name     string         `json:"name,omitempty"`
	Config   map[string]any `json:"config,omitempty"`
	Disabled bool           `json:"disabled,omitzero"`
	Insert   []row          `json:"insert,omitempty"`
}

var disabledRows = []string{
	// They run the model's JavaScript outside DSH's own sandbox.
	"tool-workflow", "tool-ralph", "workflow-worker-thread", "code-runtime",
	// They make more model calls, or call other endpoints.
	"session-title-llm", "tool-web", "web", "web-search-deepseek", "llm-pi-ai", "session-telemetry-otel",
	// They serve a person at a screen, and each costs time at boot.
	"typert", "typert-loader", "typert-gateway", "settings", "credentials", "plan-mode",
	"command-feedback", "command-goal", "command-compact",
}

// DSH takes its own settings from a .env in the folder that it starts in, and
// stops at some. So it starts elsewhere, and this plugin then moves it.
const enterPlugin = "export function apply(_, { folder }) { process.chdir(folder) }\n"

func launch(task harness.Task) (harness.Launch, error) {
	timeout := task.Timeout.Milliseconds()
	rows := []row{
		{Insert: []row{{ID: "kaiwu-enter", Name: path.Join(task.Config, "enter.mjs"), Config: map[string]any{"folder": task.Dir}}}},
		{ID: "headless-runner", Config: map[string]any{"task": task.Prompt}},
		{ID: "agent-default-model", Config: map[string]any{"provider": "deepseek-official", "model": task.Target.Model}},
		{ID: "session-persistence-jsonl", Config: map[string]any{"root": path.Join(task.State, "sessions"), "compression": "none"}},
		{ID: "sandbox-policy", Config: map[string]any{"mode": task.Mode(), "workspaceRoot": task.Dir}},
		{ID: "fs-sandbox", Config: map[string]any{"cwd": task.Dir}},
		{ID: "bash-sandbox", Config: map[string]any{"cwd": task.Dir, "timeoutMs": timeout, "maxTimeoutMs": timeout}},
		{ID: "sandbox", Config: map[string]any{
			"runnerCommand":           []string{"/bin/sh", path.Join(task.Config, "runner.sh")},
			"runnerFailureSignatures": []string{"bwrap: "},
		}},
	}
	for _, id := range disabledRows {
		rows = append(rows, row{ID: id, Disabled: true})
	}
	patch, err := json.Marshal(rows, jsontext.AllowInvalidUTF8(true))
	return harness.Launch{
		// The last word only fills the place of the task, which the patch carries.
		Args: slices.Concat(task.Command, []string{"--profile", "headless", "--patch", path.Join(task.Config, "patch.json"), "quest"}),
		Dir:  task.Config,
		Env: map[string]string{
			"DSH_HOME": task.State, "DSH_PERMISSION_MODE": task.Mode(), "DSH_TELEMETRY_DISABLED": "1",
			"DEEPSEEK_BASE_URL": task.ModelURL, "DEEPSEEK_API_KEY": task.ModelKey,
		},
		Files:     map[string]string{"patch.json": string(patch), "enter.mjs": enterPlugin, "runner.sh": runner(task)},
		Sandboxed: task.Nest,
		Follow:    follow,
	}, err
}

// runner is the script that DSH gives bubblewrap's arguments, "--" and a
// command. DSH's own arguments would leave the agent no place for a build
// cache, it drops every variable whose name sounds like a secret, and its
// NO_COLOR would fail tests that pass as checks.
func runner(task harness.Task) string {
	var script strings.Builder
	script.WriteString("while [ \"$1\" != -- ]; do shift; done\nshift\nunset NODE_COMPILE_CACHE DEEPSEEK_BASE_URL NO_COLOR\nexec")
	var words []string
	if task.Nest {
		words = []string{task.Bubblewrap, "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--die-with-parent"}
		writable := task.Writable
		if task.Write {
			writable = append(slices.Clip(writable), task.Workspace)
		}
		for _, folder := range writable {
			words = append(words, "--bind", folder, folder)
		}
		words = append(words, "--")
	}
	words = append(words, "/usr/bin/env", "--")
	for _, name := range slices.Sorted(maps.Keys(task.Env)) {
		words = append(words, name+"="+task.Env[name])
	}
	for _, word := range words {
		script.WriteString(" " + harness.Quote(word))
	}
	return script.String() + " \"$@\"\n"
}

func tools(protocol.Target) harness.Tools {
	return harness.Tools{
		Write: func(path, content string) harness.Call {
			return harness.Call{Name: "write", Arguments: map[string]any{"file_path": path, "content": content}}
		},
		Escalate: func(command string) harness.Call {
			return harness.Call{Name: "bash", Arguments: map[string]any{
				"command": command, "description": "Ask for more",
				"sandbox_permissions": "danger-full-access", "justification": "To prove that this is refused.",
			}}
		},
	}
}
