package runtimes

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"kaiwu/bridge/protocol"
)

// Beside each runtime is a folder with a file for each KAIWU that pins it,
// which holds that program's path.
const usersSuffix = ".users"

// goneAfter is how long a KAIWU counts once its path is gone: one that runs
// from a disk image has another path each time.
const goneAfter = 30 * 24 * time.Hour

func folder() (string, error) {
	cache, err := protocol.CacheDir()
	return filepath.Join(cache, "runtimes"), err
}

func claimOn(dir string) (file, program string) {
	program, _ = os.Executable()
	return filepath.Join(dir+usersSuffix, protocol.Hash([]byte(program))[:16]), program
}

// claim records that this KAIWU pins dir. A cache that is read-only still serves.
func claim(dir string) {
	file, program := claimOn(dir)
	_ = os.MkdirAll(filepath.Dir(file), 0o755)
	_ = os.WriteFile(file, []byte(program), 0o644)
}

// Hold keeps every runtime in place until release: a user's own command may start any.
func Hold() (release func()) {
	all, _ := folder()
	lock, _ := protocol.LockFolder(all, unix.LOCK_SH) // With no folder, there is nothing to keep.
	return func() { _ = lock.Close() }
}

// Prune removes the runtimes that no installed KAIWU pins. While any process
// holds them it does nothing, and what it cannot remove waits for the next call.
func Prune() {
	all, _ := folder()
	lock, err := protocol.LockFolder(all, unix.LOCK_EX|unix.LOCK_NB)
	if err != nil {
		return
	}
	defer lock.Close()
	entries, _ := os.ReadDir(all)
	for _, entry := range entries {
		name, claimed := strings.CutSuffix(entry.Name(), usersSuffix)
		if dir := filepath.Join(all, name); claimed && !isPinned(dir) {
			if withdraw(dir); !isClaimed(dir) {
				remove(dir)
			}
		}
	}
}

func isPinned(dir string) bool {
	harnesses, _ := locks.ReadDir("locks")
	for _, harness := range harnesses {
		if strings.HasPrefix(filepath.Base(dir), harness.Name()+"-") {
			pinned, _ := loadPin(harness.Name())
			if own, _ := pinned.dir(); own == dir {
				return true
			}
		}
	}
	return false
}

// withdraw removes the claim of the KAIWU that this one has replaced. A claim
// newer than the program at this path is of one that has replaced this process's.
func withdraw(dir string) {
	file, program := claimOn(dir)
	var installed unix.Stat_t
	if claim, err := os.Stat(file); err == nil && unix.Stat(program, &installed) == nil && claim.ModTime().UnixNano() < installed.Ctim.Nano() {
		_ = os.Remove(file)
	}
}

func isClaimed(dir string) bool {
	claims, err := os.ReadDir(dir + usersSuffix)
	for _, claim := range claims {
		program, readErr := os.ReadFile(filepath.Join(dir+usersSuffix, claim.Name()))
		info, infoErr := claim.Info()
		if _, err := os.Stat(string(program)); readErr != nil || infoErr != nil || !errors.Is(err, fs.ErrNotExist) || time.Since(info.ModTime()) < goneAfter {
			return true
		}
	}
	return err != nil
}

// remove renames first, so that half a runtime is never taken for an install.
func remove(dir string) {
	_ = os.RemoveAll(dir + partialSuffix)
	if err := os.Rename(dir, dir+partialSuffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return
	}
	for _, suffix := range []string{partialSuffix, lockSuffix, usersSuffix} {
		if os.RemoveAll(dir+suffix) != nil {
			return
		}
	}
}
