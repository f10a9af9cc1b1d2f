package app

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const backupSchema = "kaiwu.backup/v1"

// recordParts are what a backup holds beside the database. Keys are in the
// keyring, and caches and workspaces can be made again. An Inbox comes before
// its Outbox, so that every file which a copied event names is whole by then.
var recordParts = []string{"signing.key", "fingerprints.json", "inbox", "outbox", "snapshots", "claims"}

// Backup writes the whole record as a signed zip file, while work goes on.
func (a *App) Backup(out io.Writer) error {
	scratch, err := a.Home.MakeScratch("backup-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	// The database comes first, so every file that it names exists or is staged.
	database := filepath.Join(scratch, filepath.Base(a.Home.Database()))
	if err := a.db.CopyTo(database); err != nil {
		return err
	}
	if err := a.publishStaged(); err != nil {
		return err
	}
	z := a.newArchive(out, backupSchema)
	if err := z.addFile(filepath.Base(database), database); err != nil {
		return err
	}
	for _, part := range recordParts {
		err := fs.WalkDir(os.DirFS(a.Home.Path()), part, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && !strings.Contains(name, "/.") {
				err = z.addFile(name, a.Home.Path(name))
			}
			// A running bridge replaces files as it goes.
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return a.seal(z)
}
