package app

import "kaiwu/store"

// Review returns a person's unsent notes on an attempt.
func (a *App) Review(questID int64, number int) (store.Review, error) {
	if _, err := a.evidenceOf(questID, number); err != nil {
		return store.Review{}, err
	}
	return a.db.Review(questID, number)
}

// SaveReview keeps a person's notes on an attempt until they decide.
func (a *App) SaveReview(questID int64, number int, review store.Review) error {
	encoded, err := store.Encode(review)
	if err := firstError(err, a.refuseSecrets(encoded)); err != nil {
		return err
	}
	return a.changeQuest(questID, func(tx *store.Tx, q *store.Quest) error {
		if _, err := attemptOf(q, number); err != nil {
			return err
		}
		return tx.SaveReview(questID, number, review)
	})
}
