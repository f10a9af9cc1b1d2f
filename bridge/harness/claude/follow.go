package claude

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"kaiwu/bridge/harness"
	"kaiwu/bridge/protocol"
)

func follow(process harness.Process, task harness.Task) (outcome harness.Outcome, err error) {
	// If Claude Code does not read a message, it has ended, which its output shows.
	send := func(message harness.Object) { _, _ = io.WriteString(process.Stdin, harness.JSON(message)+"\n") }
	go send(harness.Object{"type": "user", "message": harness.Object{"role": "user", "content": task.Prompt}})
	for event := range process.Events() {
		switch kind := event.Get("type").Str; {
		case kind == "control_request":
			send(harness.Object{"type": "control_response", "response": answer(event, task.Write)})
		case kind == "system" && event.Get("subtype").Str == "init":
			outcome.SessionID, outcome.Version = event.Get("session_id").Str, event.Get("claude_code_version").Str
			outcome.Mode = map[string]string{"dontAsk": harness.ReadOnly, "acceptEdits": harness.WorkspaceWrite}[event.Get("permissionMode").Str]
		case kind == "system" && event.Get("subtype").Str == "api_retry":
			process.Emit(protocol.Entry{Kind: protocol.EntryNotice, Text: fmt.Sprint("Asking the model again after: ", event.Get("error"))})
		case kind == "assistant", kind == "user":
			for _, block := range event.Get("message.content").Array() {
				if entry := entryOf(block); entry.Kind != "" {
					// It words its own errors as the model's messages.
					if entry.Kind == protocol.EntryMessage && (kind == "user" || event.Get("error").Exists()) {
						entry.Kind = protocol.EntryNotice
					}
					process.Emit(entry)
				}
			}
		// An API error has the subtype "success" too.
		case kind == "result" && (event.Get("is_error").Bool() || event.Get("subtype").Str != "success"):
			return outcome, errors.New(cmp.Or(event.Get("result").Str, event.Get("errors.0").Str, event.Get("subtype").Str))
		case kind == "result":
			outcome.Completed, outcome.Answer = true, event.Get("result").Str
			return outcome, nil
		}
	}
	return outcome, nil
}

// answer decides from the approved mode. Claude Code asks before it changes a
// tool's settings, such as .npmrc, which here are files to review like any other.
func answer(event gjson.Result, write bool) harness.Object {
	id, request := event.Get("request_id").Str, event.Get("request")
	if request.Get("subtype").Str != "can_use_tool" {
		return harness.Object{"subtype": "error", "request_id": id, "error": "KAIWU answers only requests for permission."}
	}
	decision := harness.Object{"behavior": "deny", "message": "The approved mode does not allow this."}
	tool, input := request.Get("tool_name").Str, request.Get("input")
	if tool == "Bash" && !input.Get("dangerouslyDisableSandbox").Bool() || write && (tool == "Edit" || tool == "Write") {
		decision = harness.Object{"behavior": "allow", "updatedInput": input.Value()}
	}
	return harness.Object{"subtype": "success", "request_id": id, "response": decision}
}

func entryOf(block gjson.Result) protocol.Entry {
	switch block.Get("type").Str {
	case "text":
		return protocol.Entry{Kind: protocol.EntryMessage, Text: block.Get("text").Str}
	case "thinking":
		if thought := block.Get("thinking").Str; thought != "" {
			return protocol.Entry{Kind: protocol.EntryReasoning, Text: thought}
		}
	case "tool_use":
		return protocol.Entry{
			Kind: protocol.EntryToolCall, Tool: block.Get("name").Str, CallID: block.Get("id").Str,
			Text: cmp.Or(block.Get("input.command").Str, block.Get("input").Raw),
		}
	case "tool_result":
		var texts []string
		for _, part := range block.Get("content").Array() {
			texts = append(texts, cmp.Or(part.Str, part.Get("text").Str))
		}
		return protocol.Entry{
			Kind: protocol.EntryToolResult, CallID: block.Get("tool_use_id").Str,
			Text: strings.Join(texts, "\n"), Failed: block.Get("is_error").Bool(),
		}
	}
	return protocol.Entry{}
}
