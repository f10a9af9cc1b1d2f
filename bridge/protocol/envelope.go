package protocol

import (
	"bytes"
	"embed"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// The values of the wire files' schema fields.
const (
	QuestSchema    = "kaiwu.quest/v1"
	EventSchema    = "kaiwu.event/v1"
	StatusSchema   = "kaiwu.execution-status/v1"
	ApprovalSchema = "kaiwu.approval/v1"
)

// Schemas holds the JSON Schemas of the two public wire files.
//
//go:embed schemas/*.json
var Schemas embed.FS

var byteOrderMark = []byte("\ufeff")

// Brief is what a Quest asks of the agent.
type Brief struct {
	Title              string   `json:"title"`
	Goal               string   `json:"goal"`
	AcceptanceCriteria []string `json:"acceptance_criteria"`
	Constraints        []string `json:"constraints"`
	Verification       []string `json:"verification" doc:"Prose for the agent on how to check its work."`
	RiskLevel          string   `json:"risk_level" enum:"low,medium,high"`
	RequiresWrite      bool     `json:"requires_write"`
}

// Envelope is quest.json.
type Envelope struct {
	Schema  string `json:"schema"`
	ID      string `json:"id"`
	QuestID int64  `json:"quest_id"`
	Attempt int    `json:"attempt"`
	Brief
	Project   *EnvelopeProject `json:"project"`
	Approval  EnvelopeApproval `json:"approval"`
	CreatedAt Time             `json:"created_at"`
}

// EnvelopeProject names the Quest's project.
type EnvelopeProject struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
	Slug string `json:"slug"`
}

// EnvelopeApproval is the envelope's own word that it was approved. Only the
// signature in approval.json proves it.
type EnvelopeApproval struct {
	Status     string `json:"status"`
	ApprovedAt Time   `json:"approved_at"`
}

// ParseEnvelope reads a quest.json and checks it against its schema.
func ParseEnvelope(text []byte) (*Envelope, error) {
	if len(text) > MaxEnvelopeBytes {
		return nil, fmt.Errorf("the envelope is over the limit of %d MiB", MaxEnvelopeBytes>>20)
	}
	var document map[string]any
	if err := json.Unmarshal(bytes.TrimPrefix(text, byteOrderMark), &document); err != nil {
		return nil, ExplainJSON(err)
	}
	if err := checkQuestSchema(document); err != nil {
		return nil, err
	}
	// The schema counts 12.0 as an integer; a round trip spells it 12.
	normal, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	var envelope Envelope
	return &envelope, json.Unmarshal(normal, &envelope)
}

// Time reads every form of RFC 3339, of which package time reads a subset.
type Time struct{ time.Time }

// UnmarshalJSON implements json.Unmarshaler.
func (t *Time) UnmarshalJSON(quoted []byte) (err error) {
	var text string
	if err := json.Unmarshal(quoted, &text); err != nil {
		return err
	}
	t.Time, err = ParseTime(text)
	return err
}

// ParseTime also takes what RFC 3339 allows and time.Parse refuses: lower
// case, a space before the hour, and a leap second.
func ParseTime(text string) (time.Time, error) {
	normal := strings.Replace(strings.ToUpper(text), " ", "T", 1)
	const seconds = len("2006-01-02T15:04:")
	if len(normal) > seconds && strings.HasPrefix(normal[seconds:], "60") {
		normal = normal[:seconds] + "59" + normal[seconds+2:]
	}
	var parsed time.Time
	// time.Parse is also wider than the RFC: it takes 1:04, a decimal comma, and the offsets +24:00 and +00:60.
	wellFormed := len(normal) > seconds && normal[seconds-1] == ':' && !strings.Contains(normal, ",")
	if wellFormed && !strings.HasSuffix(normal, "Z") {
		hours, minutes, _ := strings.Cut(normal[len(normal)-len("08:00"):], ":")
		wellFormed = hours < "24" && minutes < "60"
	}
	if !wellFormed || parsed.UnmarshalText([]byte(normal)) != nil {
		return parsed, fmt.Errorf("%.64q is not an RFC 3339 time such as 2026-08-10T10:00:00+08:00", text)
	}
	return parsed, nil
}
