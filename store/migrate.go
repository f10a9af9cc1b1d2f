package store

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"kaiwu/bridge/protocol"
)

//go:embed migrations/*.sql
var migrationFiles embed.FS

// migrations returns the scripts in order. A database's format version, its
// user_version, is the number of them that it has had.
func migrations() []string {
	names, _ := fs.Glob(migrationFiles, "migrations/*.sql") // The pattern is valid.
	scripts := make([]string, len(names))
	for i, name := range names {
		script, _ := migrationFiles.ReadFile(name) // Glob has just found it.
		scripts[i] = string(script)
	}
	return scripts
}

func (db *DB) migrate(path string, scripts []string) error {
	version, err := db.format(path)
	if err != nil {
		return err
	}
	if version > len(scripts) {
		return fmt.Errorf("it has format %d, from a newer KAIWU, and this one reads up to format %d; it was left untouched: upgrade KAIWU",
			version, len(scripts))
	}
	// Without fullfsync, macOS acknowledges a commit that is not on the disk yet.
	if _, err := db.writer.Exec(`PRAGMA journal_mode = WAL; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 67108864`); err != nil {
		return err
	}
	for ; version < len(scripts); version++ {
		if version > 0 {
			if err := db.backUpFormat(path, version); err != nil {
				return fmt.Errorf("back up format %d: %w", version, err)
			}
		}
		err := db.Write(func(tx *Tx) error {
			if err := tx.exec(fmt.Sprintf("%s;\nPRAGMA user_version = %d", scripts[version], version+1)); err != nil || version > 0 {
				return err
			}
			// Even an empty chain is signed, so a missing head is always a fault.
			return tx.signHead(db.key)
		})
		if err != nil {
			return fmt.Errorf("migrate to format %d: %w", version+1, err)
		}
	}
	return nil
}

func (db *DB) format(path string) (version int, err error) {
	pool := db.writer
	// A connection that may write folds the log that a crash left into the file.
	if _, err := os.Stat(path + "-wal"); err == nil {
		if pool, err = connect(path, "mode=ro", 1); err != nil {
			return 0, err
		}
		defer pool.Close()
	}
	err = pool.QueryRow(`PRAGMA user_version`).Scan(&version)
	return version, err
}

func (db *DB) backUpFormat(path string, version int) error {
	backup := filepath.Join(filepath.Dir(path), "backups", fmt.Sprintf("format-%d.db", version))
	partial := backup + ".partial"
	if err := errors.Join(os.MkdirAll(filepath.Dir(backup), 0o700), os.RemoveAll(partial)); err != nil {
		return err
	}
	if _, err := db.writer.Exec(`VACUUM INTO ?`, partial); err != nil {
		return err
	}
	if err := errors.Join(os.Chmod(partial, 0o600), protocol.Flush(partial)); err != nil {
		return err
	}
	return errors.Join(os.Rename(partial, backup), protocol.Flush(filepath.Dir(backup)))
}
