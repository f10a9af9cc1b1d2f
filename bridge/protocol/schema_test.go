package protocol_test

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
)

type object = map[string]any

// eachVariant calls check with the document, each field in turn left out or replaced.
func eachVariant(t *testing.T, document object, values []any, check func(label string, text []byte)) {
	for _, field := range slices.AppendSeq([]string{"unknown"}, maps.Keys(document)) {
		for i := range len(values) + 1 {
			variant := maps.Clone(document)
			if delete(variant, field); i < len(values) {
				variant[field] = values[i]
			}
			text, err := json.Marshal(variant)
			require.NoError(t, err)
			check(fmt.Sprintf("%s = %.40v", field, variant[field]), text)
		}
	}
}

func TestParseEventAgreesWithTheEventSchema(t *testing.T) {
	text, err := protocol.Schemas.ReadFile("schemas/event-v1.schema.json")
	require.NoError(t, err)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	require.NoError(t, compiler.AddResource("urn:event", document))
	schema := compiler.MustCompile("urn:event")
	event := object{
		"schema": protocol.EventSchema, "id": "1", "type": "t", "status": "s", "title": "t", "summary": "s",
		"project_slug": "p", "occurred_at": "2026-08-10T10:00:00+08:00", "payload": object{},
	}
	values := []any{
		nil, "", "x", 1, true, []any{}, object{}, object{"usage": "many", "result": object{}}, strings.Repeat("长", 255), strings.Repeat("长", 256),
		"2026-08-10t10:00:00.123456789012z", "2016-12-31T23:59:60Z", "2026-08-10T10:00:00", "2026-02-30T10:00:00Z", "2026-08-10T1:00:00Z",
		"2026-08-10T10:00:00,5Z", "2026-08-10T10:00:00+0800", "2026-08-10",
	}

	eachVariant(t, event, values, func(label string, line []byte) {
		instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(line))
		require.NoError(t, err)
		_, err = protocol.ParseEvent(line)
		require.Equal(t, schema.Validate(instance) == nil, err == nil, "%s: %v", label, err)
	})
}

func TestAnEnvelopeNeedsEveryFieldAndTakesNoOther(t *testing.T) {
	envelope := object{
		"schema": protocol.QuestSchema, "id": "0199c2f4-7a10-7c3e-9b52-6f1d2e8a4c07", "quest_id": 3, "attempt": 1, "title": "t", "goal": "g",
		"project": object{"id": 1, "name": "n", "slug": "s"}, "acceptance_criteria": []any{"c"}, "constraints": []any{}, "verification": []any{},
		"risk_level": "low", "requires_write": false, "created_at": "2026-08-10T10:00:00Z",
		"approval": object{"status": "approved", "approved_at": "2026-08-10T10:00:00Z"},
	}
	values := []any{
		nil, "", 0, []any{""}, "00000000-0000-0000-0000-000000000000",
		object{"status": "pending", "approved_at": "2026-08-10T10:00:00Z"}, object{"id": 1, "name": "n", "slug": "s", "path": "/"},
	}

	var accepted []string
	eachVariant(t, envelope, values, func(label string, text []byte) {
		if _, err := protocol.ParseEnvelope(text); err == nil {
			accepted = append(accepted, label)
		}
	})

	require.ElementsMatch(t, []string{
		"unknown = <nil>", "project = <nil>", "title = 00000000-0000-0000-0000-000000000000", "goal = 00000000-0000-0000-0000-000000000000",
	}, accepted)
}
