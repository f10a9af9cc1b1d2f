package api

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"kaiwu/app"
)

const problemType = "application/problem+json"

// ProblemDetails is every error of the API, as RFC 9457 has it.
type ProblemDetails struct {
	Status int      `json:"status"`
	Title  string   `json:"title"`
	Detail string   `json:"detail" doc:"The cause."`
	Code   string   `json:"code" doc:"Stable, for programs."`
	Remedy string   `json:"remedy,omitempty"`
	Files  []string `json:"files,omitempty" doc:"The files of a conflict."`
	Errors []Fault  `json:"errors,omitempty"`
}

// Fault is one wrong field of a request.
type Fault struct {
	Location string `json:"location"`
	Message  string `json:"message"`
}

func (p *ProblemDetails) Error() string { return strings.TrimSpace(p.Detail + " " + p.Remedy) }

// GetStatus implements huma.StatusError.
func (p *ProblemDetails) GetStatus() int { return p.Status }

// ContentType implements huma.ContentTypeFilter.
func (p *ProblemDetails) ContentType(string) string { return problemType }

var statusOf = [...]int{
	app.Internal:        http.StatusInternalServerError,
	app.Invalid:         http.StatusUnprocessableEntity,
	app.Unauthenticated: http.StatusUnauthorized,
	app.Forbidden:       http.StatusForbidden,
	app.NotFound:        http.StatusNotFound,
	app.Conflict:        http.StatusConflict,
	app.Stale:           http.StatusPreconditionFailed,
	app.Unavailable:     http.StatusServiceUnavailable,
	app.DiskFull:        http.StatusInsufficientStorage,
}

func (s *Server) problem(err error) *ProblemDetails {
	explained := app.Explain(err)
	status, detail := statusOf[explained.Kind], s.app.Mask(explained.Message)
	if explained.Kind == app.Internal {
		slog.Error("a request failed", "error", detail)
	}
	return &ProblemDetails{
		Status: status, Title: http.StatusText(status), Detail: detail,
		Code: explained.Code, Remedy: s.app.Mask(explained.Remedy), Files: explained.Files,
	}
}

func (s *Server) writeProblem(w http.ResponseWriter, err error) {
	problem := s.problem(err)
	if problem.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(problem.Status)
	_ = json.MarshalWrite(w, problem, jsontext.AllowInvalidUTF8(true))
}

const maxFaults = 10

// requestProblem words Huma's own refusals. Unlike Huma's, they never repeat
// a value that was sent, since that may be a key.
func requestProblem(status int, message string, errs ...error) huma.StatusError {
	problem := &ProblemDetails{Status: status, Title: http.StatusText(status), Code: "invalid"}
	var causes []string
	for _, err := range errs[:min(len(errs), maxFaults)] {
		if detail, ok := errors.AsType[*huma.ErrorDetail](err); ok {
			_, field, _ := strings.Cut(detail.Location, ".")
			fault := Fault{detail.Location, strings.Replace(detail.Message, "unexpected property", "there is no such field", 1)}
			problem.Errors = append(problem.Errors, fault)
			causes = append(causes, fmt.Sprintf("%.200s: %s", cmp.Or(field, detail.Location), fault.Message))
		} else if err != nil {
			causes = append(causes, err.Error())
		}
	}
	problem.Detail = cmp.Or(strings.Join(causes, "; "), message) + "."
	if status == http.StatusRequestEntityTooLarge {
		problem.Code = "too_large"
	}
	return problem
}
