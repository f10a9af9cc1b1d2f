package window

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"kaiwu/api/client"
	"kaiwu/cmd/host"
)

// successorPatience is how long one that asked for the data folder has to take it.
const successorPatience = 5 * time.Second

// keeper is the window's way to the API. Whenever no process serves the data
// folder, this one does, until `kaiwu serve` or the service asks for it.
type keeper struct {
	config host.Config
	socket http.RoundTripper

	mu   sync.Mutex
	own  *host.Host
	left chan struct{}
}

func newKeeper(config host.Config) *keeper {
	config.Background = true
	return &keeper{config: config, socket: host.Attached(config.App.Home), left: make(chan struct{})}
}

// RoundTrip implements http.RoundTripper.
func (k *keeper) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := k.ensure(request.Context()); err != nil {
		return nil, err
	}
	return k.socket.RoundTrip(request)
}

func (k *keeper) ensure(ctx context.Context) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	select {
	case <-k.left:
		return net.ErrClosed
	default:
	}
	if k.own != nil {
		return nil
	}
	own, err := host.Start(ctx, k.config)
	if errors.Is(err, host.ErrRunning) {
		return nil
	} else if err != nil {
		return err
	}
	k.own = own
	go k.yieldWhenAsked(own)
	return nil
}

func (k *keeper) yieldWhenAsked(own *host.Host) {
	select {
	case <-k.left:
		return
	case <-own.Yielded():
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.own != own {
		return
	}
	k.own = nil
	if err := own.Close(); err != nil {
		slog.Warn("handing the data folder over failed", "error", err)
	}
	// The page's requests wait meanwhile, so none of them takes the folder back.
	ctx, cancel := context.WithTimeout(context.Background(), successorPatience)
	defer cancel()
	successor := client.Client{Transport: k.socket}
	for ctx.Err() == nil && successor.Get(ctx, "/v1/settings", nil) != nil {
		time.Sleep(retryPause)
	}
}

// leave frees the data folder for good. Pending work passes to a detached serve.
func (k *keeper) leave() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	close(k.left)
	own := k.own
	if k.own = nil; own == nil {
		return nil
	}
	return own.Leave()
}
