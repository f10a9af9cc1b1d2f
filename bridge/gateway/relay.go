package gateway

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"kaiwu/bridge/protocol"
)

// relay is the writer of one upstream reply. It passes each piece on at once,
// with the key masked, and counts it.
type relay struct {
	gateway *Gateway
	client  http.ResponseWriter
	header  http.Header
	paid    bool
	// offersTools tells the agent's own turn from a side request, such as for a
	// title, which may well be cut at a small limit.
	offersTools bool
	meter       meter

	status int
	masked io.WriteCloser
	// unreached means that the gateway wrote the reply, for want of a usable one.
	unreached, finished bool
	counted             protocol.Usage
	remedy              string
}

func (r *relay) Header() http.Header { return r.header }

func (r *relay) WriteHeader(status int) {
	if r.status != 0 || status < http.StatusOK {
		return
	}
	masker := r.gateway.masker
	for name, values := range r.header {
		// Masking may change the length, and a cookie can be as good as the key.
		if slices.Contains([]string{"Content-Length", "Set-Cookie", "Trailer"}, name) {
			continue
		}
		for _, value := range values {
			r.client.Header().Add(name, masker.MaskString(value))
		}
	}
	if status == http.StatusUnauthorized {
		// Claude Code would ask again, in the hope of a refreshed key.
		r.client.Header().Set("X-Should-Retry", "false")
	}
	r.status, r.masked = status, masker.Writer(r.client)
	r.client.WriteHeader(status)
}

func (r *relay) Write(piece []byte) (int, error) {
	r.WriteHeader(http.StatusOK)
	r.meter.write(piece)
	// A client that has read the usage may ask again at once, and must then
	// meet a budget that knows of it.
	if r.meter.complete() {
		r.count()
	}
	written, err := r.masked.Write(piece)
	r.Flush()
	return written, err
}

func (r *relay) Flush() {
	r.WriteHeader(http.StatusOK)
	_ = http.NewResponseController(r.client).Flush()
}

// count adds what the reply has cost since the last call.
func (r *relay) count() {
	failedAtOnce := r.meter.problem.message != "" && r.meter.reported == nil && r.meter.unreportedBytes == 0
	if !r.paid || r.status/100 != 2 || failedAtOnce || r.isNoReply() {
		return
	}
	now, before := r.meter.usage(), r.counted
	more := protocol.Usage{
		InputTokens:       max(now.InputTokens-before.InputTokens, 0),
		CachedInputTokens: max(now.CachedInputTokens-before.CachedInputTokens, 0),
		OutputTokens:      max(now.OutputTokens-before.OutputTokens, 0),
	}
	more.TotalTokens = more.InputTokens + more.OutputTokens
	r.counted = before.Plus(more)
	r.gateway.count(more)
}

// isNoReply is true of what a wrong base URL often gets with status 200, such as a web page.
func (r *relay) isNoReply() bool {
	return r.finished && !r.meter.streaming && !r.meter.ended && r.meter.reported == nil
}

func (r *relay) settle(ctx context.Context) {
	r.meter.end()
	r.count()
	// A client that left says nothing about the model, unless it had its reply.
	answered := !r.unreached && (r.status/100 != 2 || r.meter.problem.message != "" || r.meter.complete())
	if r.paid && r.status != 0 && (ctx.Err() == nil || answered) {
		r.gateway.conclude(r.failure())
	}
	if r.masked != nil {
		_ = r.masked.Close()
	}
}

func (r *relay) failure() *protocol.Failure {
	said, body := r.meter.problem, strings.TrimSpace(string(r.meter.pending))
	var message string
	switch {
	case r.unreached:
		message = said.message
	case r.status/100 != 2:
		message = fmt.Sprintf("The model's provider answered %d: %s", r.status, cmp.Or(said.message, body, http.StatusText(r.status)))
	case said.message != "":
		message = "The model's provider reported an error: " + said.message
	case r.isNoReply():
		message = fmt.Sprintf("The base URL answered with something other than a model's reply: %.200q", r.gateway.masker.MaskString(body))
	case !r.meter.ended, !r.finished && !r.meter.complete():
		message = "The model's reply broke off."
	case r.meter.stopReason != "" && r.offersTools:
		message = "The model stopped before the end of its reply: " + r.meter.stopReason
	default:
		return nil
	}
	const maxMessageRunes = 1000
	message = fmt.Sprintf("%.*s", maxMessageRunes, r.gateway.masker.MaskString(strings.ToValidUTF8(message, "")))
	return &protocol.Failure{Reason: classify(r.status, said.text), Message: message, Remedy: r.remedy}
}

// classify reads the provider's words too: Anthropic answers 400 for want of
// credit, Gemini 400 for a wrong key, and an error in a stream has no status.
func classify(status int, said string) protocol.Reason {
	mentions := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(strings.ToLower(said), phrase) })
	}
	switch {
	case status == http.StatusUnauthorized:
		return protocol.ReasonAuth
	case status == http.StatusPaymentRequired, status == http.StatusTooManyRequests,
		mentions("quota", "usage limit", "credit balance", "insufficient balance", "billing_error", "rate_limit", "resource_exhausted", "arrearage"):
		return protocol.ReasonQuota
	case status == http.StatusForbidden, mentions("api_key_invalid", "invalid_api_key", "authentication_error"):
		return protocol.ReasonAuth
	}
	return protocol.ReasonModelError
}
