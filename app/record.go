package app

import (
	"errors"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

// record adds a decision to the audit. All that a caller writes passes here,
// so this is where text with a secret is refused, and its transaction undone.
func (a *App) record(tx *store.Tx, entry store.Entry, data any) error {
	if data == nil {
		data = struct{}{}
	}
	encoded, err := store.Encode(data)
	if err != nil {
		return err
	}
	if entry.Actor != system {
		if err := a.refuseSecrets(encoded); err != nil {
			return err
		}
	}
	entry.Kind, entry.At, entry.Title, entry.Data = store.KindDecision, a.now(), a.Mask(entry.Title), a.masker().Mask(encoded)
	return tx.Record(entry)
}

// commit saves a changed Quest together with the decision that changed it.
func (a *App) commit(tx *store.Tx, q *store.Quest, by protocol.Actor, what string, attempt int, data any) error {
	q.UpdatedAt = a.now()
	settle(q)
	if err := tx.SaveQuest(q); err != nil {
		return err
	}
	entry := store.Entry{Type: what, Title: q.Title, Actor: by, Project: q.Project, QuestID: q.ID, Attempt: attempt, Status: q.Status}
	return a.record(tx, entry, data)
}

// changeQuest runs change on the Quest as it is inside the transaction.
func (a *App) changeQuest(id int64, change func(*store.Tx, *store.Quest) error) error {
	return a.db.Write(func(tx *store.Tx) error {
		q, err := loadQuest(tx.Reader, id)
		if err != nil {
			return err
		}
		return change(tx, q)
	})
}

func loadQuest(r store.Reader, id int64) (*store.Quest, error) {
	q, err := r.Quest(id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, refuse(NotFound, "not_found", "There is no Quest %d.", id).fix("See `kaiwu quest list`.")
	}
	return q, err
}

func eachQuest(r store.Reader, filter store.QuestFilter, visit func(*store.Quest) error) error {
	ids, err := r.QuestIDs(filter)
	if err != nil {
		return err
	}
	return visitQuests(r, ids, visit)
}

func visitQuests(r store.Reader, ids []int64, visit func(*store.Quest) error) error {
	for _, id := range ids {
		q, err := r.Quest(id)
		if err != nil {
			return err
		}
		if err := visit(q); err != nil {
			return err
		}
	}
	return nil
}

func attemptOf(q *store.Quest, number int) (*store.Attempt, error) {
	if number < 1 || number > len(q.Attempts) {
		return nil, refuse(NotFound, "not_found", "Quest %d has no attempt %d.", q.ID, number).fix("See `kaiwu quest show %d`.", q.ID)
	}
	return q.Attempts[number-1], nil
}
