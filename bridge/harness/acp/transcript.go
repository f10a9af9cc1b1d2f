package acp

import (
	"cmp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"kaiwu/bridge/protocol"
)

// transcript joins ACP's chunks and partial updates into whole entries.
type transcript struct {
	emit func(protocol.Entry)

	mutex sync.Mutex
	// chunks is the message or thought of chunkKind that is still arriving.
	chunks    strings.Builder
	chunkKind string
	answer    string
	calls     map[string]*toolCall
	closed    bool
}

// toolCall gathers a call's updates, each of which has only what changed.
type toolCall struct {
	kind, title, input, output string
	announced                  bool
}

func (t *transcript) update(update gjson.Result) {
	switch update.Get("sessionUpdate").Str {
	case "agent_message_chunk":
		t.addChunk(protocol.EntryMessage, update.Get("content.text").Str)
	case "agent_thought_chunk":
		t.addChunk(protocol.EntryReasoning, update.Get("content.text").Str)
	case "tool_call", "tool_call_update":
		t.noteCall(update)
	}
}

func (t *transcript) addChunk(kind, text string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if kind != t.chunkKind || t.chunks.Len() > protocol.MaxAnswerBytes {
		t.endChunks()
	}
	t.chunkKind = kind
	t.chunks.WriteString(text)
}

func (t *transcript) endChunks() {
	text := t.chunks.String()
	t.chunks.Reset()
	if strings.TrimSpace(text) == "" || t.closed {
		return
	}
	if t.chunkKind == protocol.EntryMessage {
		t.answer = text
	}
	t.emit(protocol.Entry{Kind: t.chunkKind, Text: text})
}

// noteCall returns all that is known of the call.
func (t *transcript) noteCall(update gjson.Result) toolCall {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	id, status := update.Get("toolCallId").Str, update.Get("status").Str
	call := cmp.Or(t.calls[id], &toolCall{})
	t.calls[id] = call
	call.kind, call.title = cmp.Or(update.Get("kind").Str, call.kind), cmp.Or(update.Get("title").Str, call.title)
	if input := update.Get("rawInput"); len(input.Map()) > 0 {
		call.input = cmp.Or(input.Get("command").Str, input.Raw)
	}
	call.output = cmp.Or(outputOf(update), call.output)
	done := status == "completed" || status == "failed"
	tool := cmp.Or(call.kind, "other")
	// A pending call may not have its arguments yet.
	if !call.announced && (done || status == "in_progress") {
		call.announced = true
		t.write(protocol.Entry{Kind: protocol.EntryToolCall, Tool: tool, CallID: id, Text: cmp.Or(call.input, call.title)})
	}
	if done {
		delete(t.calls, id)
		failed := status == "failed" || update.Get("rawOutput.metadata.exit").Int() != 0
		t.write(protocol.Entry{Kind: protocol.EntryToolResult, Tool: tool, CallID: id, Text: call.output, Failed: failed})
	}
	return *call
}

func outputOf(update gjson.Result) string {
	var texts []string
	for _, content := range update.Get("content").Array() {
		texts = append(texts, cmp.Or(content.Get("content.text").Str, content.Get("path").Str))
	}
	return cmp.Or(strings.Join(texts, "\n"), update.Get("rawOutput").String())
}

func (t *transcript) add(entry protocol.Entry) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.write(entry)
}

func (t *transcript) write(entry protocol.Entry) {
	if t.endChunks(); !t.closed {
		t.emit(entry)
	}
}

// close returns the last message.
func (t *transcript) close() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.endChunks()
	t.closed = true
	return t.answer
}
