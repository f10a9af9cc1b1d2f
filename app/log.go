package app

import (
	"log/slog"
	"os"

	"kaiwu/bridge/protocol"
)

const maxLogBytes = 4 << 20

// OpenLog opens the log of a process that has no terminal. A long one is set
// aside first, in place of the one before it.
func OpenLog(home protocol.Home, name string) (*os.File, error) {
	path := home.Path("logs", name+".log")
	if err := os.MkdirAll(home.Path("logs"), 0o700); err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && info.Size() > maxLogBytes {
		if err := os.Rename(path, path+".1"); err != nil {
			return nil, err
		}
	}
	return os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
}

// warn logs the failure of work that no request waits for.
func (a *App) warn(doing string, err error) {
	if err != nil && a.closing.Err() == nil {
		slog.Warn(doing+" failed", "error", a.Mask(err.Error()))
	}
}
