package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// yamlToJSON keeps every scalar as the text that was written, so that 1.10 and
// no are not changed before the field's type is known.
func yamlToJSON(text string) (jsontext.Value, error) {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("it is neither JSON nor YAML: %s.%s", strings.TrimPrefix(err.Error(), "yaml: "), likelyCause(text))
		}
		if content := document.Content[0]; !isNull(content) {
			documents = append(documents, content)
		}
	}
	if len(documents) == 0 {
		return nil, nil
	} else if len(documents) > 1 {
		return nil, fmt.Errorf("line %d: a second document starts. Put each in a file of its own.", documents[1].Line)
	}
	var out bytes.Buffer
	converter := converter{jsontext.NewEncoder(&out, jsontext.AllowDuplicateNames(true)), nil}
	for line := range strings.Lines(text) {
		converter.lines = append(converter.lines, []rune(line))
	}
	err := converter.write(documents[0])
	return out.Bytes(), err
}

func likelyCause(text string) string {
	switch {
	case regexp.MustCompile(`(?m)^\s*(//|/\*)`).MatchString(text):
		return " JSON has no comments, and YAML's start with #."
	case regexp.MustCompile(`(?m)^\w+(：|:[^ \t\n])`).MatchString(text):
		return " Put an ASCII colon and a plain space after each field's name."
	}
	return ""
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

type converter struct {
	*jsontext.Encoder
	lines [][]rune
}

func (c converter) write(node *yaml.Node) error {
	switch {
	case c.OutputOffset() > 2*MaxBytes:
		return fmt.Errorf("its aliases take it over the limit of %d MiB.", MaxBytes>>20)
	case c.startsWithTag(node):
		return fmt.Errorf("line %d: YAML would drop the word that starts with `!`. Put quotes around the text.", node.Line)
	case node.Style == 0 && len(node.LineComment) > 1 && !strings.ContainsAny(node.LineComment[1:2], " \t#"):
		return fmt.Errorf("line %d: YAML would drop %q as a comment. Put quotes around the text, or a space after the #.", node.Line, node.LineComment)
	case node.Kind == yaml.AliasNode:
		return c.write(node.Alias)
	case isNull(node):
		return c.WriteToken(jsontext.Null)
	case node.Kind == yaml.ScalarNode:
		return c.WriteToken(jsontext.String(node.Value))
	}
	begin, end := jsontext.BeginArray, jsontext.EndArray
	if node.Kind == yaml.MappingNode {
		begin, end = jsontext.BeginObject, jsontext.EndObject
	}
	if c.WriteToken(begin) != nil {
		return fmt.Errorf("line %d: put quotes around text that holds brackets.", node.Line)
	}
	for _, child := range node.Content {
		if err := c.write(child); err != nil {
			return err
		}
	}
	return c.WriteToken(end)
}

// startsWithTag looks at the source, since a lone ! leaves no trace in the
// node, and a check such as `! grep TODO` means the opposite without it.
func (c converter) startsWithTag(node *yaml.Node) bool {
	if node.Line < 1 || node.Line > len(c.lines) || node.Column < 1 || node.Column > len(c.lines[node.Line-1]) {
		return false
	}
	return c.lines[node.Line-1][node.Column-1] == '!'
}

// JSONToYAML writes a document in block style, for a person to edit.
func JSONToYAML(document []byte) (string, error) {
	node, err := readNode(jsontext.NewDecoder(bytes.NewReader(document)))
	if err != nil {
		return "", err
	}
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(node), encoder.Close())
	return out.String(), err
}

func readNode(decoder *jsontext.Decoder) (*yaml.Node, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	node := &yaml.Node{Kind: yaml.ScalarNode}
	switch token.Kind() {
	case '"':
		// The encoder's block style cannot write text that starts with white space.
		if node.SetString(token.String()); strings.TrimSpace(node.Value) != node.Value {
			node.Style = yaml.DoubleQuotedStyle
		}
		return node, nil
	case '{':
		node.Kind = yaml.MappingNode
	case '[':
		node.Kind = yaml.SequenceNode
	default:
		node.Value = token.String()
		return node, nil
	}
	for kind := decoder.PeekKind(); kind != '}' && kind != ']'; kind = decoder.PeekKind() {
		child, err := readNode(decoder)
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, child)
	}
	_, err = decoder.ReadToken()
	return node, err
}
