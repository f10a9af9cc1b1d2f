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
	// This decoder refuses a repeated name, which a provider might read otherwise.
	var request struct {
		Stream           bool           `json:"stream"`
		StreamOptions    members        `json:"stream_options"`
		Background       bool           `json:"background"`
		Tools            []members      `json:"tools"`
		MCPServers       []members      `json:"mcp_servers"`
		WebSearchOptions jsontext.Value `json:"web_search_options"`
	}
	if err := json.Unmarshal(body, &request, allowLoneSurrogates); err != nil {
		return nil, fmt.Errorf("the body is not a model request: %w", err)
	}
	if request.Background {
		return nil, errors.New("a background response cannot be counted")
	}
	if len(request.MCPServers) > 0 || request.WebSearchOptions.Kind() == '{' || slices.ContainsFunc(request.Tools, isHosted) {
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

// isHosted is true unless the tool is of a kind that the harness runs itself.
func isHosted(tool members) bool {
	var kind string
	if json.Unmarshal(tool["type"], &kind) == nil {
		return !slices.ContainsFunc([]string{
			"function", "custom", "namespace", "local_shell", "apply_patch", "tool_search", "bash_", "text_editor_",
		}, func(local string) bool { return strings.HasPrefix(kind, local) })
	}
	// With no type, it is Anthropic's plain tool or Gemini's list of functions.
	declares := tool["functionDeclarations"] != nil || tool["function_declarations"] != nil
	return tool["input_schema"] == nil && (!declares || len(tool) > 1)
}
