package app

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

// NewQuest is a Quest to create. Unless it is a draft, it needs title, goal,
// acceptance_criteria and requires_write.
type NewQuest struct {
	Project string `json:"project" doc:"The project's slug."`
	QuestChange
}

// proposal is a Quest about to be stored.
type proposal struct {
	project *store.Project
	spec    store.Spec
	origin  store.Origin
	plan    *store.Plan
	// A proposal with a key is stored once; request tells a repeat from a clash.
	key, request string
}

// CreateQuest stores a Quest, which grants nothing. The same request with the
// same idempotencyKey returns the Quest that it made the first time.
func (a *App) CreateQuest(ctx context.Context, by Caller, request NewQuest, idempotencyKey string) (*Quest, error) {
	return a.createQuest(ctx, request, idempotencyKey, proposal{origin: store.Origin{Actor: by.Actor, Kind: "created"}})
}

func (a *App) createQuest(ctx context.Context, request NewQuest, idempotencyKey string, p proposal) (*Quest, error) {
	var err error
	if p.project, err = a.Project(request.Project); err != nil {
		return nil, asInvalid("project", err)
	}
	if p.spec, err = newSpec(p.project, request.QuestChange); err != nil {
		return nil, err
	}
	if p.spec.Branch == "" {
		if p.spec.Branch, err = a.branchFor(ctx, p.project); err != nil {
			return nil, err
		}
	}
	if include := request.IncludeUncommitted; include != nil && *include {
		if p.spec.Uncommitted, err = a.freeze(ctx, p.project, p.spec.Branch); err != nil {
			return nil, err
		}
	}
	if idempotencyKey != "" {
		encoded, err := store.Encode(request)
		if err != nil {
			return nil, err
		}
		p.key, p.request = "request:"+protocol.Hash([]byte(idempotencyKey)), protocol.Hash(encoded)
	}
	var q *store.Quest
	if err := a.db.Write(func(tx *store.Tx) error { q, _, err = a.propose(tx, p); return err }); err != nil {
		return nil, err
	}
	if q.Waiting != nil {
		return a.advanceAndView(q.ID)
	}
	a.prepare(q)
	return a.view(a.db.Reader, q)
}

// propose stores a proposal, or returns the Quest that its key already made.
func (a *App) propose(tx *store.Tx, p proposal) (q *store.Quest, isNew bool, err error) {
	if p.key != "" {
		switch id, request, err := tx.QuestByKey(p.key); {
		case err == nil && request != p.request:
			return nil, false, refuse(Invalid, "idempotency_key_reused", "This Idempotency-Key made Quest %d from a different request.", id).
				fix("Use a new key for a new Quest.")
		case err == nil:
			q, err = tx.Quest(id)
			return q, false, err
		case !errors.Is(err, store.ErrNotFound):
			return nil, false, err
		}
	}
	q = &store.Quest{ProjectID: p.project.ID}
	q.QuestRecord = store.QuestRecord{Project: p.project.Slug, Spec: p.spec, Origin: p.origin, Plan: p.plan, CreatedAt: a.now()}
	c := a.catalog.Load()
	if _, err := c.liveProject(q.Project); err != nil {
		return nil, false, err
	}
	if err := firstError(c.cleanSpec(&q.Spec), checkPrerequisites(tx.Reader, q)); err != nil {
		return nil, false, err
	}
	if err := a.commit(tx, q, p.origin.Actor, "quest.created", 0, &q.Spec); err != nil {
		return nil, false, err
	}
	if p.key != "" {
		if err := tx.SaveQuestKey(p.key, p.request, q.ID); err != nil {
			return nil, false, err
		}
	}
	if err := tx.IndexQuest(q); err != nil {
		return nil, false, err
	}
	return q, true, a.applyStanding(tx, q)
}

func (a *App) freeze(ctx context.Context, project *store.Project, branch string) (*protocol.Snapshot, error) {
	snapshot, err := runJob(ctx, a, protocol.Freeze, protocol.Repository{Root: project.Root, Subdir: project.Subdir, Branch: branch}, nil)
	if err != nil || snapshot.FileCount == 0 {
		return nil, refusal(Invalid, err)
	}
	return &snapshot, nil
}

