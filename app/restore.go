package app

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

// The steps of a restore, each a folder of the data folder, so that one which
// is cut short is either forgotten or finished.
const (
	restoreUnpacking = protocol.ScratchFolder
	restoreChecked   = "restore-checked"
	restoreMoving    = "restore-moving"
)

// Restored says what a restore did.
type Restored struct {
	BackupFrom time.Time `json:"backup_from"`
	Files      int       `json:"files"`
	// Replaced is the folder that now holds the record from before, if there was one.
	Replaced string `json:"replaced,omitempty"`
	Withheld
}

// Restore replaces a data folder's record with a backup's, and keeps the one
// that it replaces. It fails with ErrInUse while KAIWU runs there.
func Restore(home protocol.Home, backup string) (restored Restored, err error) {
	lock, err := lockHome(home)
	if err != nil {
		return restored, err
	}
	defer lock.Close()
	if err := firstError(finishRestore(home), checkNoBridge(home)); err != nil {
		return restored, err
	}
	unpacked := protocol.Home(home.Path(restoreUnpacking))
	defer os.RemoveAll(unpacked.Path())
	listed, err := unpack(backup, unpacked)
	if err == nil {
		restored.Withheld, err = checkRestored(unpacked, home)
	}
	if err != nil {
		return restored, fmt.Errorf("nothing was restored: %w", err)
	}
	restored.BackupFrom, restored.Files = listed.CreatedAt, len(listed.Files)
	if protocol.Exists(home.Database()) {
		restored.Replaced = replacedDir(home, unpacked.Path())
	}
	if err := firstError(os.Rename(unpacked.Path(), home.Path(restoreChecked)), protocol.Flush(home.Path())); err != nil {
		return restored, err
	}
	return restored, finishRestore(home)
}

func checkNoBridge(home protocol.Home) error {
	dispatches, _ := fs.Glob(os.DirFS(home.Path()), "outbox/*/*") // The pattern is valid.
	for _, dir := range dispatches {
		lock, err := protocol.LockDispatch(home.Path(dir), false)
		if errors.Is(err, protocol.ErrLocked) {
			return refuse(Conflict, "in_use", "An attempt is still running.").fix("Wait for it, or cancel it, then restore.")
		} else if err == nil {
			lock.Close()
		}
	}
	return nil
}

func unpack(backup string, to protocol.Home) (manifest, error) {
	zipped, err := openArchive(backup)
	if err != nil {
		return manifest{}, err
	}
	defer zipped.Close()
	listed, err := readManifest(zipped)
	if err != nil {
		return listed, err
	}
	if listed.Schema != backupSchema {
		return listed, fmt.Errorf("%s is a %.40q, not a backup that this KAIWU reads", backup, listed.Schema)
	}
	for _, file := range listed.Files {
		part, _, _ := strings.Cut(file.Name, "/")
		if !fs.ValidPath(file.Name) || (!slices.Contains(recordParts, part) && to.Path(file.Name) != to.Database()) {
			return listed, brokenFile(file.Name, "is no part of a backup")
		}
		if err := unpackFile(zipped, file, to.Path(file.Name)); err != nil {
			return listed, err
		}
	}
	return listed, nil
}

func unpackFile(files fs.FS, listed protocol.File, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	out, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return firstError(copyMember(out, files, listed), out.Sync(), out.Close())
}

// checkRestored opens the unpacked record, which refuses one from a newer
// KAIWU, and makes sure that nothing which the backup caught waiting runs again.
func checkRestored(unpacked, home protocol.Home) (withheld Withheld, err error) {
	if !protocol.Exists(unpacked.Database()) {
		return withheld, errors.New("the backup holds no database")
	}
	a, err := Open(Options{Home: unpacked})
	if err != nil {
		return withheld, err
	}
	later := a.laterCatalog(home)
	err = a.db.Write(func(tx *store.Tx) error {
		if withheld, err = a.withholdAuthority(tx, later); err != nil {
			return err
		}
		return a.endRestoredWork(tx)
	})
	return withheld, firstError(err, a.Close())
}

// endRestoredWork ends the approvals and deliveries that were pending at the
// backup: what became of them afterwards, a cancel perhaps, is not in it.
func (a *App) endRestoredWork(tx *store.Tx) error {
	refs, err := tx.SupervisedAttempts()
	if err != nil {
		return err
	}
	ids, err := tx.WaitingQuests(append(slices.Clip(waitsToStart), waitDelivery)...)
	if err != nil {
		return err
	}
	for _, ref := range refs {
		ids = append(ids, ref.QuestID)
	}
	slices.Sort(ids)
	err = visitQuests(tx.Reader, slices.Compact(ids), func(q *store.Quest) error {
		for _, attempt := range q.Attempts {
			if err := protocol.ClaimDispatch(a.Home, attempt.DispatchID); err != nil && !errors.Is(err, protocol.ErrClaimed) {
				return err
			}
		}
		if q.Accepting = nil; currentApproval(q).Ended != "" {
			return a.commit(tx, q, system, "quest.restored", 0, nil)
		}
		return a.endApproval(tx, q, system, endedVoided)
	})
	if err != nil {
		return err
	}
	return a.record(tx, store.Entry{Type: "record.restored", Title: "Restored from a backup", Actor: system}, nil)
}

// replacedDir is named for the time of the unpacking, so a restore that is
// finished later goes on with the same folder.
func replacedDir(home protocol.Home, unpacked string) string {
	var at time.Time
	if info, err := os.Stat(protocol.Home(unpacked).Path("app.lock")); err == nil {
		at = info.ModTime()
	}
	return home.Path("backups", "replaced-"+at.UTC().Format("20060102-150405.000"))
}

// finishRestore moves the old record aside, then the checked one in. Each step
// can be repeated. Claims of both stay, so that no dispatch ever runs twice.
func finishRestore(home protocol.Home) error {
	checked, moving := home.Path(restoreChecked), home.Path(restoreMoving)
	// Project ids may differ in the backup, so the caches go too.
	parts := append([]string{"kaiwu.db", "kaiwu.db-wal", "kaiwu.db-shm", "cache"}, recordParts...)
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "claims" })
	if protocol.Exists(checked) {
		if err := moveParts(home.Path(), replacedDir(home, checked), parts); err != nil {
			return err
		}
		if err := os.Rename(checked, moving); err != nil {
			return err
		}
	}
	if !protocol.Exists(moving) {
		return os.RemoveAll(home.Path(protocol.ScratchFolder))
	}
	claims, _ := os.ReadDir(filepath.Join(moving, "claims"))
	for _, claim := range claims {
		parts = append(parts, filepath.Join("claims", claim.Name()))
	}
	if err := moveParts(moving, home.Path(), parts); err != nil {
		return err
	}
	return os.RemoveAll(moving)
}

func moveParts(from, to string, parts []string) error {
	for _, part := range parts {
		if source, target := filepath.Join(from, part), filepath.Join(to, part); protocol.Exists(source) {
			if err := firstError(os.MkdirAll(filepath.Dir(target), 0o700), os.Rename(source, target)); err != nil {
				return err
			}
		}
	}
	return protocol.Flush(from)
}
