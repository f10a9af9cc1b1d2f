// Package acp is the adapter of every agent that speaks the Agent Client
// Protocol on standard input and output. opencode and Gemini CLI are its presets.
package acp

import (
	"context"

	"kaiwu/bridge/harness"
	"kaiwu/bridge/protocol"
)

const driver = "acp"

// Adapter drives a preset, or the command that a user has added.
func Adapter() harness.Adapter {
	return harness.Adapter{
		Driver: driver, Presets: []protocol.Preset{opencodePreset(), geminiPreset()},
		Launch: launch, Tools: tools,
	}
}

func tools(target protocol.Target) harness.Tools {
	writer := func(tool, pathArgument string) harness.Tools {
		return harness.Tools{Write: func(path, content string) harness.Call {
			return harness.Call{Name: tool, Arguments: harness.Object{pathArgument: path, "content": content}}
		}}
	}
	switch target.Harness {
	case opencode:
		return writer("write", "filePath")
	case gemini:
		return writer("write_file", "file_path")
	}
	return harness.Tools{}
}

func launch(task harness.Task) (harness.Launch, error) {
	start := harness.Launch{Args: task.Command}
	switch task.Target.Harness {
	case opencode:
		start = launchOpencode(task)
	case gemini:
		start = launchGemini(task)
	}
	start.Follow = func(ctx context.Context, process harness.Process) (harness.Outcome, error) {
		return converse(ctx, process, task)
	}
	return start, nil
}
