package gateway

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"kaiwu/bridge/protocol"
)

type members = map[string]jsontext.Value

// A JavaScript harness that cuts a tool's output can leave half of a surrogate pair.
var allowLoneSurrogates = jsontext.AllowInvalidUTF8(true)

// vetBody returns the body to send for a paid request. It refuses work that
// the provider would do on the agent's behalf, such as fetching a page, which
// would go around the approved hosts, or running unwatched, around the budget.
func vetBody(wire string, body []byte) ([]byte, error) {
	// This decoder refuses a repeated name, which a provider might read
	// otherwise, and takes a name in any case, as some providers do.
	var request struct {
		Stream           bool           `json:"stream"`
		StreamOptions    members        `json:"stream_options"`
		Background       bool           `json:"background"`
		Tools            []tool         `json:"tools"`
		Input            input          `json:"input"`
		MCPServers       []members      `json:"mcp_servers"`
		WebSearchOptions jsontext.Value `json:"web_search_options"`
	}
	if err := json.Unmarshal(body, &request, allowLoneSurrogates, json.MatchCaseInsensitiveNames(true)); err != nil {
		return nil, fmt.Errorf("the body is not a model request: %w", err)
	}
	if request.Background {
		return nil, errors.New("a background response cannot be counted")
	}
	if len(request.MCPServers) > 0 || request.WebSearchOptions.Kind() == '{' || anyHosted(request.Tools) || anyHosted(request.Input) {
		return nil, errors.New("a tool that runs at the provider could reach hosts that were not approved")
	}
	if wire != protocol.WireChat || !request.Stream || request.StreamOptions["include_usage"].Kind() == 't' {
		return body, nil
	}
	// This wire streams no usage unless it is asked to.
	var all members
	if err := json.Unmarshal(body, &all, allowLoneSurrogates); err != nil {
		return nil, err
	}
	all["stream_options"] = jsontext.Value(`{"include_usage":true}`)
	return json.Marshal(all, allowLoneSurrogates, jsontext.PreserveRawStrings(true))
}

// tool is a tool, or something that holds tools.
type tool struct {
	Type      string         `json:"type"`
	Tools     []tool         `json:"tools"`
	Schema    jsontext.Value `json:"input_schema"`
	Functions jsontext.Value `json:"functionDeclarations"`
	Others    members        `json:",embed"`
}

// input is the tools that a Responses request offers among its messages.
type input []tool

func (in *input) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '[' {
		return decoder.SkipValue()
	}
	var items []struct {
		Tools []tool `json:"tools"`
	}
	err := json.UnmarshalDecode(decoder, &items)
	for _, item := range items {
		*in = append(*in, item.Tools...)
	}
	return err
}

// anyHosted is true unless each tool is of a kind that the harness runs itself.
func anyHosted(tools []tool) bool {
	return slices.ContainsFunc(tools, func(t tool) bool {
		if t.Type == "" {
			// It is Anthropic's plain tool, or Gemini's list of functions.
			return t.Schema == nil && (t.Functions == nil || len(t.Others) > 0)
		}
		local := []string{"function", "custom", "namespace", "local_shell", "apply_patch", "tool_search", "bash_", "text_editor_"}
		return anyHosted(t.Tools) || !slices.ContainsFunc(local, func(kind string) bool { return strings.HasPrefix(t.Type, kind) })
	})
}
