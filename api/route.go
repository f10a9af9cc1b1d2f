package api

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"reflect"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

// MaxBodyBytes is the limit of a request's body.
const MaxBodyBytes = 2 << 20

// route is one operation of the API.
type route struct {
	// pattern is as for http.ServeMux, such as "GET /v1/quests/{id}".
	pattern string
	needs   access
	id      string
	summary string
	// status is that of success, where it is not 200 or 204.
	status int
	// produces is the content type of a streamed answer.
	produces string

	register func(huma.API, huma.Operation)
}

// Body is a request or an answer that is only JSON.
type Body[T any] struct{ Body T }

// List is an answer that holds all of its items.
type List[T any] struct {
	Items []T `json:"items"`
}

// Page is an answer that holds some of them.
type Page[T any] struct {
	Items      []T     `json:"items"`
	NextCursor *string `json:"next_cursor" doc:"Null on the last page."`
}

func newPage[T any](items []T, cursor string) Page[T] {
	if cursor == "" {
		return Page[T]{Items: items}
	}
	return Page[T]{items, &cursor}
}

type none = struct{}

// handle adds a route whose handler also shapes headers or streams.
func handle[In, Out any](s *Server, r route, handler func(context.Context, app.Caller, *In) (*Out, error)) {
	r.register = func(api huma.API, operation huma.Operation) {
		huma.Register(api, operation, func(ctx context.Context, in *In) (*Out, error) {
			out, err := handler(ctx, visitorOf(ctx).Caller, in)
			if err != nil {
				return nil, s.problem(err)
			}
			return out, nil
		})
	}
	s.routes = append(s.routes, r)
	compiled := sync.OnceValue(func() http.HandlerFunc {
		var only singleRoute
		r.register(newHuma(&only, ""), r.operation())
		return only.handler
	})
	s.mux.HandleFunc(r.pattern, func(w http.ResponseWriter, request *http.Request) {
		if err := visitorOf(request.Context()).admit(r.needs); err != nil {
			s.writeProblem(w, err)
			return
		}
		// Every body is JSON, also the one that curl labels as a form.
		request.Header.Del("Content-Type")
		compiled()(w, request)
	})
}

// answer adds a route that answers with JSON.
func answer[In, Out any](s *Server, r route, handler func(context.Context, app.Caller, *In) (Out, error)) {
	handle(s, r, func(ctx context.Context, by app.Caller, in *In) (*Body[Out], error) {
		out, err := handler(ctx, by, in)
		return &Body[Out]{out}, err
	})
}

// do adds a route that answers 204.
func do[In any](s *Server, r route, handler func(context.Context, app.Caller, *In) error) {
	handle(s, r, func(ctx context.Context, by app.Caller, in *In) (*none, error) { return nil, handler(ctx, by, in) })
}

// stream adds a route whose answer is written piece by piece. An error from
// open is still a proper problem; a later one cuts the connection, so that a
// part is never taken for the whole.
func stream[In any](s *Server, r route, open func(context.Context, *In) (func(io.Writer) error, error)) {
	handle(s, r, func(ctx context.Context, _ app.Caller, in *In) (*huma.StreamResponse, error) {
		write, err := open(ctx, in)
		return &huma.StreamResponse{Body: func(c huma.Context) {
			c.SetHeader("Content-Type", r.produces)
			out := &countingWriter{to: c.BodyWriter()}
			if err := write(out); err != nil && out.written == 0 {
				_, w := humago.Unwrap(c)
				s.writeProblem(w, err)
			} else if err != nil {
				panic(http.ErrAbortHandler)
			}
		}}, err
	})
}

type countingWriter struct {
	to      io.Writer
	written int
}

func (w *countingWriter) Write(chunk []byte) (int, error) {
	w.written += len(chunk)
	return w.to.Write(chunk)
}

func copying(from io.ReadCloser, err error) (func(io.Writer) error, error) {
	return func(to io.Writer) error {
		defer from.Close()
		_, err := io.Copy(to, from)
		return err
	}, err
}

func (r route) operation() huma.Operation {
	method, path, _ := strings.Cut(r.pattern, " ")
	operation := huma.Operation{
		Method: method, Path: path, OperationID: r.id, Summary: r.summary, DefaultStatus: r.status,
		Tags: []string{strings.Split(path, "/")[2]}, MaxBodyBytes: MaxBodyBytes, RejectUnknownQueryParameters: true,
	}
	if r.needs != public {
		operation.Description = "Scope: " + string(r.needs) + "."
		operation.Security = []map[string][]string{{"token": {}}}
	}
	if r.produces != "" {
		mediaType, _, _ := strings.Cut(r.produces, ";")
		content := map[string]*huma.MediaType{mediaType: {Schema: &huma.Schema{Type: huma.TypeString}}}
		operation.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: content}}
	}
	return operation
}

// singleRoute catches the handler that Huma builds for an operation.
type singleRoute struct{ handler http.HandlerFunc }

func (r *singleRoute) HandleFunc(_ string, handler func(http.ResponseWriter, *http.Request)) {
	r.handler = handler
}

func (r *singleRoute) ServeHTTP(w http.ResponseWriter, request *http.Request) { r.handler(w, request) }

var configureHuma = sync.OnceFunc(func() {
	huma.NewError = requestProblem
	huma.DefaultArrayNullable = false
	// Decoding is case-sensitive, and must not drop a field that validation let through.
	huma.ValidateStrictCasing = true
})

var jsonFormat = huma.Format{
	Marshal: func(w io.Writer, value any) error {
		if encoded, ok := value.(encodedQuest); ok {
			_, err := w.Write(encoded.text)
			return err
		}
		return json.MarshalWrite(w, value, jsontext.AllowInvalidUTF8(true))
	},
	Unmarshal: func(text []byte, value any) error {
		// To JSON Schema, 60.0 and 5e5 are integers too.
		body := jsontext.Value(bytes.TrimPrefix(text, []byte("\ufeff"))).Clone()
		if err := body.Format(jsontext.CanonicalizeRawFloats(true), jsontext.AllowDuplicateNames(false), jsontext.AllowInvalidUTF8(false)); err != nil {
			return protocol.ExplainJSON(err)
		}
		return protocol.ExplainJSON(json.Unmarshal(body, value))
	},
}

func newHuma(mux humago.Mux, version string) huma.API {
	configureHuma()
	schemas := huma.NewMapRegistry("#/components/schemas/", schemaName)
	schemas.RegisterTypeAlias(reflect.TypeFor[store.EncodedSummary](), reflect.TypeFor[store.Summary]())
	schemas.RegisterTypeAlias(reflect.TypeFor[jsontext.Value](), reflect.TypeFor[map[string]any]())
	// Its own decoding checks it.
	schemas.RegisterTypeAlias(reflect.TypeFor[app.Prose](), reflect.TypeFor[any]())
	return humago.New(mux, huma.Config{
		OpenAPI: &huma.OpenAPI{
			OpenAPI: "3.1.0",
			Info:    &huma.Info{Title: "KAIWU", Version: version},
			Components: &huma.Components{
				Schemas:         schemas,
				SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}},
			},
		},
		Formats:       map[string]huma.Format{"application/json": jsonFormat, "json": jsonFormat},
		DefaultFormat: "application/json",
	})
}

func schemaName(t reflect.Type, hint string) string {
	return strings.Replace(huma.DefaultSchemaNamer(t, hint), "Encoded", "", 1)
}
