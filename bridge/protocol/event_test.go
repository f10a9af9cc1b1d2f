package protocol_test

import (
	"bytes"
	"crypto/ed25519"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
)

func eventWith(members string) string {
	return `{"schema":"kaiwu.event/v1","id":"e1","type":"execution.started","title":"Started","occurred_at":"2026-08-10T10:00:00+08:00",` + members + `}`
}

func TestAnEventIsReadAsOtherBridgesWriteIt(t *testing.T) {
	t.Parallel()
	for members, want := range map[string]protocol.Report{
		`"status":null,"summary":null,"project_slug":null,"payload":null`:               {},
		`"vendor":{"x":[1]},"payload":{"dispatch_id":"d","result":null}`:                {DispatchID: "d"},
		`"payload":{"result":{"a":1},"error":["x"],"session_id":7}`:                     {Result: `{"a":1}`, Error: `["x"]`, SessionID: "7"},
		`"payload":{"dispatch_id":"d","files":["a.go"],"usage":"much"}`:                 {DispatchID: "d"},
		`"payload":{"result":"\u5f00\/\ud83d"}`:                                         {Result: "开/\ufffd"},
		`"deep":` + strings.Repeat("[", 199) + strings.Repeat("]", 199):                 {},
		`"wide":[` + strings.Repeat("{},", 999) + `"` + strings.Repeat("[", 999) + `"]`: {},
	} {
		event, err := protocol.ParseEvent([]byte(eventWith(members)))
		require.NoError(t, err, members)
		require.Equal(t, want, event.Payload.Report)
	}
}

func TestABadEventSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	changed := func(from, to string) string { return strings.Replace(eventWith(`"n":1`), from, to, 1) }
	for line, cause := range map[string]string{
		`[1]`:                          "not a JSON object",
		`{"id":}`:                      "not valid JSON at byte 7",
		changed("/v1", "/v2"):          `schema must be "kaiwu.event/v1"`,
		changed(`"e1"`, `1`):           "id must be a string",
		changed(`"Started"`, `null`):   "title is missing or empty",
		changed("Started", "\xbf\xaa"): "not UTF-8",
		changed("+08:00", ""):          "occurred_at",
		eventWith(`"payload":"text"`):  "payload must be an object or null",
		eventWith(`"id":"e2"`):         "duplicate",
		changed("Started", strings.Repeat("长", 256)):                               "title is over 255 characters",
		eventWith(`"deep":` + strings.Repeat("[", 200) + strings.Repeat("]", 200)): "over the limit of 200 levels",
	} {
		_, err := protocol.ParseEvent([]byte(line))
		require.ErrorContains(t, err, cause)
	}
}

func TestEveryFormOfRFC3339IsRead(t *testing.T) {
	t.Parallel()
	want := time.Date(2016, 12, 31, 23, 59, 59, 0, time.UTC)
	for _, text := range []string{
		"2016-12-31T23:59:59Z", "2016-12-31t23:59:59z", "2016-12-31 23:59:59-00:00", "2017-01-01T07:59:59+08:00",
		"2016-12-31T23:59:59.000000000001Z", "2016-12-31T23:59:60Z", "2017-01-01T05:44:60+05:45",
	} {
		parsed, err := protocol.ParseTime(text)
		require.NoError(t, err)
		require.True(t, want.Equal(parsed), text)
	}
	for _, text := range []string{"", "2016-12-31", "2016-12-31T23:59:59", "2016-12-31T3:59:59Z", "2016-02-30T00:00:00Z", "2016-12-31T23:59:59,5Z", "2016-12-31T23:59:59+24:00"} {
		_, err := protocol.ParseTime(text)
		require.ErrorContains(t, err, "is not an RFC 3339 time")
	}
}