// questEdit is the record of an edit.
type questEdit struct {
	Changed []string   `json:"changed"`
	Spec    store.Spec `json:"spec"`
}

// EditQuest changes a Quest, which voids an approval that has not started.
// With an etag, it does so only if the Quest is still as the caller read it.
func (a *App) EditQuest(ctx context.Context, by Caller, id int64, change QuestChange, etag string) (*Quest, error) {
	snapshot, err := a.resolveEdit(ctx, by, id, &change)
	if err != nil {
		return nil, err
	}
	err = a.changeQuest(id, func(tx *store.Tx, q *store.Quest) error {
		if err := firstError(checkEditable(by, q), a.checkETag(tx.Reader, q, etag)); err != nil {
			return err
		}
		before := q.Spec
		change.applyTo(&q.Spec)
		if change.IncludeUncommitted != nil || q.Branch != before.Branch {
			q.Uncommitted = snapshot
		}
		return a.saveEdit(tx, by, q, before)
	})
	if err != nil {
		return nil, err
	}
	return a.advanceAndView(id)
}

// CheckProject refuses an edit that names another project than the Quest's.
func (a *App) CheckProject(id int64, slug string) error {
	if slug == "" {
		return nil
	}
	q, err := loadQuest(a.db.Reader, id)
	if err == nil && q.Project != slug {
		return invalid("project: Quest %d belongs to %s, and cannot move.", id, q.Project).fix("Create a new Quest in the other project.")
	}
	return err
}

// resolveEdit does the part of an edit that looks at the repository, which no
// transaction should wait for.
func (a *App) resolveEdit(ctx context.Context, by Caller, id int64, change *QuestChange) (*protocol.Snapshot, error) {
	q, err := loadQuest(a.db.Reader, id)
	if err != nil {
		return nil, err
	}
	project, err := a.Project(q.Project)
	if err := firstError(err, checkEditable(by, q)); err != nil {
		return nil, err
	}
	if change.Harness != nil {
		change.Harness = new(cmp.Or(*change.Harness, project.Harness))
	}
	// A draft need not say whether it writes, so it gets a write Quest's defaults when it does.
	if q.Draft && !q.RequiresWrite && change.RequiresWrite != nil && *change.RequiresWrite {
		if change.Checks == nil && len(q.Checks) == 0 {
			change.Checks = project.Checks
		}
		if change.RiskLevel == nil && q.RiskLevel == "low" {
			change.RiskLevel = new("medium")
		}
	}
	branch := q.Branch
	if assign(&branch, change.Branch); branch == "" {
		if branch, err = a.branchFor(ctx, project); err != nil {
			return nil, err
		}
		change.Branch = &branch
	}
	if include := change.IncludeUncommitted; include == nil || !*include {
		return nil, nil //nolint:nilnil // There is nothing to freeze.
	}
	return a.freeze(ctx, project, branch)
}

func checkEditable(by Caller, q *store.Quest) error {
	if q.Status != StatusDraft && q.Status != StatusAwaitingApproval {
		if err := by.Require(ScopeOperate); err != nil {
			return err
		}
	}
	return requireStatus(q, "edited", StatusDraft, StatusAwaitingApproval, StatusApproved,
		StatusAwaitingConfirmation, StatusFailed, StatusRejected, StatusCancelled)
}

func (a *App) saveEdit(tx *store.Tx, by Caller, q *store.Quest, before store.Spec) error {
	c := a.catalog.Load()
	if err := firstError(c.cleanSpec(&q.Spec), checkPrerequisites(tx.Reader, q)); err != nil {
		return err
	}
	changed, err := changedFields(before, q.Spec)
	if err != nil || len(changed) == 0 {
		return err
	}
	if q.Draft && slices.Contains(changed, "draft") && q.Status != StatusAwaitingApproval {
		return refuse(Conflict, "wrong_state", "Quest %d is %s, so it cannot become a draft.", q.ID, q.Status)
	}
	if err := a.commit(tx, q, by.Actor, "quest.edited", 0, questEdit{changed, q.Spec}); err != nil {
		return err
	}
	if err := tx.IndexQuest(q); err != nil {
		return err
	}
	if err := a.voidIfOutdated(tx, c, q); err != nil {
		return err
	}
	tx.AfterCommit(func() { a.prepare(q) })
	return a.applyStanding(tx, q)
}
