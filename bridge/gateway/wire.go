package gateway

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"kaiwu/bridge/protocol"
)

// wire is what the gateway knows of one format of model API.
type wire struct {
	// paid and free match "METHOD PATH" in whole. Free endpoints cost no tokens.
	paid, free *regexp.Regexp
	// usage names where replies report it.
	usage usagePaths
}

// usagePaths are gjson paths. The fields in input, and those in output, add up.
type usagePaths struct {
	objects, input, cached, output []string
}

func findWire(name string) (wire, error) {
	whole := func(pattern string) *regexp.Regexp { return regexp.MustCompile("^(?:" + pattern + ")$") }
	switch name {
	case protocol.WireChat:
		return wire{whole(`POST (/v1)?/chat/completions`), whole(`GET (/v1)?/models`), usagePaths{
			objects: []string{"usage", "choices.0.usage"}, input: []string{"prompt_tokens"}, output: []string{"completion_tokens"},
			cached: []string{"prompt_tokens_details.cached_tokens", "prompt_cache_hit_tokens", "cached_tokens"},
		}}, nil
	case protocol.WireResponses:
		return wire{whole(`POST (/v1)?/responses(/compact)?`), whole(`GET (/v1)?/models`), usagePaths{
			objects: []string{"usage", "response.usage"}, input: []string{"input_tokens"}, output: []string{"output_tokens"},
			cached: []string{"input_tokens_details.cached_tokens"},
		}}, nil
	case protocol.WireAnthropic:
		return wire{whole(`POST (/v1)?/messages`), whole(`POST (/v1)?/messages/count_tokens|GET (/v1)?/models`), usagePaths{
			objects: []string{"usage", "message.usage"}, output: []string{"output_tokens"},
			input:  []string{"input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"},
			cached: []string{"cache_read_input_tokens"},
		}}, nil
	case protocol.WireGemini:
		const model = `POST /v1(beta)?/models/\w[\w.-]*:`
		return wire{whole(model + `(generateContent|streamGenerateContent)`), whole(model + `countTokens`), usagePaths{
			objects: []string{"usageMetadata"}, cached: []string{"cachedContentTokenCount"},
			input:  []string{"promptTokenCount", "toolUsePromptTokenCount"},
			output: []string{"candidatesTokenCount", "thoughtsTokenCount"},
		}}, nil
	}
	return wire{}, fmt.Errorf("the wire %q is none of chat, responses, anthropic and gemini", name)
}

// upstreamPath joins a request's path to the base URL's. Clients differ on
// whether the version belongs to the base, so it is written exactly once: by
// the base on OpenAI's wires, and by the path on the others.
func upstreamPath(wire, base, path string) string {
	base = strings.TrimRight(base, "/")
	switch wire {
	case protocol.WireAnthropic:
		return strings.TrimSuffix(base, "/v1") + "/v1" + strings.TrimPrefix(path, "/v1")
	case protocol.WireGemini:
		return strings.TrimSuffix(strings.TrimSuffix(base, "/v1beta"), "/v1") + path
	default:
		return base + strings.TrimPrefix(path, "/v1")
	}
}

func (g *Gateway) authorize(header http.Header) {
	key, bearer := g.config.Key, "Bearer "+g.config.Key
	switch {
	case g.config.Wire == protocol.WireGemini:
		header.Set("X-Goog-Api-Key", key)
	case g.config.Wire != protocol.WireAnthropic, strings.HasPrefix(key, protocol.SubscriptionTokenPrefix):
		header.Set("Authorization", bearer)
	default:
		header.Set("X-Api-Key", key)
		// Other providers of this wire read one header or the other.
		if g.base.Hostname() != "api.anthropic.com" {
			header.Set("Authorization", bearer)
		}
	}
}
