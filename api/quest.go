package api

import (
	"context"
	"fmt"
	"hash/maphash"
	"net/http"
	"strings"

	"kaiwu/app"
	"kaiwu/store"
)

// QuestPath names a Quest in a route.
type QuestPath struct {
	ID int64 `path:"id" minimum:"1"`
}

// Repeatable makes a request safe to send twice.
type Repeatable struct {
	IdempotencyKey string `header:"Idempotency-Key" maxLength:"255" doc:"The same key and body give the same Quest again."`
}

// encodedQuest is an app.Quest that was encoded early, for its ETag.
type encodedQuest struct{ text []byte }

type taggedQuest struct {
	Status int
	ETag   string `header:"ETag"`
	Body   encodedQuest
}

func withETag(tagged app.TaggedQuest, status int) *taggedQuest {
	return &taggedQuest{status, tagged.ETag, encodedQuest{tagged.Text}}
}

type listQuests struct {
	app.QuestQuery
	Sort   string `query:"sort" enum:"newest,updated,priority" default:"newest"`
	Cursor string `query:"cursor"`
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"100"`
	Polled
}

// Polled makes a request cheap to repeat.
type Polled struct {
	IfNoneMatch string `header:"If-None-Match" doc:"The answer is 304 while this is the ETag."`
}

type taggedPage struct {
	Status int
	ETag   string `header:"ETag"`
	Body   Page[store.EncodedSummary]
}

// tagPage uses a checksum, since a page is large and its ETag guards no write.
func tagPage(items []store.EncodedSummary, cursor, ifNoneMatch string) *taggedPage {
	var sum maphash.Hash
	sum.SetSeed(pageSeed)
	for _, item := range items {
		text, _ := item.MarshalJSON() // It is encoded already.
		sum.Write(text)
	}
	sum.WriteString(cursor)
	page := &taggedPage{http.StatusOK, fmt.Sprintf(`"%x"`, sum.Sum64()), newPage(items, cursor)}
	if strings.Contains(ifNoneMatch, page.ETag) {
		page.Status, page.Body.Items = http.StatusNotModified, nil
	}
	return page
}

var pageSeed = maphash.MakeSeed()

// QuestChange takes all that created the Quest, so a script can send that again.
type QuestChange struct {
	Project string `json:"project,omitempty" doc:"Only the Quest's own: a Quest cannot move."`
	app.QuestChange
}

// Counts are numbers of Quests.
type Counts struct {
	Total    int            `json:"total"`
	ByStatus map[string]int `json:"by_status"`
}

func (s *Server) questRoutes() {
	answer(s, route{pattern: "POST /v1/quests", needs: propose, status: http.StatusCreated, id: "createQuest", summary: "Create a Quest, which grants nothing"},
		func(ctx context.Context, by app.Caller, in *struct {
			Repeatable
			Body app.NewQuest
		}) (*app.Quest, error) {
			return s.app.CreateQuest(ctx, by, in.Body, in.IdempotencyKey)
		})

	handle(s, route{pattern: "GET /v1/quests", needs: read, id: "listQuests", summary: "List Quests"},
		func(_ context.Context, _ app.Caller, in *listQuests) (*taggedPage, error) {
			items, cursor, err := s.app.Quests(in.QuestQuery, in.Sort, in.Cursor, in.Limit)
			return tagPage(items, cursor, in.IfNoneMatch), err
		})

	answer(s, route{pattern: "GET /v1/quests/counts", needs: read, id: "countQuests", summary: "Count Quests by status"},
		func(_ context.Context, _ app.Caller, in *app.QuestQuery) (counts Counts, err error) {
			counts.ByStatus, err = s.app.CountQuests(*in)
			for _, count := range counts.ByStatus {
				counts.Total += count
			}
			return counts, err
		})

	handle(s, route{pattern: "GET /v1/quests/{id}", needs: read, id: "getQuest", summary: "Read a Quest with its attempts"},
		func(_ context.Context, _ app.Caller, in *struct {
			QuestPath
			Polled
		}) (*taggedQuest, error) {
			tagged, err := s.app.TaggedQuest(in.ID)
			if tagged.Matches(in.IfNoneMatch) {
				return withETag(tagged, http.StatusNotModified), err
			}
			return withETag(tagged, http.StatusOK), err
		})

	handle(s, route{pattern: "PATCH /v1/quests/{id}", needs: propose, id: "editQuest", summary: "Edit a Quest, which voids an approval that has not started"},
		func(ctx context.Context, by app.Caller, in *struct {
			QuestPath
			IfMatch string `header:"If-Match" doc:"The answer is 412 unless this is still the ETag."`
			Body    QuestChange
		}) (*taggedQuest, error) {
			if err := s.app.CheckProject(in.ID, in.Body.Project); err != nil {
				return nil, err
			}
			quest, err := s.app.EditQuest(ctx, by, in.ID, in.Body.QuestChange, in.IfMatch)
			if err != nil {
				return nil, err
			}
			tagged, err := quest.Tag()
			return withETag(tagged, http.StatusOK), err
		})

	answer(s, route{pattern: "POST /v1/plans", needs: propose, status: http.StatusCreated, id: "createPlan", summary: "Create a read-only Quest whose answer proposes Quests"},
		func(ctx context.Context, by app.Caller, in *struct {
			Repeatable
			Body app.NewPlan
		}) (*app.Quest, error) {
			return s.app.CreatePlan(ctx, by, in.Body, in.IdempotencyKey)
		})

	answer(s, route{pattern: "POST /v1/quests/import", needs: propose, id: "importQuests", summary: "Make drafts of a Markdown task list"},
		func(ctx context.Context, by app.Caller, in *Body[app.TaskList]) (app.Imported, error) {
			return s.app.ImportTasks(ctx, by, in.Body)
		})

	answer(s, route{pattern: "POST /v1/demo", needs: operate, status: http.StatusCreated, id: "createDemo", summary: "Add a sample project and a Quest for the scripted model"},
		func(ctx context.Context, by app.Caller, _ *none) (*app.Quest, error) {
			return s.app.CreateDemo(ctx, by)
		})
}
