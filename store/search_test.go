package store

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzAnyTextIsASearchThatFindsItself(f *testing.F) {
	db, err := Open(filepath.Join(f.TempDir(), "kaiwu.db"), migrationKey)
	require.NoError(f, err)
	defer db.Close()
	require.NoError(f, db.Write(func(tx *Tx) error { return tx.SaveProject(&Project{Slug: "sample"}) }))
	for _, seed := range []string{"修复 CSV 导出", `"a" OR b* NEAR/2 -c (d) words:e`, "Ｆｕｌｌ İ 😀", "\x00\xff'"} {
		f.Add(seed)
	}
	undo := errors.New("undo")
	f.Fuzz(func(t *testing.T, text string) {
		err := db.Write(func(tx *Tx) error {
			q := &Quest{ProjectID: 1}
			q.Goal = text
			require.NoError(t, errors.Join(tx.SaveQuest(q), tx.indexNew()))
			found, err := tx.QuestIDs(QuestFilter{Search: text})
			require.NoError(t, err)
			if len(words(text)) > 0 {
				require.Equal(t, []int64{q.ID}, found, searchQuery(text))
			}
			if !strings.Contains(strings.Join(words(text), " "), "absent") {
				found, err = tx.QuestIDs(QuestFilter{Search: text + " absent"})
				require.NoError(t, err)
				require.Empty(t, found)
			}
			return undo
		})
		require.ErrorIs(t, err, undo)
	})
}
