package api

import (
	"context"
	"io"
	"strconv"

	"kaiwu/app"
	"kaiwu/store"
)

// TimelineQuery selects a page of a timeline.
type TimelineQuery struct {
	Brief  bool  `query:"brief" doc:"Leave progress events out."`
	Cursor int64 `query:"cursor" minimum:"0"`
	Limit  int   `query:"limit" minimum:"1" maximum:"1000" default:"1000"`
}

func (s *Server) timeline(query TimelineQuery, filter store.EntryFilter) (Page[app.TimelineItem], error) {
	if filter.NoProgress, filter.Limit = query.Brief, query.Limit; filter.NewestFirst {
		filter.Before = query.Cursor
	} else {
		filter.After = query.Cursor
	}
	items, more, err := s.app.Timeline(filter)
	if !more {
		return newPage(items, ""), err
	}
	return newPage(items, strconv.FormatInt(items[len(items)-1].Seq, 10)), err
}

func (s *Server) recordRoutes() {
	answer(s, route{pattern: "GET /v1/quests/{id}/timeline", needs: read, id: "getQuestTimeline", summary: "Read a Quest's decisions and events, oldest first"},
		func(_ context.Context, _ app.Caller, in *struct {
			QuestPath
			TimelineQuery
		}) (Page[app.TimelineItem], error) {
			return s.timeline(in.TimelineQuery, store.EntryFilter{QuestID: in.ID})
		})

	answer(s, route{pattern: "GET /v1/timeline", needs: read, id: "getTimeline", summary: "Read all decisions and events, newest first"},
		func(_ context.Context, _ app.Caller, in *struct {
			Project string `query:"project"`
			TimelineQuery
		}) (Page[app.TimelineItem], error) {
			return s.timeline(in.TimelineQuery, store.EntryFilter{Project: in.Project, NewestFirst: true})
		})

	handle(s, route{pattern: "GET /v1/events", needs: read, produces: eventStream, id: "followEvents", summary: "Follow changes as server-sent events"}, s.followEvents)

	answer(s, route{pattern: "GET /v1/audit/verify", needs: read, id: "verifyAudit", summary: "Check the audit chain and every evidence file"},
		func(ctx context.Context, _ app.Caller, _ *none) (app.Verdict, error) { return s.app.VerifyAudit(ctx) })

	stream(s, route{pattern: "GET /v1/audit/export", needs: read, produces: "application/jsonl", id: "exportAudit", summary: "Read the whole audit chain as JSONL"},
		func(context.Context, *none) (func(io.Writer) error, error) { return s.app.ExportAudit, nil })

	stream(s, route{pattern: "GET /v1/quests/{id}/bundle", needs: read, produces: "application/zip", id: "exportQuest", summary: "Read a Quest's evidence as a signed zip file"},
		func(ctx context.Context, in *QuestPath) (func(io.Writer) error, error) {
			return func(w io.Writer) error { return s.app.ExportQuest(ctx, in.ID, w) }, nil
		})

	stream(s, route{pattern: "GET /v1/backup", needs: owner, produces: "application/zip", id: "backUp", summary: "Read a backup, which holds the signing key"},
		func(context.Context, *none) (func(io.Writer) error, error) { return s.app.Backup, nil })
}
