package app

import (
	"bytes"
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

var endings = map[string]string{
	protocol.EventCompleted: protocol.StatusCompleted,
	protocol.EventFailed:    protocol.StatusFailed,
	protocol.EventCancelled: protocol.StatusCancelled,
}

// maxReportedTokens keeps a bridge's wild figure from overflowing every sum.
const maxReportedTokens = 100 * maxTokenBudget

// project folds an event into its attempt. Projecting one twice, or in another
// order, gives the same Outcome, except that of two endings the first stands.
func project(attempt *store.Attempt, event *protocol.Event) {
	ending := endings[event.Type]
	lively := event.Type == protocol.EventStarted || event.Type == protocol.EventProgress || event.Type == protocol.EventWaiting
	if !strings.EqualFold(string(event.Payload.DispatchID), attempt.DispatchID) || (!lively && (ending == "" || !attempt.Active())) {
		return
	}
	o, at, evidence := &attempt.Outcome, timeOf(event), event.Payload.Evidence
	// What an outside bridge says of files and checks is no evidence.
	if attempt.SelfReported {
		evidence = protocol.Evidence{Reason: evidence.Reason, Usage: evidence.Usage}
	}
	o.Usage = protocol.Usage{
		InputTokens:       max(o.Usage.InputTokens, min(evidence.Usage.InputTokens, maxReportedTokens)),
		CachedInputTokens: max(o.Usage.CachedInputTokens, min(evidence.Usage.CachedInputTokens, maxReportedTokens)),
		OutputTokens:      max(o.Usage.OutputTokens, min(evidence.Usage.OutputTokens, maxReportedTokens)),
	}
	// A bridge may count cached input apart, which would make the cost negative.
	o.Usage.InputTokens = max(o.Usage.InputTokens, o.Usage.CachedInputTokens)
	o.Usage.TotalTokens = o.Usage.InputTokens + o.Usage.OutputTokens
	o.SessionID = cmp.Or(o.SessionID, shorten(string(event.Payload.SessionID), protocol.MaxTitleRunes))
	o.HarnessVersion = cmp.Or(o.HarnessVersion, evidence.HarnessVersion)
	if !lively {
		finish(attempt, event, evidence)
		return
	}
	if o.StartedAt.IsZero() || at.Before(o.StartedAt) {
		o.StartedAt = at
	}
	if last := o.Activity; o.Active() && (last == nil || cmp.Or(at.Compare(last.At), cmp.Compare(event.ID, last.EventID)) > 0) {
		o.Status, o.Activity = protocol.StatusRunning, &store.Activity{At: at, EventID: event.ID, Title: event.Title, Phase: evidence.Phase}
	}
}

// timeOf is in UTC, unless that has a year which RFC 3339 cannot write.
func timeOf(event *protocol.Event) time.Time {
	if at := event.OccurredAt.UTC(); at.Year() >= 0 && at.Year() <= 9999 {
		return at
	}
	return event.OccurredAt
}

func finish(attempt *store.Attempt, event *protocol.Event, evidence protocol.Evidence) {
	o := &attempt.Outcome
	o.Status, o.FinishedAt, o.Activity = endings[event.Type], timeOf(event), nil
	o.SessionID = cmp.Or(shorten(string(event.Payload.SessionID), protocol.MaxTitleRunes), o.SessionID)
	o.Result = string(event.Payload.Result)
	o.Checks, o.Change, o.Files, o.RefusedHosts, o.Notes = evidence.Checks, evidence.Change, evidence.Files, evidence.RefusedHosts, evidence.Notes
	switch {
	case o.Status == protocol.StatusCompleted && attempt.SelfReported:
		o.Result = cmp.Or(o.Result, event.Summary)
	case o.Status == protocol.StatusFailed:
		reason := evidence.Reason
		if reason.Remedy(attempt.Harness) == "" {
			reason = protocol.ReasonHarnessFailed
		}
		remedy := cmp.Or(evidence.Remedy, reason.Remedy(attempt.Harness))
		if attempt.SelfReported && evidence.Remedy == "" {
			remedy = "Look at the outside bridge that serves " + attempt.Harness + ", then retry."
		}
		o.Failure = &protocol.Failure{Reason: reason, Message: cmp.Or(string(event.Payload.Error), event.Summary, event.Title), Remedy: remedy}
	}
}

// projector stores events and moves their attempts, all in one transaction.
type projector struct {
	app      *App
	tx       *store.Tx
	quests   map[int64]*store.Quest
	refs     map[string]store.AttemptRef
	attempts map[*store.Attempt]*store.Quest
}

func (a *App) newProjector(tx *store.Tx) *projector {
	return &projector{a, tx, map[int64]*store.Quest{}, map[string]store.AttemptRef{}, map[*store.Attempt]*store.Quest{}}
}

// errOtherContent means that an event's id is taken by a different event.
var errOtherContent = errors.New("an event with this id and other content is already stored")

// ingest stores an event unless it is there already, and projects it either way.
func (p *projector) ingest(harness string, event *protocol.Event, data []byte) (stored bool, err error) {
	entry := store.Entry{
		At: p.app.now(), Kind: store.KindEvent, Type: event.Type, Title: event.Title, Project: event.ProjectSlug,
		Actor: protocol.Actor{Name: harness, Channel: "bridge"}, Harness: harness, EventID: event.ID, Data: data,
	}
	if harness == system.Name {
		entry.Actor = system
	}
	q, attempt, err := p.find(harness, strings.ToLower(cmp.Or(string(event.Payload.DispatchID), event.Payload.RefusedDispatchID)))
	if err != nil {
		return false, err
	}
	var before store.Outcome
	if attempt != nil {
		before = attempt.Outcome
		project(attempt, event)
		entry.Project, entry.QuestID, entry.Attempt, entry.Status = q.Project, q.ID, attempt.Number, deriveStatus(q)
	}
	err = p.tx.Record(entry)
	if stored = err == nil; errors.Is(err, store.ErrDuplicate) {
		err = p.checkSameContent(entry)
	}
	switch {
	case attempt == nil:
	case err != nil:
		attempt.Outcome = before
	default:
		if p.attempts[attempt] = q; stored {
			q.UpdatedAt = entry.At
		}
	}
	return stored, err
}

// find returns the attempt that an event of this harness may move, if any.
func (p *projector) find(harness, dispatchID string) (*store.Quest, *store.Attempt, error) {
	ref, known := p.refs[dispatchID]
	if !known && dispatchID != "" {
		var err error
		if ref, err = p.tx.FindDispatch(dispatchID); err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, nil, err
		}
		p.refs[dispatchID] = ref
	}
	if ref.QuestID == 0 {
		return nil, nil, nil
	}
	q := p.quests[ref.QuestID]
	if q == nil {
		var err error
		if q, err = p.tx.Quest(ref.QuestID); err != nil {
			return nil, nil, err
		}
		p.quests[q.ID] = q
	}
	if attempt := q.Attempts[ref.Attempt-1]; attempt.Harness == harness || harness == system.Name {
		return q, attempt, nil
	}
	return nil, nil, nil
}

