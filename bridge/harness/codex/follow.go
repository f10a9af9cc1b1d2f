package codex

import (
	"errors"
	"io"

	"github.com/tidwall/gjson"

	"kaiwu/bridge/harness"
	"kaiwu/bridge/protocol"
)

func follow(process harness.Process, prompt string) (outcome harness.Outcome, err error) {
	go func() {
		// If Codex does not read it all, it has ended, which its output shows.
		_, _ = io.WriteString(process.Stdin, prompt)
		_ = process.Stdin.Close()
	}()
	started := map[string]bool{}
	for event := range process.Events() {
		item := event.Get("item")
		switch kind := event.Get("type").Str; kind {
		case "thread.started":
			outcome.SessionID = event.Get("thread_id").Str
		case "item.started", "item.completed":
			id, done := item.Get("id").Str, kind == "item.completed"
			call, result, isTool := toolEntries(item)
			if isTool && !started[id] {
				process.Emit(call)
			}
			if started[id] = true; done {
				delete(started, id)
				process.Emit(result)
			}
			if result.Kind == protocol.EntryMessage {
				outcome.Answer = result.Text
			}
		case "error":
			process.Emit(protocol.Entry{Kind: protocol.EntryNotice, Text: event.Get("message").Str})
		case "turn.failed":
			return outcome, errors.New(event.Get("error.message").Str)
		case "turn.completed":
			outcome.Completed = true
			return outcome, nil
		}
	}
	return outcome, nil
}

// toolEntries says what an item adds when it starts and when it is complete.
func toolEntries(item gjson.Result) (call, result protocol.Entry, isTool bool) {
	kind := item.Get("type").Str
	call = protocol.Entry{Kind: protocol.EntryToolCall, Tool: kind, CallID: item.Get("id").Str, Text: item.Raw}
	result = protocol.Entry{Kind: protocol.EntryToolResult, CallID: call.CallID, Text: item.Get("status").Str}
	result.Failed = result.Text == "failed" || result.Text == "declined"
	switch kind {
	case "agent_message":
		return call, protocol.Entry{Kind: protocol.EntryMessage, Text: item.Get("text").Str}, false
	case "reasoning":
		return call, protocol.Entry{Kind: protocol.EntryReasoning, Text: item.Get("text").Str}, false
	case "error":
		return call, protocol.Entry{Kind: protocol.EntryNotice, Text: item.Get("message").Str}, false
	case "command_execution":
		call.Tool, call.Text, result.Text = "shell", item.Get("command").Str, item.Get("aggregated_output").Str
	case "file_change":
		call.Text = item.Get("changes").Raw
	}
	result.Tool = call.Tool
	return call, result, true
}
