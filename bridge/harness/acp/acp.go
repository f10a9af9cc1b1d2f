// Package acp is the adapter of every agent that speaks the Agent Client
// Protocol on standard input and output. opencode and Gemini CLI are its presets.
package acp

import (
	"context"
	"maps"
	"slices"
	"strings"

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
	start := harness.Launch{Env: map[string]string{}}
	variables := map[string]string{"KAIWU_MODEL_URL": task.ModelURL, "KAIWU_MODEL_KEY": task.ModelKey, "KAIWU_MODEL": task.Target.Model}
	var pairs []string
	for name, value := range variables {
		pairs = append(pairs, "${"+name+"}", value)
	}
	expand := strings.NewReplacer(pairs...).Replace
	switch task.Target.Harness {
	case opencode:
		start = launchOpencode(task)
	case gemini:
		start = launchGemini(task)
	default:
		maps.Copy(start.Env, variables)
		start.Args = slices.Clone(task.Command)
		for i, arg := range start.Args {
			start.Args[i] = expand(arg)
		}
	}
	for name, value := range task.Target.Env {
		start.Env[name] = expand(value)
	}
	start.Follow = func(ctx context.Context, process harness.Process) (harness.Outcome, error) {
		return converse(ctx, process, task)
	}
	return start, nil
}
