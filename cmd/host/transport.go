package host

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"time"

	"kaiwu/api"
	"kaiwu/app"
	"kaiwu/bridge/protocol"
)

const startPatience = 30 * time.Second

// Attached reaches the KAIWU that is running, and fails when none is.
func Attached(home protocol.Home) http.RoundTripper {
	return over(func(context.Context) (net.Conn, error) { return dialSocket(home) })
}

// Served reaches the KAIWU that is running, and first starts one in the
// background if none is. It is for requests that stream or take long.
func Served(options app.Options) http.RoundTripper {
	return over(func(ctx context.Context) (net.Conn, error) {
		a, conn, err := acquire(ctx, options, func() (net.Conn, error) { return dialSocket(options.Home) })
		if a == nil {
			return conn, err
		}
		// Having opened here, it will open there too, or this says why not.
		if err := a.Close(); err != nil {
			return nil, err
		}
		return awaitBackground(ctx, options)
	})
}

func awaitBackground(ctx context.Context, options app.Options) (net.Conn, error) {
	exited, err := startBackground(options)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lockPatience+startPatience)
	defer cancel()
	for gone := false; ; {
		conn, err := dialSocket(options.Home)
		if err == nil {
			return conn, nil
		} else if gone {
			return nil, fmt.Errorf("KAIWU did not start in the background; see %s", options.Home.Path("logs", "serve.log"))
		}
		select {
		case <-exited:
			gone = true
		case <-ctx.Done():
			gone = true
		case <-time.After(lockPause):
		}
	}
}

// over uses a new connection for each request, so none is sent to a host that has left.
func over(dial func(context.Context) (net.Conn, error)) http.RoundTripper {
	return &http.Transport{
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) },
		DisableKeepAlives: true, DisableCompression: true,
	}
}

// Brief reaches the KAIWU that is running or, when none is, answers in this
// process, holding the data folder for that one request. It is for requests
// that are quick and whose answers fit in memory.
type Brief app.Options

// RoundTrip implements http.RoundTripper.
func (b Brief) RoundTrip(request *http.Request) (*http.Response, error) {
	a, conn, err := acquire(request.Context(), app.Options(b), func() (net.Conn, error) { return dialSocket(b.Home) })
	if err != nil {
		return nil, err
	} else if conn != nil {
		return over(func(context.Context) (net.Conn, error) { return conn, nil }).RoundTrip(request)
	}
	// What cannot be caught up now is no reason to refuse this request.
	failures := a.CatchUp()
	answer := httptest.NewRecorder()
	api.New(a, api.Options{}).Local().ServeHTTP(answer, request)
	if request.Method != http.MethodGet {
		failures = a.CatchUp()
	}
	if failures = errors.Join(failures, leave(a)); failures != nil {
		slog.Warn("pending work is held up", "error", a.Mask(failures.Error()))
	}
	return answer.Result(), nil
}
