package dsh

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"kaiwu/bridge/harness"
	"kaiwu/bridge/protocol"
)

// A subagent's folder has no "session-" before its id.
const sessionLog = "sessions/*/session-*/session.jsonl"

// A command that fails is no error to DSH; it ends the output with this.
var failedCommand = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[exit code: [1-9]\d*\]\s*$`) })

// logLine is what KAIWU reads of a line of the session log.
type logLine struct {
	Type string `json:"type"`
	ID   string `json:"id"`
	Data struct {
		Mode      string `json:"mode"`
		CallID    string `json:"callId"`
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
		Message   struct {
			Content []block `json:"content"`
		} `json:"message"`
		Reason jsontext.Value `json:"reason"`
	} `json:"data"`
}

type block struct {
	Type       string  `json:"type"`
	Text       string  `json:"text"`
	ToolCallID string  `json:"toolCallId"`
	IsError    bool    `json:"isError"`
	Content    []block `json:"content"`
}

type turnEnd struct {
	Kind  string `json:"kind"`
	Error struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	} `json:"error"`
}

// session is what the log has said so far.
type session struct {
	harness.Outcome
	end  turnEnd
	emit func(protocol.Entry)
}

func follow(_ context.Context, process harness.Process) (harness.Outcome, error) {
	_ = process.Stdin.Close()
	// Standard output only repeats the last message of the log.
	go io.Copy(io.Discard, process.Stdout) //nolint:errcheck // It ends with the process.
	log := process.Tail(sessionLog)
	defer log.Close()
	s := session{emit: process.Emit}
	for line := range process.Lines(log) {
		s.read(line)
	}
	switch code := process.Wait(); {
	case s.end.Kind == "completed" && code == 0:
		s.Completed = true
		return s.Outcome, nil
	case s.end.Kind == "error":
		return s.Outcome, fmt.Errorf("DSH's turn failed with %s: %s", s.end.Error.Code, s.end.Error.Message)
	case s.end.Kind != "":
		return s.Outcome, fmt.Errorf("DSH's turn ended as %q, with exit code %d", s.end.Kind, code)
	default:
		return s.Outcome, fmt.Errorf("DSH exited with code %d before its turn ended", code)
	}
}

func (s *session) read(text []byte) {
	var line logLine
	if json.Unmarshal(text, &line, jsontext.AllowInvalidUTF8(true)) != nil {
		return
	}
	switch data := line.Data; line.Type {
	case "session":
		s.SessionID = line.ID
	case "sandbox/mode":
		s.Mode = data.Mode
	case "turn/start":
		s.end = turnEnd{}
	case "turn/end":
		_ = json.Unmarshal(data.Reason, &s.end, jsontext.AllowInvalidUTF8(true))
	case "approval/asked":
		s.emit(protocol.Entry{Kind: protocol.EntryNotice, Text: "The agent asked for more than was approved, which no running attempt is granted."})
	case "assistant/message":
		if thought := textOf(data.Message.Content, "reasoning"); thought != "" {
			s.emit(protocol.Entry{Kind: protocol.EntryReasoning, Text: thought})
		}
		if said := textOf(data.Message.Content, "text"); said != "" {
			s.Answer = said
			s.emit(protocol.Entry{Kind: protocol.EntryMessage, Text: said})
		}
	case "tool/call":
		var shell struct {
			Command string `json:"command"`
		}
		if data.Name == "bash" {
			_ = json.Unmarshal([]byte(data.Arguments), &shell)
		}
		s.emit(protocol.Entry{Kind: protocol.EntryToolCall, Tool: data.Name, CallID: data.CallID, Text: cmp.Or(shell.Command, data.Arguments)})
	case "tool/result":
		for _, result := range data.Message.Content {
			output := textOf(result.Content, "text")
			s.emit(protocol.Entry{
				Kind: protocol.EntryToolResult, CallID: result.ToolCallID, Text: output,
				Failed: result.IsError || failedCommand().MatchString(output),
			})
		}
	}
}

func textOf(blocks []block, kind string) string {
	var text strings.Builder
	for _, block := range blocks {
		if block.Type == kind {
			text.WriteString(block.Text)
		}
	}
	return text.String()
}
