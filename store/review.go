package store

// Review is a person's unsent notes on an attempt. It decides nothing.
type Review struct {
	CriteriaMet []int     `json:"criteria_met" required:"false" doc:"Indexes into the acceptance criteria."`
	Viewed      []string  `json:"viewed" required:"false"`
	Comments    []Comment `json:"comments" required:"false"`
	Note        string    `json:"note" required:"false"`
}

// Comment is a remark on one line of a diff.
type Comment struct {
	Path string `json:"path"`
	Side string `json:"side" enum:"old,new"`
	Line int    `json:"line"`
	Code string `json:"code,omitempty" doc:"The line's text."`
	Text string `json:"text"`
}

// Review returns an empty Review for an attempt that has none.
func (r Reader) Review(questID int64, attempt int) (review Review, err error) {
	err = r.loadInto(&review, `SELECT document FROM reviews WHERE quest_id = ? AND attempt = ?`, questID, attempt)
	return review, err
}

// SaveReview replaces an attempt's Review.
func (tx *Tx) SaveReview(questID int64, attempt int, review Review) error {
	return tx.exec(`REPLACE INTO reviews VALUES (?, ?, ?)`, questID, attempt, document{review})
}
