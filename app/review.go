package app

import "kaiwu/store"

// Review returns a person's unsent notes on an attempt, and their ETag.
func (a *App) Review(questID int64, number int) (store.Review, string, error) {
	if _, err := a.evidenceOf(questID, number); err != nil {
		return store.Review{}, "", err
	}
	return taggedReview(a.db.Reader, questID, number)
}

func taggedReview(r store.Reader, questID int64, number int) (store.Review, string, error) {
	review, err := r.Review(questID, number)
	if err != nil {
		return review, "", err
	}
	encoded, err := store.Encode(review)
	return review, ETag(encoded), err
}

// SaveReview keeps a person's notes on an attempt until they decide, and returns
// their ETag. With ifMatch, it does so only if they are still as the caller read them.
func (a *App) SaveReview(questID int64, number int, review store.Review, ifMatch string) (string, error) {
	encoded, err := store.Encode(review)
	if err := firstError(err, a.refuseSecrets(encoded)); err != nil {
		return "", err
	}
	return ETag(encoded), a.changeQuest(questID, func(tx *store.Tx, q *store.Quest) error {
		if _, err := attemptOf(q, number); err != nil {
			return err
		}
		_, stored, err := taggedReview(tx.Reader, questID, number)
		if err != nil {
			return err
		}
		if ifMatch != "" && !matchesETag(ifMatch, stored) {
			return refuse(Stale, "changed", "The notes on attempt %d have changed since they were read.", number).fix("Read them again.")
		}
		return tx.SaveReview(questID, number, review)
	})
}
