package protocol

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// ExplainJSON words a decoder's error for whoever wrote the JSON: by its place,
// with no Go type, and with no value, which may be a key.
func ExplainJSON(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && errors.Is(err, jsontext.ErrDuplicateName) {
		return fmt.Errorf("%s is a duplicate", placeOf(syntax.JSONPointer))
	} else if ok {
		return fmt.Errorf("not valid JSON at byte %d: %w", syntax.ByteOffset+1, syntax.Err)
	}
	mismatch, ok := errors.AsType[*json.SemanticError](err)
	if !ok || mismatch.GoType == nil {
		return err
	}
	wanted := map[reflect.Kind]string{
		reflect.String: "a string", reflect.Bool: "true or false", reflect.Slice: "a list", reflect.Float64: "a number",
		reflect.Int: "a whole number within its limits", reflect.Int64: "a whole number within its limits",
	}[mismatch.GoType.Kind()]
	if mismatch.GoType.Name() == "Time" {
		wanted = "an RFC 3339 time such as 2026-08-10T10:00:00+08:00"
	} else if wanted == "" {
		wanted = "an object"
	}
	return fmt.Errorf("%s must be %s", placeOf(mismatch.JSONPointer), wanted)
}

func placeOf(pointer jsontext.Pointer) string {
	if pointer == "" {
		return "it"
	}
	return fmt.Sprintf("%.200s", strings.TrimPrefix(string(pointer), "/"))
}
