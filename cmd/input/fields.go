package input

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Decode reads JSON or YAML into a struct by its JSON names. What is absent
// stays as it is. A value takes the type of its field, so `title: 123` is text.
func Decode(text string, into any) error {
	// A chat's answer comes in a code fence. Its first line stays, so that lines keep their numbers.
	text = regexp.MustCompile("(?s)^(\\s*)```\\w* *(\n.*\n)```\\s*$").ReplaceAllString(text, "$1$2")
	document := jsontext.Value(text)
	if !document.IsValid(jsontext.AllowDuplicateNames(true)) {
		var err error
		if document, err = yamlToJSON(text); err != nil {
			return err
		}
	}
	if document.Kind() != '{' {
		return errors.New("it holds no fields. Write a JSON object, or YAML lines such as `title: Fix the login`.")
	}
	err := json.Unmarshal(document, into, json.RejectUnknownMembers(true), json.WithUnmarshalers(json.JoinUnmarshalers(
		json.UnmarshalFromFunc(scalar(func(text string) (string, error) { return text, nil })),
		json.UnmarshalFromFunc(scalar(ParseBool)),
		json.UnmarshalFromFunc(scalar(func(text string) (int, error) { return strconv.Atoi(strings.TrimSuffix(text, ".0")) })),
		json.UnmarshalFromFunc(scalar(ParseCount)),
		json.UnmarshalFromFunc(oneOrMany[string]),
		json.UnmarshalFromFunc(oneOrMany[int64]),
	)))
	return explain(err, into)
}

// ParseBool takes the words that YAML's writers use.
func ParseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, errors.New("it must be true or false")
}

// ParseCount reads a whole number, also one such as 500_000, 500k or 2m.
func ParseCount(text string) (int64, error) {
	digits := strings.TrimSuffix(strings.ToLower(strings.ReplaceAll(text, "_", "")), ".0")
	if stem, ok := strings.CutSuffix(digits, "k"); ok && stem != "" {
		digits = stem + "000"
	} else if stem, ok := strings.CutSuffix(digits, "m"); ok && stem != "" {
		digits = stem + "000000"
	}
	count, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return 0, errors.New("it must be a whole number, such as 500000 or 500k")
	}
	return count, nil
}

func scalar[T any](parse func(string) (T, error)) func(*jsontext.Decoder, *T) error {
	return func(decoder *jsontext.Decoder, value *T) error {
		if kind := decoder.PeekKind(); kind == '{' || kind == '[' || kind == 'n' {
			return errors.ErrUnsupported
		}
		token, err := decoder.ReadToken()
		if err == nil {
			*value, err = parse(token.String())
		}
		return err
	}
}

func oneOrMany[T any](decoder *jsontext.Decoder, list *[]T) error {
	if kind := decoder.PeekKind(); kind == '[' || kind == 'n' {
		return errors.ErrUnsupported
	}
	*list = make([]T, 1)
	return json.UnmarshalDecode(decoder, &(*list)[0])
}

func explain(err error, into any) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && errors.Is(err, jsontext.ErrDuplicateName) {
		return fmt.Errorf("the field %q is given twice.", syntax.JSONPointer.LastToken())
	}
	fault, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	field, item, inList := strings.Cut(strings.TrimPrefix(string(fault.JSONPointer), "/"), "/")
	if index, err := strconv.Atoi(item); err == nil {
		field += fmt.Sprintf(", item %d", index+1)
	} else if inList {
		field += "/" + item
	}
	if errors.Is(err, json.ErrUnknownName) {
		return fmt.Errorf("there is no field %q. The fields are %s.", field, strings.Join(slices.Sorted(maps.Keys(Fields(into))), ", "))
	}
	wanted := map[reflect.Kind]string{
		reflect.String: "text. In YAML, put quotes around text that holds `: ` or starts with a bracket",
		reflect.Bool:   "true or false", reflect.Slice: "a list", reflect.Int: "a whole number", reflect.Int64: "a whole number",
		reflect.Struct: "a set of fields",
	}
	kind := fault.GoType
	for kind != nil && kind.Kind() == reflect.Pointer {
		kind = kind.Elem()
	}
	if kind == nil || wanted[kind.Kind()] == "" {
		return err
	}
	return fmt.Errorf("%s: it must be %s.", field, wanted[kind.Kind()])
}

// Fields returns the fields of the struct that value points at, by their JSON names.
func Fields(value any) map[string]reflect.Value {
	fields, target := map[string]reflect.Value{}, reflect.ValueOf(value).Elem()
	for _, field := range reflect.VisibleFields(target.Type()) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			fields[name] = target.FieldByIndex(field.Index)
		}
	}
	return fields
}
