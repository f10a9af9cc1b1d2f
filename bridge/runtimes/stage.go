package runtimes

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"kaiwu/bridge/protocol"
)

const (
	lockSuffix    = ".lock"
	partialSuffix = ".partial"
)

// stage makes dir appear whole or not at all. One process at a time fills a
// folder beside it, and only a full one is renamed, so nothing that was
// interrupted is ever found at dir.
func stage(ctx context.Context, dir string, progress func(protocol.Progress), done func() bool, fill func(partial string) error) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	lock := flock.New(dir + lockSuffix)
	defer lock.Close()
	if free, _ := lock.TryLock(); !free {
		progress(protocol.Progress{Message: "Waiting for another install to finish"})
		if _, err := lock.TryLockContext(ctx, 200*time.Millisecond); err != nil {
			return err
		}
	}
	if done() {
		return nil
	}
	// The npm of a killed install may still be writing, so each has its own folder.
	partials := dir + partialSuffix
	_ = os.RemoveAll(partials)
	if err := os.MkdirAll(partials, 0o755); err != nil {
		return err
	}
	defer os.RemoveAll(partials)
	partial := filepath.Join(partials, rand.Text())
	if err := os.Mkdir(partial, 0o755); err != nil {
		return err
	}
	if err := fill(partial); err != nil {
		return err
	}
	if err := flushDisk(partial); err != nil {
		return err
	}
	if err := os.Rename(dir, filepath.Join(partials, "replaced")); err != nil && !os.IsNotExist(err) {
		return err
	}
	return os.Rename(partial, dir)
}
