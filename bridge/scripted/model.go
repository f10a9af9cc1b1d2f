// Package scripted stands in for a model, and for nothing else, in verify, the
// demo and the tests. It keeps no state about a conversation: the number of
// tool outputs in a request says which step is next, so any number of attempts
// can share one Model.
package scripted

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"kaiwu/bridge/protocol"
)

const lastWord = "The scripted model has finished its script."

// Model is an http.Handler that speaks every wire, under any base path.
type Model struct {
	// Script is followed in every conversation. With none, each prompt brings
	// its own: see Parse.
	Script []Step
	// Record keeps every request for Requests.
	Record bool

	mutex    sync.Mutex
	requests []Request
}

// New returns a Model that follows script and records its requests.
func New(script ...Step) *Model { return &Model{Script: script, Record: true} }

// Request is one call of the model.
type Request struct {
	At     time.Time
	Wire   string
	Key    string
	Header http.Header
	Body   string
	// Prompt is the text of all the user's messages.
	Prompt string
	// Tools names the tools on offer. A request with none is a side request,
	// such as for a title, and takes no step.
	Tools       []string
	ToolOutputs []string
}

// Requests returns what has been recorded, oldest first.
func (m *Model) Requests() []Request {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return slices.Clone(m.requests)
}

// ToolOutputs returns what the tools answered in the longest conversation: one
// output for each step that has run.
func (m *Model) ToolOutputs() []string {
	var longest []string
	for _, request := range m.Requests() {
		if len(request.ToolOutputs) >= len(longest) {
			longest = request.ToolOutputs
		}
	}
	return longest
}

type object = map[string]any

// wire is one format of model API.
type wire struct {
	name  string
	read  func(body gjson.Result, into *Request)
	write func(out *output, answer reply)
}

// reply is a step made concrete for one request.
type reply struct {
	id, model, text string
	tool            string
	arguments       object
	usage           protocol.Usage
	request         gjson.Result
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	arrived, path := time.Now(), r.URL.Path
	text, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	body := gjson.ParseBytes(text)
	out := &output{writer: w, streaming: body.Get("stream").Bool() || strings.HasSuffix(path, ":streamGenerateContent")}
	var format wire
	switch {
	case strings.HasSuffix(path, "/chat/completions"):
		format = wire{protocol.WireChat, readChat, writeChat}
	case strings.HasSuffix(path, "/responses"):
		format = wire{protocol.WireResponses, readResponses, writeResponses}
	case strings.HasSuffix(path, "/messages"):
		format = wire{protocol.WireAnthropic, readAnthropic, writeAnthropic}
	case strings.HasSuffix(path, ":generateContent"), strings.HasSuffix(path, ":streamGenerateContent"):
		format = wire{protocol.WireGemini, readGemini, writeGemini}
	case strings.HasSuffix(path, "/count_tokens"), strings.HasSuffix(path, ":countTokens"):
		out.whole(http.StatusOK, object{"input_tokens": DefaultUsage.InputTokens, "totalTokens": DefaultUsage.InputTokens})
		return
	case strings.HasSuffix(path, "/models"):
		out.whole(http.StatusOK, object{"object": "list", "data": []object{}, "models": []object{}})
		return
	default:
		out.fail(http.StatusNotFound, "The scripted model has no "+path)
		return
	}
	request := Request{At: arrived, Wire: format.name, Key: keyOf(r), Header: r.Header.Clone(), Body: body.Raw}
	format.read(body, &request)
	if m.Record {
		m.mutex.Lock()
		m.requests = append(m.requests, request)
		m.mutex.Unlock()
	}
	step := m.next(request)
	switch answer, err := step.reply(request, body); {
	case step.Hang:
		<-r.Context().Done()
	case step.Status != 0:
		out.fail(step.Status, cmp.Or(step.Text, fmt.Sprintf("The scripted model answers %d %s.", step.Status, http.StatusText(step.Status))))
	case err != nil:
		out.fail(http.StatusBadRequest, err.Error())
	default:
		format.write(out, answer)
	}
}

func keyOf(r *http.Request) string {
	bearer := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	return cmp.Or(r.Header.Get("X-Api-Key"), r.Header.Get("X-Goog-Api-Key"), bearer, r.URL.Query().Get("key"))
}

func (m *Model) next(request Request) Step {
	script := m.Script
	if len(script) == 0 {
		script = Parse(request.Prompt)
	}
	// A key that is refused from the start is refused for side requests too.
	if len(request.Tools) == 0 && script[0].Status == 0 {
		return Say("Scripted")
	}
	step := Say(lastWord)
	for i, candidate := range script {
		if i == len(request.ToolOutputs) || !candidate.callsTool() {
			step = candidate
			break
		}
	}
	step.Usage = cmp.Or(step.Usage, DefaultUsage)
	return step
}

func (s Step) reply(request Request, body gjson.Result) (answer reply, err error) {
	answer = reply{
		id: fmt.Sprint("scripted_", len(request.ToolOutputs)+1), model: body.Get("model").String(),
		text: s.Text, tool: s.Tool, arguments: s.Arguments, usage: s.Usage, request: body,
	}
	answer.usage.TotalTokens = s.Usage.InputTokens + s.Usage.OutputTokens
	if done := len(request.ToolOutputs); done > 0 {
		answer.text = strings.ReplaceAll(s.Text, "${output}", request.ToolOutputs[done-1])
	}
	if s.Command != "" {
		answer.tool, answer.arguments, err = shellCall(request.Tools, s)
	}
	return answer, err
}

// textOf flattens content, which every wire allows as a string or as parts.
func textOf(content gjson.Result) string {
	if !content.IsArray() {
		return content.String()
	}
	return strings.Join(stringsOf(content.Get("#.text")), "\n")
}

func stringsOf(list gjson.Result) []string {
	var texts []string
	for _, item := range list.Array() {
		texts = append(texts, item.String())
	}
	return texts
}

func encode(value any) string {
	text, _ := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return string(text)
}

// output writes an answer. A client that has left needs no error.
type output struct {
	writer    http.ResponseWriter
	streaming bool
}

func (o *output) whole(status int, body object) {
	o.writer.Header().Set("Content-Type", "application/json")
	o.writer.WriteHeader(status)
	_, _ = io.WriteString(o.writer, encode(body))
}

// fail writes an error in a shape that the clients of every wire read.
func (o *output) fail(status int, message string) {
	o.whole(status, object{"type": "error", "error": object{"type": "scripted_error", "message": message}})
}

// event names itself after its type, where the wire gives it one.
func (o *output) event(body object) {
	name := ""
	if kind, named := body["type"]; named {
		name = fmt.Sprintf("event: %s\n", kind)
	}
	o.send(name + "data: " + encode(body))
}

func (o *output) send(lines string) {
	o.writer.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(o.writer, lines+"\n\n")
	_ = http.NewResponseController(o.writer).Flush()
}
