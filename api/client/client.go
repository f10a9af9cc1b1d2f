// Package client calls KAIWU's API. The CLI, the MCP server and the window
// have no other way into the control plane.
package client

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"

	"kaiwu/api"
)

// Client makes requests through a transport that knows where KAIWU is.
type Client struct {
	Transport http.RoundTripper
	// Token, if set, is all the authority that the client has.
	Token string
	// Channel says, when there is no token, what kind of program this is.
	Channel string
}

// Request is one call. Path includes its query.
type Request struct {
	Method, Path string
	Header       http.Header
	// Body, unless nil, is sent as JSON.
	Body any
}

// Open returns the body of a successful answer, which the caller closes. A
// refusal is an *api.ProblemDetails.
func (c *Client) Open(ctx context.Context, call Request) (io.ReadCloser, error) {
	var body []byte
	if call.Body != nil {
		var err error
		if body, err = json.Marshal(call.Body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, call.Method, "http://localhost"+call.Path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if call.Header != nil {
		request.Header = call.Header.Clone()
	}
	request.Header.Set(api.ChannelHeader, c.Channel)
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	response, err := c.Transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	problem := &api.ProblemDetails{}
	if json.UnmarshalRead(response.Body, problem) != nil {
		return nil, fmt.Errorf("KAIWU answered %s", response.Status)
	}
	return nil, problem
}

// Do makes a call, and decodes the answer into out unless that is nil.
func (c *Client) Do(ctx context.Context, call Request, out any) error {
	body, err := c.Open(ctx, call)
	if err != nil {
		return err
	}
	defer body.Close()
	if out == nil {
		_, err = io.Copy(io.Discard, body)
		return err
	}
	return json.UnmarshalRead(body, out)
}

// Get reads path into out.
func (c *Client) Get(ctx context.Context, path string, out any) error {
	return c.Do(ctx, Request{Method: http.MethodGet, Path: path}, out)
}

// Post sends body to path, and reads the answer into out.
func (c *Client) Post(ctx context.Context, path string, body, out any) error {
	return c.Do(ctx, Request{Method: http.MethodPost, Path: path, Body: body}, out)
}
