package api

import (
	"context"
	"io"
	"strings"

	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

const plainText = "text/plain; charset=utf-8"

// AttemptPath names an attempt in a route.
type AttemptPath struct {
	QuestPath
	Number int `path:"n" minimum:"1"`
}

type savedReview struct {
	ETag string `header:"ETag"`
}

type taggedReview struct {
	ETag string `header:"ETag"`
	Body store.Review
}

func (s *Server) attemptRoutes() {
	stream(s, route{pattern: "GET /v1/quests/{id}/attempts/{n}/diff", needs: read, produces: plainText, id: "getDiff", summary: "Read a patch that git apply takes"},
		func(_ context.Context, in *struct {
			AttemptPath
			Path string `query:"path" doc:"Only this file's part."`
		}) (func(io.Writer) error, error) {
			return copying(s.app.Diff(in.ID, in.Number, in.Path))
		})

	answer(s, route{pattern: "GET /v1/quests/{id}/attempts/{n}/files", needs: read, id: "listChangedFiles", summary: "List the files of a diff"},
		func(_ context.Context, _ app.Caller, in *AttemptPath) (list List[protocol.ChangedFile], err error) {
			list.Items, err = s.app.ChangedFiles(in.ID, in.Number)
			return list, err
		})

	stream(s, route{pattern: "GET /v1/quests/{id}/attempts/{n}/file", needs: read, produces: plainText, id: "getChangedFile", summary: "Read a changed text file as the result has it"},
		func(ctx context.Context, in *struct {
			AttemptPath
			Path string `query:"path" required:"true" doc:"A file of the diff."`
		}) (func(io.Writer) error, error) {
			text, err := s.app.FileText(ctx, in.ID, in.Number, in.Path)
			return copying(io.NopCloser(strings.NewReader(text)), err)
		})

	answer(s, route{pattern: "GET /v1/quests/{id}/attempts/{n}/transcript", needs: read, id: "getTranscript", summary: "Read a page of a transcript, also while it grows"},
		func(_ context.Context, _ app.Caller, in *struct {
			AttemptPath
			Offset int64 `query:"offset" minimum:"0"`
			Limit  int   `query:"limit" minimum:"1" maximum:"10000" default:"5000"`
		}) (app.Transcript, error) {
			return s.app.Transcript(in.ID, in.Number, in.Offset, in.Limit)
		})

	stream(s, route{pattern: "GET /v1/quests/{id}/attempts/{n}/logs/{name}", needs: read, produces: plainText, id: "getLog", summary: "Read the output of setup or of a check"},
		func(_ context.Context, in *struct {
			AttemptPath
			Name string `path:"name" doc:"setup.log, or a check's log."`
		}) (func(io.Writer) error, error) {
			return copying(s.app.Log(in.ID, in.Number, in.Name))
		})

	handle(s, route{pattern: "GET /v1/quests/{id}/attempts/{n}/review", needs: read, id: "getReview", summary: "Read the unsent notes on an attempt"},
		func(_ context.Context, _ app.Caller, in *AttemptPath) (*taggedReview, error) {
			review, etag, err := s.app.Review(in.ID, in.Number)
			return &taggedReview{etag, review}, err
		})

	handle(s, route{pattern: "PUT /v1/quests/{id}/attempts/{n}/review", needs: operate, id: "saveReview", summary: "Keep notes on an attempt"},
		func(_ context.Context, _ app.Caller, in *struct {
			AttemptPath
			IfMatch string `header:"If-Match" doc:"The answer is 412 unless this is still the ETag."`
			Body    store.Review
		}) (*savedReview, error) {
			etag, err := s.app.SaveReview(in.ID, in.Number, in.Body, in.IfMatch)
			return &savedReview{etag}, err
		})
}
