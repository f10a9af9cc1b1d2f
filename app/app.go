// Package app holds the control plane's rules: what may be approved, when it
// is dispatched, and what the events that come back may change. It executes
// nothing but KAIWU's own bridge, through launcher.go.
package app

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

// Options wire an App to its surroundings.
type Options struct {
	Home    protocol.Home
	Version string
	Presets []protocol.Preset
	// Executable is the KAIWU binary that runs the bridge.
	Executable string
	// ShellEnvironment, if set, gives variables that a bridge gets in place of
	// this process's. The path setting overrides its PATH.
	ShellEnvironment func() []string
	// WrapBridge, if set, may put a supervisor around an attempt's command. It
	// must keep open descriptors, and must not come from a project's work tree.
	WrapBridge func(dispatchID string, command, projectRoots []string) []string
	// Now, if set, replaces the clock.
	Now func() time.Time
}

// App is the control plane of one data folder. One process holds it at a time.
type App struct {
	Options
	db   *store.DB
	lock *flock.Flock
	key  ed25519.PrivateKey

	catalog atomic.Pointer[catalog]
	cache   questCache
	secrets secrets
	links   links
	feed    feed

	scheduler  scheduler
	inboxes    sync.Map // By harness name, of *inboxReader.
	delivering sync.Mutex
	// watcher is nil while the App serves a single command.
	watcher atomic.Pointer[watcher]

	closing context.Context //nolint:containedctx // It bounds work that outlives a request.
	close   context.CancelFunc
}

// ErrInUse means that another process holds the data folder.
var ErrInUse = errors.New("another KAIWU is using this data folder")

// Open takes the data folder, and makes it if it is new.
func Open(options Options) (_ *App, err error) {
	if options.Now == nil {
		options.Now = time.Now
	}
	a := &App{Options: options}
	if a.lock, err = lockHome(a.Home); err != nil {
		return nil, err
	}
	a.closing, a.close = context.WithCancel(context.Background())
	defer func() {
		if err != nil {
			err = errors.Join(err, a.Close())
		}
	}()
	if err := finishRestore(a.Home); err != nil {
		return nil, err
	}
	if a.key, err = loadSigningKey(a.Home); err != nil {
		return nil, err
	}
	if a.db, err = store.Open(a.Home.Database(), a.key); err != nil {
		return nil, err
	}
	if _, a.feed.last, err = a.db.Head(); err != nil {
		return nil, err
	}
	a.db.OnCommit = a.feed.publish
	loaded, err := a.loadCatalog(a.db.Reader)
	if err != nil {
		return nil, err
	}
	a.catalog.Store(loaded)
	return a, a.loadSecrets()
}

func lockHome(home protocol.Home) (*flock.Flock, error) {
	if err := checkOwnFolder(home); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(home.Path(), 0o700); err != nil {
		return nil, fmt.Errorf("make the data folder: %w", err)
	}
	// Whoever can enter the folder can reach the socket and the signing key.
	if err := os.Chmod(home.Path(), 0o700); err != nil { //nolint:gosec // A folder needs its x bit.
		return nil, fmt.Errorf("make the data folder private: %w", err)
	}
	lock := flock.New(home.Path("app.lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, ErrInUse
	}
	return lock, nil
}

// checkOwnFolder refuses to make a data folder of one that serves another
// purpose: KAIWU would shut others out of it, empty its cache and work folders,
// and put the signing key where a commit could take it.
func checkOwnFolder(home protocol.Home) error {
	info, err := os.Stat(home.Path())
	if err != nil || protocol.Exists(home.Path("app.lock")) || protocol.Exists(home.Database()) {
		return nil //nolint:nilerr // Making the folder reports that.
	}
	var what string
	for _, name := range []string{".git", "cache", "work"} {
		if protocol.Exists(home.Path(name)) {
			what = "already holds " + name
		}
	}
	if info.Mode()&os.ModeSticky != 0 {
		what = "is shared by all users"
	}
	if what == "" {
		return nil
	}
	return refuse(Invalid, "not_a_data_folder", "%s %s, so it cannot become KAIWU's data folder.", home.Path(), what).
		fix("Set KAIWU_HOME to a folder of its own, such as %s.", home.Path("kaiwu"))
}

// Close frees the data folder. Running attempts go on.
func (a *App) Close() error {
	a.close()
	var err error
	if w := a.watcher.Load(); w != nil {
		err = w.stop()
	}
	if a.db != nil {
		err = errors.Join(err, a.db.Close())
	}
	return errors.Join(err, a.lock.Close())
}

func (a *App) now() time.Time { return a.Now().UTC().Truncate(time.Millisecond) }
