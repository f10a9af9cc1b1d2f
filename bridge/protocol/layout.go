// Package protocol is all that the control plane and the execution plane
// share: the wire files, the folders that hold them, and the host jobs. It
// starts no process and decides no policy.
package protocol

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// Home is the absolute path of a data folder. No sandbox can see into it,
// apart from its own folder under Work.
type Home string

// ScratchFolder is the part of a data folder for short-lived files. Each start
// empties it, so it has a name that no folder of the user's has.
const ScratchFolder = "kaiwu-scratch"

// MakeScratch makes a new folder in ScratchFolder, for the caller to remove.
func (h Home) MakeScratch(prefix string) (string, error) {
	if err := os.MkdirAll(h.Path(ScratchFolder), 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(h.Path(ScratchFolder), prefix)
}

// FindHome returns KAIWU_HOME, or else the platform's data folder.
func FindHome() (Home, error) {
	if chosen := os.Getenv("KAIWU_HOME"); chosen != "" {
		path, err := filepath.Abs(chosen)
		return Home(path), err
	}
	return DefaultHome()
}

// DefaultHome returns the platform's data folder.
func DefaultHome() (Home, error) {
	if data := os.Getenv("XDG_DATA_HOME"); runtime.GOOS != "darwin" && filepath.IsAbs(data) {
		return Home(filepath.Join(data, "kaiwu")), nil
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("find the data folder (set KAIWU_HOME): %w", err)
	}
	if runtime.GOOS == "darwin" {
		// Not Application Support: attempts work in here, and a space breaks many builds.
		return Home(filepath.Join(user, "Library", "KAIWU")), nil
	}
	return Home(filepath.Join(user, ".local", "share", "kaiwu")), nil
}

// CacheDir holds harness runtimes and Node for every data folder of the user.
func CacheDir() (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "kaiwu"), err
}

// Path joins names to the data folder.
func (h Home) Path(names ...string) string {
	return filepath.Join(append([]string{string(h)}, names...)...)
}

// Database is the SQLite file.
func (h Home) Database() string { return h.Path("kaiwu.db") }

// APIFile tells scripts where the running app listens.
func (h Home) APIFile() string { return h.Path("api.json") }

// Socket serves the API to the window and the CLI.
func (h Home) Socket() string { return h.Path("api.sock") }

// SigningKey signs approvals and the audit chain.
func (h Home) SigningKey() string { return h.Path("signing.key") }

// PublicKey is what a bridge started by hand trusts.
func (h Home) PublicKey() string { return h.Path("signing.pub") }

// Fingerprints recognises stored keys without holding them.
func (h Home) Fingerprints() string { return h.Path("fingerprints.json") }

// Outbox is a built-in harness's folder of dispatches.
func (h Home) Outbox(harness string) string { return h.Path("outbox", harness) }

// Inbox is a built-in harness's event file.
func (h Home) Inbox(harness string) string { return h.Path("inbox", harness+".jsonl") }

// Claim exists for good once a bridge has taken the dispatch.
func (h Home) Claim(dispatchID string) string { return h.Path("claims", dispatchID) }

// Work holds all of a running attempt that is not evidence.
func (h Home) Work(dispatchID string) string { return h.Path("work", dispatchID) }

// ProjectCache holds a project's dependency cache and its spare clone.
func (h Home) ProjectCache(projectID int64) string {
	return h.Path("cache", fmt.Sprint(projectID))
}

// Snapshots holds the bundles of uncommitted work that Quests include.
func (h Home) Snapshots() string { return h.Path("snapshots") }

// Samples holds the demo's repositories, the only ones in a data folder.
func (h Home) Samples() string { return h.Path("samples") }