func FuzzATimeIsReadOnlyIfItFitsTheGrammar(f *testing.F) {
	grammar := regexp.MustCompile(`^(\d{4}-\d\d-\d\d)[Tt ]([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)(\.\d+)?([Zz]|[+-]([01]\d|2[0-3]):[0-5]\d)$`)
	f.Add("2016-12-31t23:59:60.5z")
	f.Add("9999-12-31 23:59:59-08:00")
	f.Fuzz(func(t *testing.T, text string) {
		valid := false
		if match := grammar.FindStringSubmatch(text); match != nil {
			_, err := time.Parse(time.DateOnly, match[1])
			valid = err == nil
		}
		parsed, err := protocol.ParseTime(text)
		require.Equal(t, valid, err == nil, "%q: %v", text, err)
		if valid {
			_, err := json.Marshal(parsed)
			require.NoError(t, err)
		}
	})
}

func FuzzAnEventThatIsReadFitsItsSchemaAndCanBeWrittenAgain(f *testing.F) {
	text, err := protocol.Schemas.ReadFile("schemas/event-v1.schema.json")
	require.NoError(f, err)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	require.NoError(f, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(f, compiler.AddResource("urn:kaiwu:event:v1", document))
	schema := compiler.MustCompile("urn:kaiwu:event:v1")
	f.Add([]byte(eventWith(`"status":null,"payload":{"dispatch_id":"d","result":{"a":[1]},"usage":{"input_tokens":1},"checks":[{"command":"x"}]}`)))
	f.Add([]byte(eventWith(`"summary":"\ud83d","project_slug":"p"`)))
	f.Fuzz(func(t *testing.T, line []byte) {
		event, err := protocol.ParseEvent(line)
		if err != nil {
			return
		}
		instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(line))
		require.NoError(t, err)
		require.NoError(t, schema.Validate(instance))
		written, err := json.Marshal(event)
		require.NoError(t, err)
		again, err := protocol.ParseEvent(written)
		require.NoError(t, err)
		require.Equal(t, event.Payload.Report, again.Payload.Report)
		require.True(t, event.OccurredAt.Equal(again.OccurredAt))
	})
}

func FuzzAnEnvelopeThatIsReadSurvivesBeingWritten(f *testing.F) {
	seed, err := json.Marshal(protocol.Envelope{
		Schema: protocol.QuestSchema, ID: "7fb9c8df-1d08-4eb0-8685-000000000001", QuestID: 1, Attempt: 1,
		Brief:   protocol.Brief{Title: "开物", Goal: "Do it", AcceptanceCriteria: []string{"Done"}, RiskLevel: "low"},
		Project: &protocol.EnvelopeProject{ID: 1, Name: "Sample", Slug: "sample"}, Approval: protocol.EnvelopeApproval{Status: "approved"},
	})
	require.NoError(f, err)
	_, err = protocol.ParseEnvelope(seed)
	require.NoError(f, err)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, text []byte) {
		envelope, err := protocol.ParseEnvelope(text)
		if err != nil {
			return
		}
		require.Equal(t, "approved", envelope.Approval.Status)
		written, err := json.Marshal(envelope)
		require.NoError(t, err)
		again, err := protocol.ParseEnvelope(written)
		require.NoError(t, err)
		require.Equal(t, envelope.Brief, again.Brief)
		require.Equal(t, envelope.QuestID, again.QuestID)
	})
}

func FuzzOnlyWhatWasSignedVerifies(f *testing.F) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	public, _ := key.Public().(ed25519.PublicKey)
	approval := protocol.Approval{Schema: protocol.ApprovalSchema, ApprovalID: 7, Terms: protocol.Terms{Checks: []string{"make <测试>"}, TokenBudget: 1000}}
	signed, err := protocol.Sign(approval, key)
	require.NoError(f, err)
	want, err := json.Marshal(approval)
	require.NoError(f, err)
	compact := jsontext.Value(bytes.Clone(signed))
	require.NoError(f, compact.Compact())
	for _, seed := range [][]byte{signed, compact} {
		require.NoError(f, protocol.Verify(seed, public, new(protocol.Approval)))
		f.Add(seed)
	}
	f.Add(bytes.Replace(signed, []byte("1000"), []byte("9000"), 1))
	f.Fuzz(func(t *testing.T, text []byte) {
		var read protocol.Approval
		if protocol.Verify(text, public, &read) == nil {
			got, err := json.Marshal(read)
			require.NoError(t, err)
			require.Equal(t, string(want), string(got))
		}
	})
}
