package window

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/google/renameio/v2"

	"kaiwu/api"
	"kaiwu/api/client"
)

const (
	pageOrigin      = "wails://wails"
	maxRequestBytes = 64 << 10
)

// chosen is the answer of a dialog. Path is empty if the person cancelled.
type chosen struct {
	Path string `json:"path"`
}

type openRequest struct {
	URL string `json:"url"`
}

type saveRequest struct {
	Path string `json:"path"`
	Name string `json:"name"`
}

// newHandler answers all that the page asks for.
func newHandler(assets fs.FS, person *client.Client, native desktop, openURL func(string) error) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", api.Workbench(assets))
	// Wails never cancels a request. A stream that the page has dropped ends
	// here when its next heartbeat cannot be written.
	mux.Handle("/v1/", &httputil.ReverseProxy{
		Transport: person.Transport,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: "localhost"})
			r.Out.Header.Set(api.ChannelHeader, person.Channel)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			refuse(w, problem(http.StatusBadGateway, "unreachable", "KAIWU does not answer: %v", err))
		},
		ErrorLog: log.New(io.Discard, "", 0),
	})
	mux.Handle("POST /desktop/pick-folder", action(func(ctx context.Context, _ struct{}) (chosen, error) {
		path, err := native.pickFolder(wordsFor(ctx, person).pickFolder)
		return chosen{path}, err
	}))
	mux.Handle("POST /desktop/open-url", action(func(_ context.Context, in openRequest) (struct{}, error) {
		link, err := url.Parse(in.URL)
		if err != nil || !slices.Contains([]string{"http", "https", "mailto"}, link.Scheme) {
			return struct{}{}, problem(http.StatusUnprocessableEntity, "invalid", "%.80q is not an http, https or mailto link.", in.URL)
		}
		return struct{}{}, openURL(link.String())
	}))
	mux.Handle("POST /desktop/save", action(func(ctx context.Context, in saveRequest) (chosen, error) {
		if !strings.HasPrefix(in.Path, "/v1/") {
			return chosen{}, problem(http.StatusUnprocessableEntity, "invalid", "%.80q is not a path of the API.", in.Path)
		}
		file, err := native.pickFile(wordsFor(ctx, person).save, filepath.Base(in.Name))
		if err != nil || file == "" {
			return chosen{}, err
		}
		return chosen{file}, download(ctx, person, in.Path, file)
	}))
	return ownPageOnly(mux)
}

// ownPageOnly keeps the person's authority from any other page that the web
// view may be led to. WebKit names such a page's origin, except in a no-cors
// request, whose answer the page cannot read. Of those only a POST can change
// anything, and it can have neither our Referer nor the type of JSON.
func ownPageOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		own := r.Method != http.MethodPost || strings.HasPrefix(r.Referer(), pageOrigin+"/") || r.Header.Get("Content-Type") == "application/json"
		if origin := r.Header.Get("Origin"); origin != "" {
			own = origin == pageOrigin
		}
		if !own {
			refuse(w, problem(http.StatusForbidden, "bad_origin", "Pages of another origin may not use this API."))
			return
		}
		next.ServeHTTP(w, r)
	})
}

// download writes the whole answer or nothing, and privately: a backup holds the signing key.
func download(ctx context.Context, person *client.Client, path, file string) error {
	body, err := person.Open(ctx, client.Request{Method: http.MethodGet, Path: path})
	if err != nil {
		return err
	}
	defer body.Close()
	pending, err := renameio.NewPendingFile(file, renameio.WithStaticPermissions(0o600), renameio.WithTempDir(filepath.Dir(file)))
	if err != nil {
		return err
	}
	defer pending.Cleanup() //nolint:errcheck // It does nothing once the file is in place.
	if _, err := io.Copy(pending, body); err != nil {
		return fmt.Errorf("%s was not saved: %w", file, err)
	}
	return pending.CloseAtomicallyReplace()
}

// action makes a route of JSON in and out, with the API's form of error.
func action[In, Out any](do func(context.Context, In) (Out, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var in In
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
		if err == nil && len(body) > 0 {
			err = json.Unmarshal(body, &in)
		}
		if err != nil {
			refuse(w, problem(http.StatusBadRequest, "invalid", "The body cannot be read: %v", err))
			return
		}
		out, err := do(r.Context(), in)
		if refusal, explained := errors.AsType[*api.ProblemDetails](err); explained {
			refuse(w, refusal)
		} else if err != nil {
			refuse(w, problem(http.StatusInternalServerError, "failed", "%v", err))
		} else {
			w.Header().Set("Content-Type", "application/json")
			_ = json.MarshalWrite(w, out)
		}
	}
}

func problem(status int, code, format string, args ...any) *api.ProblemDetails {
	return &api.ProblemDetails{Status: status, Title: http.StatusText(status), Code: code, Detail: fmt.Sprintf(format, args...)}
}

func refuse(w http.ResponseWriter, refusal *api.ProblemDetails) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(refusal.Status)
	_ = json.MarshalWrite(w, refusal)
}
