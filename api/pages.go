package api

import (
	"bytes"
	_ "embed" // For the reference page.
	"encoding/json"
	"html/template"
	"io/fs"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"kaiwu/app"
	"kaiwu/bridge/protocol"
)

//go:embed reference.html
var referencePage string

// OpenAPI describes every route.
func OpenAPI() ([]byte, error) { return json.MarshalIndent(New(nil, Options{}).describe(), "", "  ") }

func (s *Server) describe() *huma.OpenAPI {
	api := newHuma(http.NewServeMux(), "1")
	// Only here: a command that reads one Quest should not pay for its schema.
	api.OpenAPI().Components.Schemas.RegisterTypeAlias(reflect.TypeFor[encodedQuest](), reflect.TypeFor[app.Quest]())
	api.OpenAPI().Components.Schemas.RegisterTypeAlias(reflect.TypeFor[app.Prose](), reflect.TypeFor[[]string]())
	for _, r := range s.routes {
		r.register(api, r.operation())
	}
	api.OpenAPI().Paths["/v1/events"].Get.Responses["200"].Content[eventStream].Schema = describeEvents(api.OpenAPI().Components.Schemas)
	return api.OpenAPI()
}

// pageRoutes need no token: they are the same for everyone, and a browser
// must load the workbench before it can sign in.
func (s *Server) pageRoutes() {
	page := func(pattern, contentType string, render func() ([]byte, error)) {
		s.mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
			content, err := render()
			if err != nil {
				s.writeProblem(w, err)
				return
			}
			w.Header().Set("Content-Type", contentType)
			w.Header().Set("Content-Security-Policy", ContentSecurityPolicy)
			_, _ = w.Write(content)
		})
	}
	page("GET /openapi.json", "application/json", OpenAPI)
	page("GET /docs", "text/html; charset=utf-8", s.renderReference)
	s.mux.HandleFunc("/v1/", s.unknownRoute)
	s.mux.Handle("/", Workbench(s.Assets))
}

func (s *Server) unknownRoute(w http.ResponseWriter, r *http.Request) {
	err := visitorOf(r.Context()).admit(read)
	if err == nil {
		err = &app.Error{Kind: app.NotFound, Problem: protocol.Problem{
			Code: "no_route", Message: "There is no route " + r.Method + " " + r.URL.Path + ".", Remedy: "See /docs.",
		}}
	}
	s.writeProblem(w, err)
}

// Workbench serves the UI's files.
func Workbench(assets fs.FS) http.Handler {
	files := http.FileServerFS(assets)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", ContentSecurityPolicy)
		// The window tells its own page from others by the Referer.
		w.Header().Set("Referrer-Policy", "same-origin")
		// The names of these files change with their content.
		if strings.HasPrefix(r.URL.Path, "/assets/") {
			w.Header().Set("Cache-Control", "max-age=31536000, immutable")
		}
		files.ServeHTTP(w, r)
	})
}

func (s *Server) renderReference() ([]byte, error) {
	described := s.describe()
	page, err := template.New("reference").Funcs(template.FuncMap{"refName": refName}).Parse(referencePage)
	if err != nil {
		return nil, err
	}
	var operations []*huma.Operation
	for _, r := range s.routes {
		method, path, _ := strings.Cut(r.pattern, " ")
		item := described.Paths[path]
		operations = append(operations, map[string]*huma.Operation{"GET": item.Get, "POST": item.Post, "PUT": item.Put, "PATCH": item.Patch, "DELETE": item.Delete}[method])
	}
	var out bytes.Buffer
	err = page.Execute(&out, map[string]any{"Operations": operations, "Schemas": described.Components.Schemas.Map()})
	return out.Bytes(), err
}

func refName(ref string) string { return ref[strings.LastIndex(ref, "/")+1:] }
