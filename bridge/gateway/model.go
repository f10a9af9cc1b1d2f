package gateway

import (
	"bytes"
	"crypto/subtle"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"kaiwu/bridge/outbound"
	"kaiwu/bridge/protocol"
)

const maxBodyBytes = 64 << 20

func (g *Gateway) serveModel(w http.ResponseWriter, r *http.Request) {
	if g.config.Wire == "" || !g.hasStandIn(r) {
		refuse(w, http.StatusUnauthorized, "KAIWU's gateway takes only this attempt's key.")
		return
	}
	endpoint := r.Method + " " + r.URL.Path
	paid := g.wire.paid.MatchString(endpoint)
	if !paid && !g.wire.free.MatchString(endpoint) {
		refuse(w, http.StatusNotFound, "KAIWU's gateway passes only requests to the model.")
		return
	}
	select {
	case g.slots <- struct{}{}:
		defer func() { <-g.slots }()
	case <-r.Context().Done():
		return
	}
	if spent := g.Usage().TotalTokens; g.config.Budget > 0 && spent >= g.config.Budget {
		message := fmt.Sprintf("The attempt has used %d tokens, and its budget is %d.", spent, g.config.Budget)
		g.conclude(&protocol.Failure{Reason: protocol.ReasonBudget, Message: message})
		refuse(w, http.StatusPaymentRequired, message)
		return
	}
	buffer := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), maxBodyBytes)+bytes.MinRead))
	_, err := buffer.ReadFrom(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	body := buffer.Bytes()
	if err == nil && paid {
		body, err = vetBody(g.config.Wire, body)
	}
	if err != nil {
		refuse(w, http.StatusBadRequest, "KAIWU's gateway refused the request: "+err.Error())
		return
	}
	reply := &relay{gateway: g, client: w, header: http.Header{}, paid: paid, meter: meter{paths: g.wire.usage, requestBytes: len(body)}}
	reply.offersTools = bytes.Contains(body, []byte(`"tools":`))
	// A stream that breaks ends in a panic, and must still be counted.
	defer reply.settle(r.Context())
	g.forward(reply, g.upstreamRequest(r, body))
	reply.finished = true
}

func (g *Gateway) hasStandIn(r *http.Request) bool {
	offered := []string{
		strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "),
		r.Header.Get("X-Api-Key"), r.Header.Get("X-Goog-Api-Key"), r.URL.Query().Get("key"),
	}
	return slices.ContainsFunc(offered, func(key string) bool {
		return subtle.ConstantTimeCompare([]byte(key), []byte(g.standIn)) == 1
	})
}

// passesUpstream admits the headers that describe the client or choose a
// feature. The rest could choose another account, method, path or encoding.
func passesUpstream(name string) bool {
	for _, prefix := range []string{"Anthropic-", "X-Stainless-", "X-Claude-", "X-Codex-", "X-Deepseek-", "X-Openai-", "X-Opencode-", "X-Session-"} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return slices.Contains([]string{
		"Accept", "Content-Type", "User-Agent", "Openai-Beta", "Originator", "Session-Id", "Session_id", "Thread-Id", "Version",
		"X-App", "X-Client-Request-Id", "X-Goog-Api-Client",
	}, name)
}

// upstreamRequest is built afresh, so that it holds only what was looked at.
func (g *Gateway) upstreamRequest(r *http.Request, body []byte) *http.Request {
	query := g.base.Query()
	for name, values := range r.URL.Query() {
		if slices.Contains([]string{"beta=true", "alt=sse"}, name+"="+values[0]) {
			query.Set(name, values[0])
		}
	}
	out := &http.Request{
		Method: r.Method, Header: http.Header{}, Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
		GetBody: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil },
		URL: &url.URL{
			Scheme: g.base.Scheme, Host: g.base.Host, RawQuery: query.Encode(),
			Path: upstreamPath(g.config.Wire, g.base.Path, r.URL.Path),
		},
	}
	for name, values := range r.Header {
		if passesUpstream(name) {
			out.Header[name] = values
		}
	}
	g.authorize(out.Header)
	return out.WithContext(r.Context())
}

func (g *Gateway) forward(reply *relay, request *http.Request) {
	if g.config.Upstream != nil {
		g.config.Upstream.ServeHTTP(reply, request)
		return
	}
	proxy := httputil.ReverseProxy{
		Rewrite: func(*httputil.ProxyRequest) {}, Transport: g.network.modelTransport(), ErrorLog: silent(),
		ModifyResponse: func(response *http.Response) error {
			if response.StatusCode/100 == 3 {
				return fmt.Errorf("it redirects to %.200q, and the key follows no redirect", response.Header.Get("Location"))
			}
			if encoding := response.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
				return fmt.Errorf("it answers in the encoding %.20q, which was not asked for", encoding)
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			reply.unreached, reply.remedy = true, outbound.Remedy(err)
			refuse(w, http.StatusBadGateway, fmt.Sprintf("Cannot use %s: %v", g.base.Host, err))
		},
	}
	if g.chatGPT != nil {
		proxy.Transport = g.chatGPT
	}
	proxy.ServeHTTP(reply, request)
}

// refuse answers with an error in a shape that the clients of every wire read.
func refuse(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	problem := map[string]any{"type": "error", "error": map[string]any{"type": "gateway_error", "message": message}}
	_ = json.MarshalWrite(w, problem, jsontext.AllowInvalidUTF8(true))
}
