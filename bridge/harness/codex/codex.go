// Package codex is the adapter of OpenAI's Codex CLI.
package codex

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"kaiwu/bridge/harness"
	"kaiwu/bridge/protocol"
)

const name = "codex"

// Adapter drives `codex exec`.
func Adapter() harness.Adapter {
	return harness.Adapter{
		Driver: name,
		Presets: []protocol.Preset{{
			Target: protocol.Target{
				Harness: name, Driver: name, Wire: protocol.WireResponses,
				Model: "gpt-6.1-sol", BaseURL: "https://api.openai.com/v1",
			},
			Label: "Codex", KeyVariables: []string{"CODEX_API_KEY", "OPENAI_API_KEY", "CODEX_ACCESS_TOKEN"},
		}},
		Launch: launch,
		Tools:  func(protocol.Target) harness.Tools { return harness.Tools{} },
	}
}

const keyVariable = "KAIWU_MODEL_KEY"

func launch(task harness.Task) (harness.Launch, error) {
	// A JSON string is a TOML string too.
	settings := append(permissions(task),
		`model_provider="kaiwu"`,
		fmt.Sprintf(`model_providers.kaiwu={name="kaiwu",base_url=%s,env_key=%q,wire_api="responses",request_max_retries=2,stream_max_retries=2}`,
			harness.JSON(task.ModelURL), keyVariable),
		`approval_policy="never"`, `web_search="disabled"`, `check_for_update_on_startup=false`, `analytics.enabled=false`,
		// A login shell would reset PATH, and lose the project's toolchains.
		`allow_login_shell=false`,
		fmt.Sprintf(`shell_environment_policy={inherit="all",ignore_default_excludes=true,exclude=[%q]}`, keyVariable),
		// An untrusted project's own configuration, hooks and MCP servers are not loaded.
		fmt.Sprintf(`projects={%s={trust_level="untrusted"}}`, harness.JSON(task.Workspace)),
	)
	for _, feature := range strings.Fields("shell_snapshot hooks plugins apps unbounded_connection_retries image_generation skill_mcp_dependency_install") {
		settings = append(settings, "features."+feature+"=false")
	}
	args := slices.Concat(task.Command, []string{
		"exec", "--json", "--ephemeral", "--skip-git-repo-check", "--strict-config", "--ignore-user-config", "--ignore-rules",
		"--cd", task.Dir, "--model=" + task.Target.Model,
	})
	for _, setting := range settings {
		args = append(args, "--config", setting)
	}
	// Codex copes with a /proc that it cannot mount again, as under root, only
	// when it uses the bubblewrap that it ships.
	resources := path.Join(task.Command[0], "../../codex-resources")
	env := map[string]string{"CODEX_HOME": task.State, keyVariable: task.ModelKey}
	// Whatever its settings, Codex gives each command NO_COLOR, which fails tests that pass as checks.
	if task.Env["NO_COLOR"]+task.Env["BASH_ENV"] == "" {
		// It takes the account's shell, which on macOS is zsh.
		env["BASH_ENV"], env["ZDOTDIR"] = path.Join(task.Config, ".zshenv"), task.Config
	}
	return harness.Launch{
		Args:         harness.WithPath(resources, append(args, "-")),
		Env:          env,
		Files:        map[string]string{".zshenv": "unset NO_COLOR BASH_ENV ZDOTDIR\n"},
		Sandboxed:    task.Nest,
		Placeholders: []string{".codex", ".agents", ".aws"},
		Follow: func(_ context.Context, process harness.Process) (harness.Outcome, error) {
			return follow(process, task.Prompt)
		},
	}, nil
}

// permissions sets Codex's own sandbox. Its built-in read-only mode would leave
// a test no temp folder, and its network rule would cut off KAIWU's proxy.
func permissions(task harness.Task) []string {
	if !task.Nest {
		return []string{`sandbox_mode="danger-full-access"`}
	}
	writable := task.Writable
	if task.Write {
		writable = slices.Concat(writable, []string{task.Workspace, path.Join(task.Workspace, ".git")})
	}
	rules := []string{`":root"="read"`}
	for _, folder := range writable {
		rules = append(rules, harness.JSON(folder)+`="write"`)
	}
	return []string{
		`default_permissions="kaiwu"`,
		`permissions.kaiwu={filesystem={` + strings.Join(rules, ",") + `},network={enabled=true}}`,
	}
}
