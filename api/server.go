// Package api is the one door to the control plane. The window, the browser,
// the CLI, scripts and editors all come through the same routes, and each
// route names the scope that it needs.
package api

import (
	"io/fs"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"kaiwu/app"
)

// Options are what the API needs from the process that hosts it.
type Options struct {
	Assets fs.FS
	// URL is where the TCP listener is, if there is one.
	URL string
	// Yield, if set, makes this process give the data folder up to another.
	Yield func()
}

// Server answers requests for one App.
type Server struct {
	Options
	app    *app.App
	mux    *http.ServeMux
	routes []route

	activity activity
	// ending is closed to end the event streams, which never end by themselves.
	ending  chan struct{}
	endOnce sync.Once
}

// New returns the API of an App. Routes are compiled when first used, so a
// command that makes one request pays for one route.
func New(a *app.App, options Options) *Server {
	s := &Server{Options: options, app: a, mux: http.NewServeMux(), ending: make(chan struct{})}
	s.activity.touch()
	s.questRoutes()
	s.decisionRoutes()
	s.attemptRoutes()
	s.projectRoutes()
	s.harnessRoutes()
	s.accessRoutes()
	s.recordRoutes()
	s.systemRoutes()
	s.pageRoutes()
	return s
}

// EndStreams ends the event streams, so that a shutdown need not wait for them.
func (s *Server) EndStreams() { s.endOnce.Do(func() { close(s.ending) }) }

// Idle returns how long no request has been open, and whether a browser uses
// this server. A browser that sleeps cannot start it again.
func (s *Server) Idle() (idle time.Duration, browser bool) {
	if s.activity.open.Load() == 0 {
		idle = time.Since(time.Unix(0, s.activity.last.Load()))
	}
	return idle, s.activity.browser.Load()
}

type activity struct {
	open    atomic.Int64
	last    atomic.Int64
	browser atomic.Bool
}

func (a *activity) touch() { a.last.Store(time.Now().UnixNano()) }
