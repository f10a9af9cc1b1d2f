package protocol

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The event types that move an attempt. Other types are kept and move nothing.
const (
	EventAccepted  = "quest.accepted"
	EventStarted   = "execution.started"
	EventProgress  = "execution.progress"
	EventWaiting   = "execution.waiting"
	EventCompleted = "execution.completed"
	EventFailed    = "execution.failed"
	EventCancelled = "execution.cancelled"
)

// Event is one kaiwu.event/v1.
type Event struct {
	Schema      string    `json:"schema"`
	ID          string    `json:"id"`
	Type        string    `json:"type"`
	Status      string    `json:"status,omitempty"`
	Title       string    `json:"title"`
	Summary     string    `json:"summary,omitempty"`
	ProjectSlug string    `json:"project_slug,omitempty"`
	OccurredAt  time.Time `json:"occurred_at"`
	Payload     Payload   `json:"payload"`
}

// Payload is what KAIWU reads of an event's payload.
type Payload struct {
	Report
	Evidence
}

// Report is the part of a payload that every bridge sends.
type Report struct {
	DispatchID Text `json:"dispatch_id,omitempty"`
	SessionID  Text `json:"session_id,omitempty"`
	Result     Text `json:"result,omitempty"`
	Error      Text `json:"error,omitempty"`
}

// Evidence is the part of a payload that KAIWU's own bridge adds.
type Evidence struct {
	// RefusedDispatchID stands in for DispatchID when a dispatch is replayed, so
	// that the refusal is recorded and the first run stays as it is.
	RefusedDispatchID string   `json:"refused_dispatch_id,omitempty"`
	Reason            Reason   `json:"reason,omitempty"`
	Remedy            string   `json:"remedy,omitempty"`
	Phase             string   `json:"phase,omitempty"`
	HarnessVersion    string   `json:"harness_version,omitempty"`
	Usage             Usage    `json:"usage,omitzero"`
	Checks            []Check  `json:"checks,omitempty"`
	Change            *Change  `json:"change,omitempty"`
	Files             []File   `json:"files,omitempty"`
	RefusedHosts      []string `json:"refused_hosts,omitempty"`
	Notes             []Note   `json:"notes,omitempty"`
}

// The phases of a running attempt.
const (
	PhaseVerifying = "verifying"
	PhasePreparing = "preparing"
	PhaseSetup     = "setup"
	PhaseWorking   = "working"
	PhaseChecking  = "checking"
)

// Text takes any JSON value: other bridges put objects where ours puts a string.
type Text string

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (t *Text) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if kind := decoder.PeekKind(); kind == '"' || kind == 'n' {
		return json.UnmarshalDecode(decoder, (*string)(t))
	}
	value, err := decoder.ReadValue()
	*t = Text(value)
	return err
}

// A JavaScript bridge that cuts a title can leave half of a surrogate pair.
var allowLoneSurrogates = jsontext.AllowInvalidUTF8(true)

// ParseEvent reads one line of an Inbox. It holds the line to the rules of
// schemas/event-v1.schema.json without the cost of a general validator.
func ParseEvent(line []byte) (*Event, error) {
	if !utf8.Valid(line) {
		return nil, errors.New("the line is not UTF-8")
	}
	var wire struct {
		Event
		OccurredAt string         `json:"occurred_at"`
		Payload    jsontext.Value `json:"payload"`
	}
	if err := json.Unmarshal(line, &wire, allowLoneSurrogates); err != nil {
		return nil, describeJSONFault(err)
	}
	if isTooDeep(line) {
		return nil, fmt.Errorf("the line is nested over the limit of %d levels", MaxEventDepth)
	}
	event := &wire.Event
	if err := event.checkFields(); err != nil {
		return nil, err
	}
	var err error
	if event.OccurredAt, err = ParseTime(wire.OccurredAt); err != nil {
		return nil, fmt.Errorf("occurred_at: %w", err)
	}
	switch wire.Payload.Kind() {
	case 0, 'n':
	case '{':
		if json.Unmarshal(wire.Payload, &event.Payload, allowLoneSurrogates) != nil {
			event.Payload, err = parseForeignPayload(wire.Payload)
		}
	default:
		err = errors.New("payload must be an object or null")
	}
	return event, err
}

// parseForeignPayload is for a bridge that gives our names another meaning, or
// spells a count as 1200.0 or "1200". What is no count is none.
func parseForeignPayload(payload []byte) (Payload, error) {
	var loose struct {
		Report
		Reason Text `json:"reason"`
		Usage  Text `json:"usage"`
	}
	err := json.Unmarshal(payload, &loose, allowLoneSurrogates)
	var counts map[string]Text
	_ = json.Unmarshal([]byte(loose.Usage), &counts)
	count := func(name string) int64 {
		if number, err := strconv.ParseFloat(string(counts[name]), 64); err == nil && number > 0 && number < math.MaxInt64 {
			return int64(number)
		}
		return 0
	}
	usage := Usage{InputTokens: count("input_tokens"), CachedInputTokens: count("cached_input_tokens"), OutputTokens: count("output_tokens")}
	return Payload{loose.Report, Evidence{Reason: Reason(loose.Reason), Usage: usage}}, err
}

// isTooDeep keeps out an event that no timeline or export could hold in turn.
func isTooDeep(line []byte) bool {
	if bytes.Count(line, []byte("{"))+bytes.Count(line, []byte("[")) <= MaxEventDepth {
		return false
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(line), allowLoneSurrogates)
	for decoder.StackDepth() <= MaxEventDepth {
		if _, err := decoder.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

func (e *Event) checkFields() error {
	if e.Schema == "" {
		return fmt.Errorf("schema is missing, and must be %q", EventSchema)
	} else if e.Schema != EventSchema {
		return fmt.Errorf("schema must be %q, not %.64q", EventSchema, e.Schema)
	}
	for _, field := range []struct {
		name, value string
		required    bool
	}{
		{"id", e.ID, true}, {"type", e.Type, true}, {"title", e.Title, true},
		{"status", e.Status, false}, {"project_slug", e.ProjectSlug, false},
	} {
		if field.required && field.value == "" {
			return fmt.Errorf("%s is missing or empty", field.name)
		}
		if utf8.RuneCountInString(field.value) > MaxTitleRunes {
			return fmt.Errorf("%s is over %d characters", field.name, MaxTitleRunes)
		}
	}
	return nil
}

func describeJSONFault(err error) error {
	if mismatch, ok := errors.AsType[*json.SemanticError](err); ok && mismatch.JSONPointer == "" {
		return errors.New("the line is not a JSON object")
	}
	return ExplainJSON(err)
}
