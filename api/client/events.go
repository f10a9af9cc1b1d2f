package client

import (
	"bufio"
	"context"
	"errors"
	"io"
	"iter"
	"net/http"
	"strings"
	"time"

	"kaiwu/api"
)

// EventConnected comes first on each connection. Whatever happens from then
// on is heard, so it is the time to read the present state.
const EventConnected = "connected"

const reconnectPause = 100 * time.Millisecond

// Event is one event of the stream: api.EventChange with a store.Entry, a
// notice of package app, or EventConnected.
type Event struct {
	Type string
	Data []byte
}

// Events follows the event stream from now on, across restarts of KAIWU. It
// ends with an error when ctx does, or when KAIWU refuses or cannot be reached.
func (c *Client) Events(ctx context.Context) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		header := http.Header{}
		for failures := 0; ; time.Sleep(reconnectPause) {
			body, err := c.Open(ctx, Request{Method: http.MethodGet, Path: "/v1/events", Header: header})
			if err == nil {
				failures = 0
				more := yield(Event{Type: EventConnected}, nil) && readEvents(body, header, yield)
				if body.Close(); !more {
					return
				}
				continue
			}
			// A KAIWU that is just stopping may drop a connection that it had taken.
			if _, refused := errors.AsType[*api.ProblemDetails](err); refused || ctx.Err() != nil || failures == 3 {
				yield(Event{}, err)
				return
			}
			failures++
		}
	}
}

// readEvents keeps the last id in header, and reports whether more are wanted.
func readEvents(body io.Reader, header http.Header, yield func(Event, error) bool) bool {
	var event Event
	var id string
	for lines := bufio.NewScanner(body); lines.Scan(); {
		switch field, value, _ := strings.Cut(lines.Text(), ": "); {
		case field == "id":
			id = value
		case field == "event":
			event.Type = value
		case field == "data":
			event.Data = []byte(value)
		case lines.Text() == "":
			header.Set("Last-Event-ID", id)
			if event.Type != "" && !yield(event, nil) {
				return false
			}
			event = Event{}
		}
	}
	return true
}
