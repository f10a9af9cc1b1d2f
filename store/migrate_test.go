package store

import (
	"crypto/ed25519"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

var migrationKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

func openWithAnEntry(t *testing.T) (*DB, string) {
	path := filepath.Join(t.TempDir(), "kaiwu.db")
	db, err := Open(path, migrationKey)
	require.NoError(t, err)
	t.Cleanup(func() { db.Close() })
	require.NoError(t, db.Write(func(tx *Tx) error { return tx.Record(Entry{Type: "noted", Data: []byte("{}")}) }))
	return db, path
}

func formatAndEntries(t *testing.T, path string) (format, entries int) {
	pool, err := connect(path, "", 1)
	require.NoError(t, err)
	defer pool.Close()
	require.NoError(t, pool.QueryRow(`SELECT user_version, (SELECT count(*) FROM audit) FROM pragma_user_version`).Scan(&format, &entries))
	return format, entries
}

func TestEachMigrationHasABackupAndAFailedOneChangesNothing(t *testing.T) {
	t.Parallel()
	db, path := openWithAnEntry(t)
	current := len(migrations())

	err := db.migrate(path, append(migrations(), `CREATE TABLE later (a)`, `DROP TABLE audit; no SQL`))

	require.ErrorContains(t, err, "migrate to format")
	backups, err := filepath.Glob(filepath.Join(filepath.Dir(path), "backups", "*"))
	require.NoError(t, err)
	require.Len(t, backups, 2)
	for i, file := range append(backups, path) {
		format, entries := formatAndEntries(t, file)
		require.Equal(t, []int{current + min(i, 1), 1}, []int{format, entries}, file)
	}
}

func TestNothingIsMigratedWithoutItsBackup(t *testing.T) {
	t.Parallel()
	db, path := openWithAnEntry(t)
	require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(path), "backups"), nil, 0o600))

	require.ErrorContains(t, db.migrate(path, append(migrations(), `CREATE TABLE later (a)`)), "back up format")

	format, _ := formatAndEntries(t, path)
	require.Len(t, migrations(), format)
}

func TestANewerDatabaseIsRefusedByteForByte(t *testing.T) {
	t.Parallel()
	db, path := openWithAnEntry(t)
	require.NoError(t, db.migrate(path, append(migrations(), `CREATE TABLE later (a)`)))
	refuse := func(suffixes ...string) {
		copied := filepath.Join(t.TempDir(), "kaiwu.db")
		before := map[string][]byte{}
		for _, suffix := range suffixes {
			content, err := os.ReadFile(path + suffix)
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(copied+suffix, content, 0o600))
			before[suffix] = content
		}
		_, err := Open(copied, migrationKey)
		require.ErrorContains(t, err, "from a newer KAIWU")
		for suffix, content := range before {
			after, err := os.ReadFile(copied + suffix)
			require.NoError(t, err)
			require.Equal(t, content, after, suffix)
		}
	}
	refuse("", "-wal") // As a crash leaves it.
	require.NoError(t, db.Close())
	refuse("")
}
