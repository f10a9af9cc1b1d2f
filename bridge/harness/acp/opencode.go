package acp

import (
	"fmt"
	"path"
	"slices"

	"kaiwu/bridge/harness"
	"kaiwu/bridge/protocol"
)

const opencode = "opencode"

func opencodePreset() protocol.Preset {
	return protocol.Preset{
		Target: protocol.Target{
			Harness: opencode, Driver: driver, Wire: protocol.WireChat,
			Model: "deepseek-v4-flash", BaseURL: "https://api.deepseek.com",
		},
		Label: "opencode", KeyVariables: []string{"DEEPSEEK_API_KEY"},
	}
}

// startOpencode keeps it from downloading at every start: npm packages, unless
// its configuration folder is read-only, and ripgrep for its search tools.
const startOpencode = `folder=${XDG_CONFIG_HOME:-$HOME/.config}
mkdir -p "$folder" && rm -rf "$folder/opencode" && ln -s "$0" "$folder/opencode" || exit
command -v rg >/dev/null || export OPENCODE_PERMISSION='{"glob":"deny","grep":"deny","skill":"deny"}'
exec "$@"`

func launchOpencode(task harness.Task) harness.Launch {
	model, edit := "kaiwu/"+task.Target.Model, "deny"
	if task.Write {
		edit = "allow"
	}
	config := harness.Object{
		"model": model, "small_model": model, "enabled_providers": []string{"kaiwu"},
		"provider": harness.Object{"kaiwu": harness.Object{
			"npm":     "@ai-sdk/openai-compatible",
			"options": harness.Object{"baseURL": task.ModelURL, "apiKey": task.ModelKey},
			// DeepSeek wants its reasoning back with each tool call.
			"models": harness.Object{task.Target.Model: harness.Object{"interleaved": harness.Object{"field": "reasoning_content"}}},
		}},
		// KAIWU's sandbox decides which folders there are to read.
		"permission": harness.Object{"edit": edit, "external_directory": "allow", "websearch": "deny", "question": "deny"},
		"agent":      harness.Object{"title": harness.Object{"disable": true}},
		"share":      "disabled", "snapshot": false, "formatter": false, "lsp": false,
	}
	env := map[string]string{
		"OPENCODE_CONFIG_CONTENT": harness.JSON(config),
		// On macOS its server listens on the host's loopback.
		"OPENCODE_SERVER_PASSWORD": task.ModelKey,
		"OPENCODE_DB":              path.Join(task.State, "opencode.db"),
		"OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS": fmt.Sprint(task.Timeout.Milliseconds()),
		"OPENCODE_EXPERIMENTAL_DISABLE_FILEWATCHER":     "1",
	}
	for _, feature := range []string{"AUTOUPDATE", "CLAUDE_CODE", "DEFAULT_PLUGINS", "EXTERNAL_SKILLS", "LSP_DOWNLOAD", "MODELS_FETCH", "PROJECT_CONFIG"} {
		env["OPENCODE_DISABLE_"+feature] = "1"
	}
	return harness.Launch{
		Args: slices.Concat([]string{"/bin/sh", "-c", startOpencode, task.Config}, task.Command, []string{"acp", "--pure"}), Env: env,
		PortFlag: "--port",
		// It runs a repository's plugins in spite of --pure and of its variables.
		Hidden: []string{".opencode", "opencode.json", "opencode.jsonc"},
		Files:  map[string]string{".gitignore": "", "opencode.json": `{"$schema":"https://opencode.ai/config.json"}`},
	}
}