func (p *projector) checkSameContent(entry store.Entry) error {
	first, err := p.tx.EventData(entry.Harness, entry.EventID)
	if err != nil || bytes.Equal(first, entry.Data) {
		return err
	}
	// The first may be from before one of its words was known to be a key.
	one, other := jsontext.Value(p.app.masker().Mask(first)), entry.Data.Clone()
	if one.Canonicalize() != nil || other.Canonicalize() != nil || !bytes.Equal(one, other) {
		return errOtherContent
	}
	return nil
}

// flush saves each attempt and Quest that was projected, once.
func (p *projector) flush() error {
	ended := map[*store.Quest]bool{}
	for attempt, q := range p.attempts {
		if err := p.tx.SaveAttempt(q, attempt); err != nil {
			return err
		}
		ended[q] = ended[q] || !attempt.Active()
	}
	for q, ended := range ended {
		settle(q)
		if err := p.tx.SaveQuest(q); err != nil {
			return err
		}
		if ended {
			p.tx.AfterCommit(p.app.reschedule)
			if err := firstError(p.app.adoptCancel(p.tx, q), p.app.harvestPlan(p.tx, q)); err != nil {
				return err
			}
		}
	}
	return nil
}

// replay rebuilds the attempts of a harness, and their Quests, from the stored events alone.
func (a *App) replay(harness string) error {
	for after := int64(0); ; {
		ids, err := a.db.AttemptedQuests(after, 500)
		if err != nil || len(ids) == 0 {
			return err
		}
		after = ids[len(ids)-1]
		err = a.db.Write(func(tx *store.Tx) error {
			batch := a.newProjector(tx)
			if err := visitQuests(tx.Reader, ids, func(q *store.Quest) error { return batch.rebuild(q, harness) }); err != nil {
				return err
			}
			return batch.flush()
		})
		if err != nil {
			return err
		}
	}
}

func (p *projector) rebuild(q *store.Quest, harness string) error {
	rebuilt := map[int]*store.Attempt{}
	for _, attempt := range q.Attempts {
		if attempt.Harness == harness {
			attempt.Outcome = store.Outcome{Status: protocol.StatusQueued}
			rebuilt[attempt.Number], p.attempts[attempt] = attempt, q
		}
	}
	if len(rebuilt) == 0 {
		return nil
	}
	return p.tx.EachEntry(store.EntryFilter{QuestID: q.ID}, func(entry store.Entry) error {
		if entry.Kind != store.KindEvent || rebuilt[entry.Attempt] == nil {
			return nil
		}
		event, err := protocol.ParseEvent(entry.Data)
		if err == nil {
			project(rebuilt[entry.Attempt], event)
		}
		return err
	})
}
