// Package host puts the control plane in a process, or finds the process that
// has it. One process holds a data folder at a time; all others are its
// clients, over the socket in that folder.
package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/renameio/v2"

	"kaiwu/api"
	"kaiwu/app"
)

const (
	// lockPatience is how long another command may keep the data folder to itself.
	lockPatience  = 2 * time.Minute
	lockPause     = 5 * time.Millisecond
	shutdownGrace = 10 * time.Second
	// acceptGrace lets a client that has just connected send its request.
	acceptGrace = 20 * time.Millisecond
)

// ErrRunning means that another process serves the data folder.
var ErrRunning = errors.New("KAIWU already runs on this data folder")

// Config says what to host and where.
type Config struct {
	App    app.Options
	Assets fs.FS
	// Addr is a loopback address. When empty, the data folder's usual port is taken.
	Addr string
	// TCP and Socket, if set, are listeners that a service manager owns.
	TCP, Socket net.Listener
	// Background makes this a host that gives way to any other.
	Background bool
}

// Host is the control plane, served on the socket and on a loopback port.
type Host struct {
	App *app.App
	API *api.Server
	URL string

	config  Config
	servers []*http.Server
	yielded chan struct{}
}

// apiFile is api.json.
type apiFile struct {
	URL string `json:"url"`
	PID int    `json:"pid"`
}

// acquire opens the App, or returns a connection to the process that has it.
// With dial nil it only waits for the App.
func acquire(ctx context.Context, options app.Options, dial func() (net.Conn, error)) (*app.App, net.Conn, error) {
	for deadline := time.Now().Add(lockPatience); ; time.Sleep(lockPause) {
		if dial != nil {
			if conn, err := dial(); err == nil {
				return nil, conn, nil
			}
		}
		a, err := app.Open(options)
		if !errors.Is(err, app.ErrInUse) || time.Now().After(deadline) || ctx.Err() != nil {
			return a, nil, err
		}
	}
}

// Start takes the data folder and serves it, or fails with ErrRunning.
func Start(ctx context.Context, config Config) (*Host, error) {
	dial := func() (net.Conn, error) { return dialSocket(config.App.Home) }
	// A service manager's socket takes connections before anything answers them.
	if config.Socket != nil {
		dial = nil
	}
	a, other, err := acquire(ctx, config.App, dial)
	if other != nil {
		return nil, errors.Join(ErrRunning, other.Close())
	} else if err != nil {
		return nil, err
	}
	h := &Host{App: a, config: config, yielded: make(chan struct{})}
	if err := h.serve(); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

func (h *Host) serve() (err error) {
	home, tcp, socket := h.App.Home, h.config.TCP, h.config.Socket
	if tcp == nil {
		if tcp, err = listenTCP(home, h.config.Addr); err != nil {
			return err
		}
	}
	h.URL = "http://" + tcp.Addr().String()
	options := api.Options{Assets: h.config.Assets, URL: h.URL}
	if h.config.Background {
		options.Yield = sync.OnceFunc(func() { close(h.yielded) })
	}
	h.API = api.New(h.App, options)
	if err := h.App.Watch(); err != nil {
		return errors.Join(err, tcp.Close())
	}
	h.serveOn(tcp, h.API.TCP())
	published, err := json.Marshal(apiFile{h.URL, os.Getpid()})
	if err := errors.Join(err, renameio.WriteFile(home.APIFile(), append(published, '\n'), 0o600, renameio.WithTempDir(home.Path()))); err != nil {
		// A full disk must not keep a person from cancelling, or from freeing space.
		fmt.Fprintln(os.Stderr, "kaiwu: api.json was not written:", err)
	}
	if socket == nil {
		if socket, err = listenSocket(home); err != nil {
			return err
		}
	}
	h.serveOn(socket, h.API.Local())
	return nil
}

func (h *Host) serveOn(listener net.Listener, handler http.Handler) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10}
	h.servers = append(h.servers, server)
	go server.Serve(listener) //nolint:errcheck // It returns when Close shuts it down.
}

// Yielded is closed when another process has asked a background host to stop.
func (h *Host) Yielded() <-chan struct{} { return h.yielded }

// Close stops serving and frees the data folder. Running attempts go on.
func (h *Host) Close() error {
	h.stopServing()
	return h.App.Close()
}

// Leave is Close for a process that the person did not mean as a server: if
// work is pending, it leaves a background one to see it through.
func (h *Host) Leave() error {
	h.stopServing()
	return leave(h.App)
}

func (h *Host) stopServing() {
	_ = os.Remove(h.App.Home.APIFile())
	if h.config.Socket == nil {
		_ = os.Remove(h.App.Home.Socket())
		time.Sleep(acceptGrace)
	}
	if h.API != nil {
		h.API.EndStreams()
	}
	ctx, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	for _, server := range h.servers {
		if server.Shutdown(ctx) != nil {
			_ = server.Close()
		}
	}
}
