package scripted

import (
	"fmt"
	"maps"
)

// codeTool is the custom tool of Codex that runs JavaScript, from which the
// shell is a function.
const codeTool = "exec"

// shellCall puts a step's command in the arguments of the offered shell tool.
func shellCall(offered []string, step Step) (string, object, error) {
	for _, tool := range offered {
		var arguments object
		switch tool {
		case "bash", "Bash", "run_shell_command":
			arguments = object{"command": step.Command, "description": "Run a command"}
		case "shell_command":
			arguments = object{"command": step.Command}
		case "shell":
			arguments = object{"command": []string{"sh", "-c", step.Command}}
		case "exec_command", codeTool:
			arguments = object{"cmd": step.Command, "yield_time_ms": 30_000}
		default:
			continue
		}
		maps.Copy(arguments, step.Arguments)
		return tool, arguments, nil
	}
	return "", nil, fmt.Errorf("the scripted model knows none of these tools as a shell: %v", offered)
}
