package protocol

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/google/uuid"
)

// checkQuestSchema names every field of an envelope that breaks its schema.
func checkQuestSchema(document map[string]any) error {
	text, err := Schemas.ReadFile("schemas/quest-v1.schema.json")
	var root jsonschema.Schema
	if err := errors.Join(err, root.UnmarshalJSON(text)); err != nil {
		return err
	}
	if faults := objectFaults(root.Defs, &root, "", document); faults != nil {
		return fmt.Errorf("not a %s: %s", QuestSchema, strings.Join(faults, "; "))
	}
	return nil
}

// objectFaults goes field by field, since the validator stops at one fault. No
// object of the schema takes a field that it does not name.
func objectFaults(defs map[string]*jsonschema.Schema, schema *jsonschema.Schema, prefix string, object map[string]any) (faults []string) {
	for _, name := range schema.Required {
		if _, present := object[name]; !present {
			faults = append(faults, prefix+name+" is missing")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		field := schema.Properties[name]
		if nested, ok := object[name].(map[string]any); field == nil {
			faults = append(faults, fmt.Sprintf("%s%.64s: there is no such field", prefix, name))
		} else if ok && field.Properties != nil {
			faults = append(faults, objectFaults(defs, field, name+".", nested)...)
		} else if err := checkValue(defs, *field, object[name]); err != nil {
			faults = append(faults, fmt.Sprintf("%s%s: %.400s", prefix, name, strings.ReplaceAll(err.Error(), "<invalid reflect.Value>", "null")))
		}
	}
	return faults
}

func checkValue(defs map[string]*jsonschema.Schema, field jsonschema.Schema, value any) error {
	field.Defs = defs
	resolved, err := field.Resolve(nil)
	if err == nil {
		err = resolved.Validate(value)
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	// The validator takes a format as a note only.
	switch text, _ := value.(string); {
	case err != nil:
	case field.Format == "uuid" && (len(text) != len(uuid.Nil.String()) || uuid.Validate(text) != nil):
		err = fmt.Errorf("%.64q is not a UUID", text)
	case field.Ref == "#/$defs/time":
		_, err = ParseTime(text)
	}
	return err
}
