package bench

import (
	"math/rand/v2"
	"strings"

	"kaiwu/internal/rig"
)

// writer makes up English and Chinese text in which, as in real text, a few
// words are very common and most are rare.
type writer struct {
	*rand.Rand
	zipf  *rand.Zipf
	words []string
}

func newWriter() *writer {
	w := &writer{Rand: rand.New(rand.NewPCG(*seed, 0))}
	for i := range 20_000 {
		var word []rune
		for range 2 + w.IntN(7)*(1-i%2) {
			word = append(word, []rune{'a' + w.Int32N(26), '一' + w.Int32N(3000)}[i%2])
		}
		w.words = append(w.words, string(word))
	}
	w.zipf = rand.NewZipf(w.Rand, 1.05, 2, uint64(len(w.words)-1))
	return w
}

func (w *writer) text(words int) string {
	chinese := w.Uint64N(2)
	picked := make([]string, words)
	for i := range picked {
		picked[i] = w.words[w.zipf.Uint64()&^1|chinese]
	}
	return strings.Join(picked, []string{" ", ""}[chinese])
}

func (w *writer) quest() rig.Fields {
	return rig.Draft(w.text(10+w.IntN(80)), rig.Fields{
		"title": w.text(3 + w.IntN(7)), "acceptance_criteria": []string{w.text(8), w.text(8)}, "checks": []string{"make test"},
		"risk_level": []string{"low", "medium", "high"}[w.IntN(3)], "priority": w.IntN(4), "harness": outsideName,
	})
}
