package scripted

import (
	"net/http"

	"github.com/tidwall/gjson"
)

func readChat(body gjson.Result, into *Request) {
	into.Tools = stringsOf(body.Get("tools.#.function.name"))
	for _, message := range body.Get("messages").Array() {
		switch message.Get("role").String() {
		case "user":
			into.Prompt += textOf(message.Get("content")) + "\n"
		case "tool":
			into.ToolOutputs = append(into.ToolOutputs, textOf(message.Get("content")))
		}
	}
}

func writeChat(out *output, answer reply) {
	message, finish := object{"role": "assistant", "content": answer.text}, "stop"
	if answer.tool != "" {
		function := object{"name": answer.tool, "arguments": encode(answer.arguments)}
		message["tool_calls"], finish = []object{{"index": 0, "id": answer.id, "type": "function", "function": function}}, "tool_calls"
	}
	usage := object{
		"prompt_tokens": answer.usage.InputTokens, "completion_tokens": answer.usage.OutputTokens, "total_tokens": answer.usage.TotalTokens,
		"prompt_tokens_details": object{"cached_tokens": answer.usage.CachedInputTokens},
	}
	completion := func(kind string, choice object) object {
		choice["index"] = 0
		return object{"id": answer.id, "object": kind, "created": 0, "model": answer.model, "choices": []object{choice}}
	}
	if !out.streaming {
		whole := completion("chat.completion", object{"message": message, "finish_reason": finish})
		whole["usage"] = usage
		out.whole(http.StatusOK, whole)
		return
	}
	out.event(completion("chat.completion.chunk", object{"delta": message}))
	last := completion("chat.completion.chunk", object{"delta": object{}, "finish_reason": finish})
	if answer.request.Get("stream_options.include_usage").Bool() {
		last["usage"] = usage
	}
	out.event(last)
	out.send("data: [DONE]")
}
