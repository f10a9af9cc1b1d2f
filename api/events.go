package api

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"kaiwu/app"
	"kaiwu/store"
)

const eventStream = "text/event-stream"

// EventChange is the type of the stream's events that are audit entries.
const EventChange = "change"

// Heartbeat is how often a quiet stream shows that it is alive.
const Heartbeat = 15 * time.Second

type followEvents struct {
	LastEventID int64 `header:"Last-Event-ID" minimum:"-1" default:"-1" doc:"Resume after this entry. 0 starts at the first, and the default is from now on."`
}

func (s *Server) followEvents(ctx context.Context, by app.Caller, in *followEvents) (*huma.StreamResponse, error) {
	return &huma.StreamResponse{Body: func(c huma.Context) {
		subscription := s.app.Subscribe(by, in.LastEventID)
		defer subscription.Close()
		_, w := humago.Unwrap(c)
		w.Header().Set("Content-Type", eventStream)
		w.Header().Set("Cache-Control", "no-store")
		heartbeat := time.NewTicker(Heartbeat)
		defer heartbeat.Stop()
		// The first id lets a client that hears nothing more still resume from here.
		out := bytes.NewBufferString(fmt.Sprintf("retry: 1000\nid: %d\n\n", subscription.Position()))
		for s.stillAdmitted(ctx) && flush(w, out) == nil {
			select {
			case <-ctx.Done():
				return
			case <-s.ending:
				return
			case <-heartbeat.C:
				out.WriteString(": heartbeat\n\n")
			case <-subscription.Ready():
				if encodeNews(out, subscription) != nil {
					return
				}
			}
		}
	}}, nil
}

// stillAdmitted ends the stream of a token that was revoked meanwhile.
func (s *Server) stillAdmitted(ctx context.Context) bool {
	token := visitorOf(ctx).token
	_, err := s.app.Authenticate(token)
	return token == "" || err == nil
}

func flush(w http.ResponseWriter, out *bytes.Buffer) error {
	control := http.NewResponseController(w)
	// A client that stops reading must not hold its connection for good.
	_ = control.SetWriteDeadline(time.Now().Add(4 * Heartbeat))
	if _, err := out.WriteTo(w); err != nil {
		return err
	}
	return control.Flush()
}

func encodeNews(out *bytes.Buffer, subscription *app.Subscription) error {
	entries, notices, err := subscription.Next()
	if err != nil {
		return err
	}
	event := func(name string, data any) error {
		encoded, err := store.Encode(data)
		fmt.Fprintf(out, "event: %s\ndata: %s\n\n", name, []byte(encoded))
		return err
	}
	for i := range entries {
		fmt.Fprintf(out, "id: %d\n", entries[i].Seq)
		if err := event(EventChange, &entries[i]); err != nil {
			return err
		}
	}
	for _, notice := range notices {
		if err := event(notice.Type, notice.Data); err != nil {
			return err
		}
	}
	return nil
}

// describeEvents gives the data of each type of event, by that type.
func describeEvents(schemas huma.Registry) *huma.Schema {
	of := func(data any) *huma.Schema { return schemas.Schema(reflect.TypeOf(data), true, "") }
	return &huma.Schema{Type: huma.TypeObject, Description: "The data of each type of event.", Properties: map[string]*huma.Schema{
		EventChange:          of(app.TimelineItem{}),
		app.NoticeTranscript: of(store.AttemptRef{}),
		app.NoticeProgress:   of(app.JobProgress{}),
		app.NoticeRejected:   of(app.LinesRejected{}),
		app.NoticeShow:       of(app.ShowRequest{}),
	}}
}
