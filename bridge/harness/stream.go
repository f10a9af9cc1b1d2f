package harness

import (
	"iter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// Events yields each line of standard output that is JSON.
func (p Process) Events() iter.Seq[gjson.Result] {
	return func(yield func(gjson.Result) bool) {
		for line := range p.Lines(p.Stdout) {
			if gjson.ValidBytes(line) && !yield(gjson.ParseBytes(line)) {
				return
			}
		}
	}
}

// Object is a piece of a harness's configuration.
type Object = map[string]any

// JSON encodes configuration: maps, lists, strings and numbers, which cannot fail.
func JSON(value any) string {
	text, _ := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return string(text)
}

// WithPath returns a command line that runs args with folder first on PATH.
func WithPath(folder string, args []string) []string {
	return append([]string{"/bin/sh", "-c", `PATH=$0:$PATH exec "$@"`, folder}, args...)
}
