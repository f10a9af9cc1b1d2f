package store

import (
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// IndexQuest makes a Quest's present text searchable.
func (tx *Tx) IndexQuest(q *Quest) error {
	text := append([]string{strconv.FormatInt(q.ID, 10), q.Title, q.Goal}, q.AcceptanceCriteria...)
	text = append(text, q.Constraints...)
	return tx.exec(`REPLACE INTO quest_search (docid, words) VALUES (?, ?)`, q.ID, strings.Join(words(strings.Join(text, " ")), " "))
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
