package acp

import (
	"slices"

	"kaiwu/bridge/harness"
	"kaiwu/bridge/protocol"
)

const gemini = "gemini"

func geminiPreset() protocol.Preset {
	return protocol.Preset{
		Target: protocol.Target{
			Harness: gemini, Driver: driver, Wire: protocol.WireGemini,
			Model: "gemini-3.5-flash", BaseURL: "https://generativelanguage.googleapis.com",
		},
		Label: "Gemini CLI", KeyVariables: []string{"GEMINI_API_KEY"},
	}
}

func launchGemini(task harness.Task) harness.Launch {
	// Its plan mode would refuse the shell, and so a read-only Quest its tests.
	excluded := []string{"google_web_search", "web_fetch", "ask_user"}
	if !task.Write {
		excluded = append(excluded, "write_file", "replace")
	}
	settings := harness.Object{
		"general":  harness.Object{"enableAutoUpdate": false, "enableAutoUpdateNotification": false, "maxAttempts": 3, "plan": harness.Object{"enabled": false}},
		"privacy":  harness.Object{"usageStatisticsEnabled": false},
		"security": harness.Object{"auth": harness.Object{"selectedType": "gemini-api-key"}},
		"advanced": harness.Object{"ignoreLocalEnv": true},
		"tools": harness.Object{
			"exclude": excluded,
			"shell":   harness.Object{"enableInteractiveShell": false, "inactivityTimeout": int(task.Timeout.Seconds())},
		},
	}
	return harness.Launch{
		Args: slices.Concat(task.Command, []string{"--acp", "--model=" + task.Target.Model}),
		Env: map[string]string{
			"GEMINI_API_KEY": task.ModelKey, "GOOGLE_GEMINI_BASE_URL": task.ModelURL,
			"GEMINI_CLI_HOME": task.State, "GEMINI_CLI_NO_RELAUNCH": "1",
			// An untrusted folder's settings, hooks, MCP servers and .env are not loaded.
			"GEMINI_CLI_TRUST_WORKSPACE": "false",
		},
		StateFiles: map[string]string{".gemini/settings.json": harness.JSON(settings)},
	}
}
