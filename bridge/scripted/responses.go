package scripted

import (
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

func readResponses(body gjson.Result, into *Request) {
	into.Tools = toolNames(body.Get("tools"))
	for _, item := range body.Get("input").Array() {
		switch {
		case item.Type == gjson.String:
			into.Prompt += item.String() + "\n"
		case item.Get("role").String() == "user":
			into.Prompt += textOf(item.Get("content")) + "\n"
		case strings.HasSuffix(item.Get("type").String(), "_call_output"):
			into.ToolOutputs = append(into.ToolOutputs, textOf(item.Get("output")))
		default:
			into.Tools = append(into.Tools, toolNames(item.Get("tools"))...)
		}
	}
}

// toolNames also looks inside namespaces.
func toolNames(tools gjson.Result) []string {
	var names []string
	for _, tool := range tools.Array() {
		names = append(append(names, tool.Get("name").String()), toolNames(tool.Get("tools"))...)
	}
	return names
}

func writeResponses(out *output, answer reply) {
	var items []object
	if answer.text != "" {
		content := []object{{"type": "output_text", "text": answer.text, "annotations": []object{}}}
		items = append(items, object{"type": "message", "id": "msg_" + answer.id, "role": "assistant", "status": "completed", "content": content})
	}
	call := object{"id": "fc_" + answer.id, "call_id": answer.id, "name": answer.tool, "status": "completed"}
	if answer.tool == codeTool {
		call["type"], call["input"] = "custom_tool_call", "text((await tools.exec_command("+encode(answer.arguments)+")).output)"
	} else {
		call["type"], call["arguments"] = "function_call", encode(answer.arguments)
	}
	if answer.tool != "" {
		items = append(items, call)
	}
	response := object{"id": answer.id, "object": "response", "created_at": 0, "model": answer.model, "status": "in_progress"}
	if out.streaming {
		out.event(object{"type": "response.created", "response": response})
		for i, item := range items {
			out.event(object{"type": "response.output_item.added", "output_index": i, "item": item})
			if item["type"] == "message" {
				out.event(object{"type": "response.output_text.delta", "output_index": i, "content_index": 0, "item_id": item["id"], "delta": answer.text})
			}
			out.event(object{"type": "response.output_item.done", "output_index": i, "item": item})
		}
	}
	response["status"], response["output"] = "completed", items
	response["usage"] = object{
		"input_tokens": answer.usage.InputTokens, "output_tokens": answer.usage.OutputTokens, "total_tokens": answer.usage.TotalTokens,
		"input_tokens_details": object{"cached_tokens": answer.usage.CachedInputTokens},
	}
	if out.streaming {
		out.event(object{"type": "response.completed", "response": response})
	} else {
		out.whole(http.StatusOK, response)
	}
}
