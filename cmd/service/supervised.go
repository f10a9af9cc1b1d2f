package service

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/coreos/go-systemd/v22/activation"
	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/coreos/go-systemd/v22/journal"
)

// Listeners returns the sockets that systemd passed to this process, if any.
func Listeners() (tcp, socket net.Listener, err error) {
	listeners, err := activation.Listeners()
	for _, listener := range listeners {
		switch listener.(type) {
		case *net.TCPListener:
			tcp = listener
		case *net.UnixListener:
			socket = listener
		}
	}
	return tcp, socket, err
}

// Report tells systemd that KAIWU is ready, then that it is alive for as long
// as healthy succeeds. It returns when ctx ends.
func Report(ctx context.Context, url string, healthy func(context.Context) error) {
	notify := func(state string) {
		if _, err := daemon.SdNotify(false, state); err != nil {
			slog.Warn("systemd was not notified", "error", err)
		}
	}
	notify(daemon.SdNotifyReady + "\nSTATUS=Serving at " + url)
	defer notify(daemon.SdNotifyStopping)
	limit, _ := daemon.SdWatchdogEnabled(false)
	// With no watchdog the channel is nil, and never fires.
	for due := time.Tick(limit / 3); ; {
		select {
		case <-ctx.Done():
			return
		case <-due:
		}
		if err := healthy(ctx); err == nil {
			notify(daemon.SdNotifyWatchdog)
		} else if ctx.Err() == nil {
			slog.Error("the API does not answer", "error", err)
		}
	}
}

// LogToJournal gives log lines their priority, if the journal reads them.
func LogToJournal() {
	if read, _ := journal.StderrIsJournalStream(); read {
		slog.SetDefault(journalLogger(os.Stderr))
	}
}

func journalLogger(stream io.Writer) *slog.Logger {
	return slog.New(slog.NewTextHandler(prioritised{stream}, &slog.HandlerOptions{
		ReplaceAttr: func(_ []string, attribute slog.Attr) slog.Attr {
			if attribute.Key == slog.TimeKey {
				return slog.Attr{}
			}
			return attribute
		},
	}))
}

// prioritised turns a line's level into the prefix of sd-daemon(3).
type prioritised struct{ stream io.Writer }

func (p prioritised) Write(line []byte) (int, error) {
	level, rest, _ := bytes.Cut(line, []byte(" "))
	priority := journal.PriInfo
	switch string(level) {
	case "level=WARN":
		priority = journal.PriWarning
	case "level=ERROR":
		priority = journal.PriErr
	}
	_, err := fmt.Fprintf(p.stream, "<%d>%s", priority, rest)
	return len(line), err
}
