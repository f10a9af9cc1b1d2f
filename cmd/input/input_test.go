package input_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"kaiwu/cmd/input"
)

type fields struct {
	Title  *string  `json:"title"`
	Checks []string `json:"checks"`
	Write  *bool    `json:"write"`
	Budget *int64   `json:"budget"`
}

func read(t *testing.T, content string) (got fields, err error) {
	path := filepath.Join(t.TempDir(), "quest")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	text, err := input.Text(path)
	if err == nil {
		err = input.Decode(text, &got)
	}
	return got, err
}

func TestAFileMeansTheSameHoweverItIsSaved(t *testing.T) {
	for _, content := range []string{
		`{"title": "1.10", "checks": ["true"], "write": true, "budget": 2000}`,
		"\ufeff{\r\n\t\"title\": 1.10,\r\n\t\"checks\": [\"true\",],\r\n\t\"write\": \"true\", \"budget\": \"2000\",\r\n}",
		"```yaml\ntitle: '1.10'\nchecks: [true]\nwrite: true\nbudget: 2000.0\n```\n",
		"title: 1.10\nchecks:\n- true\nwrite: Yes\nbudget: 2_000",
		"\ufeff---\r\ntitle:\t1.10  # a comment\r\nchecks:\ttrue\r\nwrite:\ton\r\nbudget: 2k\r\n---\r\n",
	} {
		got, err := read(t, content)
		require.NoError(t, err, content)
		require.Equal(t, fields{new("1.10"), []string{"true"}, new(true), new(int64(2000))}, got, content)
	}
}

func TestWhatCouldBeMisreadIsRefusedWithItsCause(t *testing.T) {
	for content, cause := range map[string]string{
		"":                              "holds no fields",
		"just words":                    "holds no fields",
		"titel: x":                      `no field "titel". The fields are budget, checks, title, write`,
		"title: a\ntitle: b":            `"title" is given twice`,
		"title: Fix #12":                `line 1: YAML would drop "#12"`,
		"title: #12 is broken":          `line 1: YAML would drop "#12 is broken"`,
		"checks:\n  - ! grep -r TODO .": "line 2: YAML would drop the word that starts with `!`",
		"checks:\n  - a\n  - Note: b":   "checks, item 2: it must be text",
		"title：a\nwrite: no":            "an ASCII colon",
		"write: maybe":                  "write: it must be true or false",
		"budget: 1.5":                   "budget: it must be a whole number",
		"title: a\n---\ntitle: b":       "line 3: a second document",
		"title: a\n\tchecks: b":         "line 2",
		"checks: &a [*a]":               "line 1",
		"title: \xd0\xde\xb8\xb4":       "not UTF-8",
		strings.Repeat("#", 3<<20):      "over the limit",
	} {
		_, err := read(t, content)
		require.ErrorContains(t, err, cause, "%.40q", content)
	}
}

func FuzzTextComesBackFromTheEditorAsItWent(f *testing.F) {
	for _, seed := range []string{"plain", "007", "null", "! x", "a #1", "a: b", "one\n\n  two", " lead\nx", "\ttab\n", "a\u2028b", "title: [x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		_ = input.Decode(text, new(fields))
		before, after := fields{Title: &text, Checks: []string{text, "x"}}, fields{}
		encoded, err := json.Marshal(before)
		require.NoError(t, err)
		edited, err := input.JSONToYAML(encoded)
		require.NoError(t, err)
		require.NoError(t, input.Decode(edited, &after), edited)
		require.Equal(t, before, after, edited)
	})
}
