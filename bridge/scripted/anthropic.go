package scripted

import (
	"net/http"

	"github.com/tidwall/gjson"
)

func readAnthropic(body gjson.Result, into *Request) {
	into.Tools = stringsOf(body.Get("tools.#.name"))
	for _, content := range body.Get(`messages.#(role=="user")#.content`).Array() {
		into.Prompt += textOf(content) + "\n"
		for _, block := range content.Array() {
			if block.Get("type").String() == "tool_result" {
				into.ToolOutputs = append(into.ToolOutputs, textOf(block.Get("content")))
			}
		}
	}
}

func writeAnthropic(out *output, answer reply) {
	// On this wire alone, input_tokens leaves out what was cached.
	usage := object{
		"input_tokens":            answer.usage.InputTokens - answer.usage.CachedInputTokens,
		"cache_read_input_tokens": answer.usage.CachedInputTokens, "output_tokens": 0,
	}
	message := object{"id": "msg_" + answer.id, "type": "message", "role": "assistant", "model": answer.model, "content": []object{}, "usage": usage}
	if out.streaming {
		out.event(object{"type": "message_start", "message": message})
	}
	var blocks []object
	add := func(block object, field string, empty any, delta object) {
		if index, full := len(blocks), block[field]; out.streaming {
			block[field] = empty
			out.event(object{"type": "content_block_start", "index": index, "content_block": block})
			out.event(object{"type": "content_block_delta", "index": index, "delta": delta})
			out.event(object{"type": "content_block_stop", "index": index})
			block[field] = full
		}
		blocks = append(blocks, block)
	}
	stop := "end_turn"
	if answer.text != "" {
		add(object{"type": "text", "text": answer.text}, "text", "", object{"type": "text_delta", "text": answer.text})
	}
	if answer.tool != "" {
		stop = "tool_use"
		add(object{"type": "tool_use", "id": "toolu_" + answer.id, "name": answer.tool, "input": answer.arguments},
			"input", object{}, object{"type": "input_json_delta", "partial_json": encode(answer.arguments)})
	}
	if !out.streaming {
		message["content"], message["stop_reason"], usage["output_tokens"] = blocks, stop, answer.usage.OutputTokens
		out.whole(http.StatusOK, message)
		return
	}
	out.event(object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": answer.usage.OutputTokens}})
	out.event(object{"type": "message_stop"})
}
