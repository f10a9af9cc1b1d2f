package gateway

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"kaiwu/bridge/protocol"
)

// bytesPerToken estimates what a provider did not report.
const bytesPerToken = 4

// totalField also covers the reasoning that xAI and Google leave out of the chat wire's output.
const totalField = "total_tokens"

// earlyStops are the providers' words for a reply that a limit or a filter ended.
var earlyStops = []string{
	"length", "content_filter", "insufficient_system_resource",
	"max_tokens", "model_context_window_exceeded", "refusal",
	"MAX_TOKENS", "SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MALFORMED_FUNCTION_CALL",
}

// meter reads usage, errors and the ending from a reply: server-sent events, or one JSON value.
type meter struct {
	paths        usagePaths
	requestBytes int

	// pending is the unfinished line of a stream, or all of another reply.
	pending   []byte
	streaming bool

	// reported holds each field's last value but 0: streams repeat running totals.
	reported map[string]int64
	// unreportedBytes is the text that came after the last report.
	unreportedBytes int
	// ended says that the reply came to its end, and stopReason why that was early.
	ended      bool
	stopReason string
	problem    struct{ message, text string }
}

func (m *meter) write(piece []byte) {
	if len(m.pending) < maxBodyBytes {
		m.pending = append(m.pending, piece...)
	}
	if !m.streaming {
		start := bytes.TrimLeft(m.pending, " \r\n\ufeff")
		for _, field := range []string{"data:", "event:", "id:", "retry:", ":"} {
			m.streaming = m.streaming || bytes.HasPrefix(start, []byte(field))
		}
	}
	if m.streaming && bytes.IndexByte(piece, '\n') >= 0 {
		whole := bytes.LastIndexByte(m.pending, '\n') + 1
		m.readEvents(m.pending[:whole])
		m.pending = append(m.pending[:0], m.pending[whole:]...)
	}
}

func (m *meter) end() {
	if m.streaming {
		m.readEvents(m.pending)
		return
	}
	if !gjson.ValidBytes(m.pending) {
		return
	}
	// Gemini without alt=sse streams the elements of one array.
	for _, value := range gjson.ParseBytes(m.pending).Array() {
		m.read(value)
	}
}

func (m *meter) readEvents(lines []byte) {
	for line := range bytes.Lines(lines) {
		if data, found := bytes.CutPrefix(bytes.TrimPrefix(line, []byte("\ufeff")), []byte("data:")); found {
			m.ended = m.ended || string(bytes.TrimSpace(data)) == "[DONE]"
			m.read(gjson.ParseBytes(data))
		}
	}
}

func (m *meter) read(event gjson.Result) {
	if !event.IsObject() {
		return
	}
	m.readProblem(event)
	m.readEnding(event)
	for _, path := range m.paths.objects {
		if usage := event.Get(path); usage.IsObject() {
			m.readUsage(usage)
			return
		}
	}
	for _, path := range []string{"delta", "choices.0.delta", "choices.0.message", "candidates.0.content.parts", "content", "output"} {
		m.unreportedBytes += textBytes(event.Get(path))
	}
}

func (m *meter) readUsage(usage gjson.Result) {
	if m.reported == nil {
		m.reported = map[string]int64{}
	}
	const implausible = 1 << 40
	for _, fields := range [][]string{m.paths.input, m.paths.cached, m.paths.output, {totalField}} {
		for _, field := range fields {
			if value := usage.Get(field).Int(); value > 0 {
				m.reported[field] = min(value, implausible)
			}
		}
	}
	m.unreportedBytes = 0
}

// readEnding knows the marks of all four wires, none of which means something else on another.
func (m *meter) readEnding(event gjson.Result) {
	for _, path := range []string{"choices.0.finish_reason", "delta.stop_reason", "stop_reason", "candidates.0.finishReason"} {
		reason := event.Get(path).Str
		m.ended = m.ended || reason != ""
		if slices.Contains(earlyStops, reason) {
			m.stopReason = reason
		}
	}
	kind := event.Get("type").Str
	if kind == "response.incomplete" {
		m.stopReason = cmp.Or(event.Get("response.incomplete_details.reason").Str, "incomplete")
	}
	m.stopReason = cmp.Or(event.Get("promptFeedback.blockReason").Str, m.stopReason)
	whole := !m.streaming && event.Get("[choices,output,content,usage].#").Int() > 0
	m.ended = m.ended || whole || m.stopReason != "" || kind == "response.completed" || kind == "message_stop"
}

func (m *meter) readProblem(event gjson.Result) {
	problem := event.Get("error")
	if failed := event.Get("response.error"); failed.IsObject() {
		problem = failed
	}
	// Some providers put the message at the top.
	if message := event.Get("message"); message.Type == gjson.String && !problem.IsObject() && (!m.streaming || event.Get("type").Str == "error") {
		m.problem.message, m.problem.text = message.Str, event.Raw
	} else if problem.IsObject() || problem.Str != "" {
		m.problem.message, m.problem.text = cmp.Or(problem.Get("message").Str, problem.String()), problem.Raw
	}
}

// textBytes measures the strings in a value, apart from their labels.
func textBytes(value gjson.Result) int {
	size := len(value.Str)
	if value.Type == gjson.JSON {
		value.ForEach(func(name, member gjson.Result) bool {
			if name.Str != "type" && name.Str != "role" {
				size += textBytes(member)
			}
			return true
		})
	}
	return size
}

// complete says that the provider's own figures cover all that has come so far.
func (m *meter) complete() bool { return m.reported != nil && m.ended && m.unreportedBytes == 0 }

// usage is what the provider reported, and an estimate of what it did not.
func (m *meter) usage() protocol.Usage {
	usage := protocol.Usage{OutputTokens: estimate(m.unreportedBytes)}
	if m.reported == nil {
		usage.InputTokens = estimate(m.requestBytes)
	}
	for _, field := range m.paths.input {
		usage.InputTokens += m.reported[field]
	}
	for _, field := range m.paths.output {
		usage.OutputTokens += m.reported[field]
	}
	for _, field := range m.paths.cached {
		usage.CachedInputTokens = max(usage.CachedInputTokens, m.reported[field])
	}
	usage.OutputTokens = max(usage.OutputTokens, m.reported[totalField]-usage.InputTokens)
	usage.TotalTokens = usage.InputTokens + usage.OutputTokens
	return usage
}

func estimate(size int) int64 { return int64(size+bytesPerToken-1) / bytesPerToken }
