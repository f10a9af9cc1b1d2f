package cmd

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"kaiwu/bridge/protocol"
	"kaiwu/cmd/input"
	"kaiwu/cmd/view"
)

// validation is what `kaiwu validate` found.
type validation struct {
	Valid      bool        `json:"valid"`
	Schema     string      `json:"schema"`
	Events     int         `json:"events"`
	Duplicates int         `json:"duplicates"`
	Errors     []lineFault `json:"errors"`
}

type lineFault struct {
	Line  int64  `json:"line,omitzero"`
	Cause string `json:"cause"`
}

func validateCommand() *cobra.Command {
	return verb("validate FILE", "Check a quest.json or an events.jsonl, or - for standard input", func(s *session, args []string) error {
		file, err := input.Open(args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		found, err := validateWire(file)
		if err != nil {
			return err
		}
		s.print(found, func() { printValidation(s, input.Label(args[0]), found) })
		return failUnless(found.Valid)
	})
}

func printValidation(s *session, name string, found validation) {
	for _, fault := range found.Errors {
		if fault.Line > 0 {
			s.out.Say(name, ":", fault.Line, ": ", fault.Cause)
		} else {
			s.out.Say(name, ": ", fault.Cause)
		}
	}
	if found.Schema == protocol.EventSchema {
		s.out.Say(view.Mark(found.Valid), view.Count(found.Events, "valid event"), ", ", view.Count(found.Duplicates, "duplicate"), ", ", view.Count(len(found.Errors), "bad line"), ".")
	} else if found.Valid {
		s.out.Say(view.Mark(true), "A valid ", found.Schema, ".")
	}
}

func validateWire(file io.Reader) (found validation, err error) {
	head, err := io.ReadAll(io.LimitReader(file, protocol.MaxEnvelopeBytes+1))
	switch {
	case err != nil:
		return found, err
	case len(bytes.Trim(head, " \t\r\n\ufeff")) == 0:
		found.Errors = []lineFault{{Cause: "it is empty"}}
	case bytes.HasPrefix(head, []byte{0xff, 0xfe}) || bytes.HasPrefix(head, []byte{0xfe, 0xff}):
		found.Errors = []lineFault{{Cause: "it is UTF-16, and a wire file is UTF-8"}}
	case isEnvelope(head):
		found.Schema = protocol.QuestSchema
		if _, err := protocol.ParseEnvelope(head); err != nil {
			found.Errors = []lineFault{{Cause: err.Error()}}
		}
	case bytes.Count(bytes.TrimSpace(head), []byte("\n")) > 0 && jsontext.Value(bytes.TrimPrefix(head, []byte("\ufeff"))).IsValid():
		found.Errors = []lineFault{{Cause: "it is no quest.json, and no Inbox either: that has one whole event on each line, with no array around them"}}
	default:
		found, err = validateEvents(io.MultiReader(bytes.NewReader(head), file))
	}
	found.Valid = len(found.Errors) == 0
	return found, err
}

// isEnvelope goes by the first object's schema and, where that names neither
// file, by the fields that only one of them has.
func isEnvelope(text []byte) bool {
	decoder := jsontext.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte("\ufeff"))), jsontext.AllowInvalidUTF8(true))
	votes := 0
	for token, err := decoder.ReadToken(); err == nil && decoder.StackDepth() > 0; token, err = decoder.ReadToken() {
		_, read := decoder.StackIndex(1)
		if decoder.StackDepth() > 1 || token.Kind() != '"' {
			continue
		}
		switch word, isName := token.String(), read%2 == 1; {
		case !isName && decoder.StackPointer() == "/schema" && (word == protocol.QuestSchema || word == protocol.EventSchema):
			return word == protocol.QuestSchema
		case isName && (word == "quest_id" || word == "goal" || word == "acceptance_criteria" || word == "approval"):
			votes++
		case isName && (word == "type" || word == "occurred_at" || word == "payload"):
			votes--
		}
	}
	// What is no JSON from its start, such as a file in a code fence, has only its words.
	return votes > 0 || votes == 0 && bytes.Contains(text, []byte(`"`+protocol.QuestSchema+`"`)) && !bytes.Contains(text, []byte(`"`+protocol.EventSchema+`"`))
}

// validateEvents judges each line as a sync would.
func validateEvents(file io.Reader) (validation, error) {
	type sighting struct {
		line    int64
		content [sha256.Size]byte
	}
	found, seen := validation{Schema: protocol.EventSchema}, map[string]sighting{}
	for line, err := range protocol.Lines(file, protocol.Position{}) {
		if err != nil {
			return found, err
		} else if len(line.Text) == 0 && !line.TooLong {
			continue
		}
		event, err := line.Event()
		if line.Unfinished && !line.TooLong {
			found.Errors = append(found.Errors, lineFault{line.Number, "the last line is unfinished; a sync waits for the rest of it"})
			continue
		} else if err != nil {
			found.Errors = append(found.Errors, lineFault{line.Number, err.Error()})
			continue
		}
		content := jsontext.Value(line.Text).Clone()
		if content.Canonicalize() != nil {
			content = line.Text
		}
		switch first, known := seen[event.ID]; {
		case !known:
			seen[event.ID] = sighting{line.Number, sha256.Sum256(content)}
			found.Events++
		case first.content == sha256.Sum256(content):
			found.Duplicates++
		default:
			found.Errors = append(found.Errors, lineFault{line.Number, fmt.Sprintf("id %q is on line %d with other content", event.ID, first.line)})
		}
	}
	return found, nil
}
