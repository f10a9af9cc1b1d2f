package api

import (
	"context"

	"kaiwu/app"
)

// Explanation is why a person rejects or cancels.
type Explanation struct {
	Reason string `json:"reason,omitempty"`
}

// onQuest is a request about one Quest.
type onQuest[T any] struct {
	QuestPath
	Body T
}

func reasonOf(in *onQuest[*Explanation]) string {
	if in.Body == nil {
		return ""
	}
	return in.Body.Reason
}

func (s *Server) decisionRoutes() {
	answer(s, route{pattern: "GET /v1/quests/{id}/terms", needs: read, id: "getTerms", summary: "Read all that an approval would cover"},
		func(ctx context.Context, _ app.Caller, in *struct {
			QuestPath
			app.Amendment
		}) (*app.Card, error) {
			return s.app.Card(ctx, in.ID, in.Amendment)
		})

	answer(s, route{pattern: "POST /v1/quests/{id}/approve", needs: operate, id: "approveQuest", summary: "Approve a Quest by its digest"},
		func(ctx context.Context, by app.Caller, in *onQuest[app.Consent]) (*app.Quest, error) {
			return s.app.Approve(ctx, by, in.ID, in.Body)
		})

	answer(s, route{pattern: "POST /v1/quests/{id}/retry", needs: operate, id: "retryQuest", summary: "Approve a new attempt"},
		func(ctx context.Context, by app.Caller, in *onQuest[app.Retry]) (*app.Quest, error) {
			return s.app.Retry(ctx, by, in.ID, in.Body)
		})

	answer(s, route{pattern: "POST /v1/quests/{id}/withdraw", needs: operate, id: "withdrawApproval", summary: "Take back an approval that has not started"},
		func(_ context.Context, by app.Caller, in *QuestPath) (*app.Quest, error) {
			return s.app.Withdraw(by, in.ID)
		})

	answer(s, route{pattern: "POST /v1/quests/{id}/accept", needs: operate, id: "acceptQuest", summary: "Accept an attempt and deliver its result"},
		func(_ context.Context, by app.Caller, in *onQuest[app.Acceptance]) (*app.Quest, error) {
			return s.app.Accept(by, in.ID, in.Body)
		})

	answer(s, route{pattern: "POST /v1/quests/{id}/reject", needs: operate, id: "rejectQuest", summary: "Reject a Quest or its result"},
		func(_ context.Context, by app.Caller, in *onQuest[*Explanation]) (*app.Quest, error) {
			return s.app.Reject(by, in.ID, reasonOf(in))
		})

	answer(s, route{pattern: "POST /v1/quests/{id}/cancel", needs: operate, id: "cancelQuest", summary: "Cancel a Quest and end its processes"},
		func(ctx context.Context, by app.Caller, in *onQuest[*Explanation]) (*app.Quest, error) {
			return s.app.Cancel(ctx, by, in.ID, reasonOf(in))
		})
}
