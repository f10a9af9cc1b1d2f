// Package window shows the workbench in a native window. The page reaches the
// API through this process alone, which speaks for the person at the screen.
package window

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"time"

	"github.com/gofrs/flock"

	"kaiwu/api"
	"kaiwu/api/client"
	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/cmd/host"
)

const (
	// otherWindowPatience is for a window that is itself still opening, or closing.
	otherWindowPatience = 30 * time.Second
	retryPause          = 50 * time.Millisecond
)

// desktop is what the system's window can do.
type desktop interface {
	// show raises the window, at a Quest unless questID is 0.
	show(questID int64)
	// The dialogs return no path when the person cancels.
	pickFolder(title string) (string, error)
	pickFile(title, name string) (string, error)
	notify(notification) error
	// abort shows why the window cannot go on, and closes it.
	abort(reason error)
}

// Check says why no window can open here, if none can.
func Check() error {
	if !built {
		return windowless("this is the headless build, which has no window")
	}
	if runtime.GOOS == "linux" && os.Getenv("DISPLAY") == "" && os.Getenv("WAYLAND_DISPLAY") == "" {
		return windowless("there is no display for the window")
	}
	return nil
}

func windowless(reason string) error {
	return fmt.Errorf("%s. Run `kaiwu open` for the workbench in a browser, or `kaiwu serve` for the API alone; `kaiwu --help` lists all commands", reason)
}

// Run opens the window and returns when it is closed, or raises the one that
// the data folder has already. It must be called from the main goroutine.
// prepare gives what to host, and is called only if a window opens.
func Run(ctx context.Context, home protocol.Home, questID int64, openURL func(string) error, prepare func() host.Config) error {
	lock, err := claim(ctx, home, questID)
	if lock == nil {
		return err
	}
	defer lock.Close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	config := prepare()
	keeper := newKeeper(config)
	// The store opens while the toolkit starts.
	hosted, failure := make(chan error, 1), make(chan error, 1)
	go func() { hosted <- keeper.ensure(ctx) }()
	person := &client.Client{Transport: keeper, Channel: app.ChannelWindow}

	err = open(func(native desktop) http.Handler { return newHandler(config.Assets, person, native, openURL) }, func(native desktop) {
		if err := <-hosted; err != nil {
			failure <- err
			native.abort(err)
			return
		}
		if questID != 0 {
			go native.show(questID)
		}
		follow(ctx, person, native)
	})
	stop()
	if len(failure) > 0 {
		err = <-failure
	}
	return errors.Join(err, keeper.leave())
}

// claim makes this the data folder's one window. If another is, it passes the
// request on and returns no lock.
func claim(ctx context.Context, home protocol.Home, questID int64) (*flock.Flock, error) {
	if err := os.MkdirAll(home.Path(), 0o700); err != nil {
		return nil, fmt.Errorf("make the data folder: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, otherWindowPatience)
	defer cancel()
	lock := flock.New(home.Path("window.lock"))
	other := client.Client{Transport: host.Attached(home)}
	for ; ctx.Err() == nil; time.Sleep(retryPause) {
		if locked, err := lock.TryLock(); err != nil {
			return nil, err
		} else if locked {
			return lock, nil
		}
		var shown api.Shown
		if other.Post(ctx, "/v1/window/show", app.ShowRequest{QuestID: questID}, &shown) == nil && shown.Attached {
			return nil, nil
		}
	}
	return nil, errors.New("another KAIWU window has this data folder and does not answer; close it and try again")
}
