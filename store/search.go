package store

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// indexBatch is how many new Quests are indexed at once. One at a time, the
// index would take a third of each creation.
const indexBatch = 64

// IndexQuest keeps the index in step with a Quest's text. A new Quest may wait
// for its batch, or for UpdateSearch.
func (tx *Tx) IndexQuest(q *Quest) error {
	indexed, _, err := tx.searchExtent()
	switch {
	case err != nil:
		return err
	case q.ID <= indexed:
		return tx.index(q)
	case q.ID-indexed >= indexBatch:
		return tx.indexNew()
	}
	return nil
}

// UpdateSearch makes every Quest searchable. Call it before a search.
func (db *DB) UpdateSearch() error {
	if indexed, newest, err := db.searchExtent(); err != nil || indexed >= newest {
		return err
	}
	return db.Write((*Tx).indexNew)
}

// searchExtent returns the last Quest in the index, which has all before it, and the last there is.
func (r Reader) searchExtent() (indexed, newest int64, err error) {
	err = r.sql.QueryRow(`SELECT (SELECT coalesce(max(docid), 0) FROM quest_search_content), (SELECT coalesce(max(id), 0) FROM quests)`).
		Scan(&indexed, &newest)
	return indexed, newest, err
}

func (tx *Tx) indexNew() error {
	indexed, _, err := tx.searchExtent()
	if err != nil {
		return err
	}
	quests, err := list(tx.Reader, scanDocument[*Quest], `SELECT document FROM quest_documents WHERE id > ? ORDER BY id`, indexed)
	for _, q := range quests {
		if err := tx.index(q); err != nil {
			return err
		}
	}
	return err
}

func (tx *Tx) index(q *Quest) error {
	return tx.exec(`REPLACE INTO quest_search (docid, words) VALUES (?, ?)`, q.ID, searchText(q))
}

func searchText(q *Quest) string {
	text := slices.Concat([]string{strconv.FormatInt(q.ID, 10), q.Title, q.Goal}, q.AcceptanceCriteria, q.Constraints)
	return strings.Join(words(strings.Join(text, " ")), " ")
}

// searchQuery finds the Quests that have every term. Only letters and digits
// reach it, so no text is taken for the index's query syntax.
func searchQuery(search string) string {
	var phrases []string
	for term := range strings.FieldsSeq(search) {
		if parts := words(term); len(parts) > 0 {
			phrase := strings.Join(parts, " ")
			if last := []rune(parts[len(parts)-1]); !standsAlone(last[0]) {
				phrase += "*"
			}
			phrases = append(phrases, `"`+phrase+`"`)
		}
	}
	return strings.Join(phrases, " ")
}

// words splits text for the index. Chinese has no spaces, so each character
// is a word, and a search for any run of them is a phrase.
func words(text string) []string {
	var spaced strings.Builder
	for _, r := range strings.ToLower(norm.NFKC.String(text)) {
		switch {
		case standsAlone(r):
			spaced.WriteByte(' ')
			spaced.WriteRune(r)
			spaced.WriteByte(' ')
		case unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark):
			spaced.WriteRune(r)
		default:
			spaced.WriteByte(' ')
		}
	}
	return strings.Fields(spaced.String())
}

func standsAlone(r rune) bool {
	return r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.So)
}
