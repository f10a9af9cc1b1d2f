package scripted

import (
	"cmp"
	"net/http"

	"github.com/tidwall/gjson"
)

func readGemini(body gjson.Result, into *Request) {
	into.Tools = stringsOf(body.Get("tools.#.functionDeclarations.#.name|@flatten"))
	for _, parts := range body.Get(`contents.#(role!="model")#.parts`).Array() {
		into.Prompt += textOf(parts) + "\n"
		for _, response := range parts.Get("#.functionResponse.response").Array() {
			into.ToolOutputs = append(into.ToolOutputs, cmp.Or(response.Get("output").String(), response.Get("error").String(), response.Raw))
		}
	}
}

func writeGemini(out *output, answer reply) {
	// Gemini CLI asks on the side who speaks next, and how hard a task is.
	if answer.request.Get("generationConfig.responseMimeType").String() == "application/json" {
		answer.text = encode(object{"reasoning": "Scripted", "next_speaker": "user", "complexity_reasoning": "Scripted", "complexity_score": 1})
	}
	var parts []object
	if answer.text != "" {
		parts = append(parts, object{"text": answer.text})
	}
	if answer.tool != "" {
		parts = append(parts, object{"functionCall": object{"id": answer.id, "name": answer.tool, "args": answer.arguments}})
	}
	response := object{
		"candidates": []object{{"index": 0, "finishReason": "STOP", "content": object{"role": "model", "parts": parts}}},
		"usageMetadata": object{
			"promptTokenCount": answer.usage.InputTokens, "cachedContentTokenCount": answer.usage.CachedInputTokens,
			"candidatesTokenCount": answer.usage.OutputTokens, "totalTokenCount": answer.usage.TotalTokens,
		},
	}
	if out.streaming {
		out.event(response)
	} else {
		out.whole(http.StatusOK, response)
	}
}
