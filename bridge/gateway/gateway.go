// Package gateway is the only way out of an attempt's sandbox. Whatever asks is
// taken to be the agent, which may try to read the key, to spend it on other
// things, or to reach the user's machine and network.
//
// The model route swaps a stand-in key for the real one and counts tokens. The
// proxy route reaches the approved hosts.
package gateway

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"kaiwu/bridge/protocol"
)

// Config is what one attempt was approved to reach.
type Config struct {
	// Wire, BaseURL and Key are the model's. With no Wire there is no model route.
	Wire, BaseURL, Key string
	// Upstream answers in this process, in place of BaseURL.
	Upstream http.Handler
	// Budget is in total tokens; 0 is none. The reply that crosses it is paid
	// for and so is delivered. The next request is refused.
	Budget int64
	// Hosts are the approved ones: host, host:port or *.example.com.
	Hosts []string
	// Home is the data folder whose API no host can name.
	Home protocol.Home
	// OnUsage gets the new total after each reply, one call at a time.
	OnUsage func(protocol.Usage)
}

// Gateway serves one attempt.
type Gateway struct {
	config  Config
	wire    wire
	base    *url.URL
	standIn string
	masker  protocol.Masker
	hosts   approvedHosts
	network *network
	chatGPT *chatGPTTransport

	// slots bounds the requests in flight, and so how far they can pass the budget.
	slots     chan struct{}
	exhausted chan struct{}
	closed    context.Context
	close     context.CancelFunc
	closing   sync.Once
	reporting sync.Mutex

	mutex   sync.Mutex
	usage   protocol.Usage
	failure *protocol.Failure
	refused []string

	failuresInARow int
}

const (
	maxRequestsInFlight = 8
	maxRefusedHosts     = 50
	// maxFailuresInARow stops a harness that would ask again until its time is up.
	maxFailuresInARow = 10
)

// New returns a gateway that serves nothing yet.
func New(config Config) (*Gateway, error) {
	hosts, err := parseHosts(config.Hosts)
	if err != nil {
		return nil, err
	}
	g := &Gateway{
		config: config, hosts: hosts, network: newNetwork(), base: &url.URL{},
		standIn: "stand-in-" + rand.Text(),
		// JSON may escape a slash.
		masker: protocol.Masker{}.With(config.Key).With(strings.ReplaceAll(config.Key, "/", `\/`)),
		slots:  make(chan struct{}, maxRequestsInFlight), exhausted: make(chan struct{}),
	}
	if config.Wire != "" {
		if err := g.aimAtModel(); err != nil {
			return nil, err
		}
	}
	g.closed, g.close = context.WithCancel(context.Background())
	return g, nil
}

func (g *Gateway) aimAtModel() (err error) {
	if g.wire, err = findWire(g.config.Wire); err != nil {
		return err
	}
	if strings.HasPrefix(g.config.Key, protocol.SubscriptionTokenPrefix) {
		g.standIn = protocol.SubscriptionTokenPrefix + "01-" + g.standIn
	}
	if g.config.Upstream != nil {
		return nil
	}
	g.base, err = url.Parse(g.config.BaseURL)
	if err != nil || g.base.Host == "" || (g.base.Scheme != "http" && g.base.Scheme != "https") {
		return fmt.Errorf("the base URL %q is not an http or https address", g.config.BaseURL)
	}
	return g.useAccessToken()
}

// Key is the stand-in that the harness gets. It is good for this gateway alone.
func (g *Gateway) Key() string { return g.standIn }

// ServeModel serves the model route in the background until Close. The
// listener's root stands for the base URL.
func (g *Gateway) ServeModel(listener net.Listener) { g.serve(listener, g.serveModel) }

// ServeProxy serves an HTTP proxy in the background until Close.
func (g *Gateway) ServeProxy(listener net.Listener) { g.serve(listener, g.serveProxy) }

func (g *Gateway) serve(listener net.Listener, route http.HandlerFunc) {
	server := &http.Server{
		Handler: route, ReadHeaderTimeout: time.Minute, ErrorLog: silent(),
		BaseContext: func(net.Listener) context.Context { return g.closed },
	}
	context.AfterFunc(g.closed, func() { _ = server.Close() })
	go server.Serve(listener) //nolint:errcheck // It ends with the listener.
}

// silent keeps what the agent provokes out of the bridge's own output.
func silent() *log.Logger { return log.New(io.Discard, "", 0) }

// Close ends every connection, and returns once the cut-off replies are counted.
func (g *Gateway) Close() {
	g.closing.Do(func() {
		g.close()
		for range maxRequestsInFlight {
			g.slots <- struct{}{}
		}
		g.network.close()
	})
}

// Usage is what has been counted so far.
func (g *Gateway) Usage() protocol.Usage {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return g.usage
}

// Failure is why the model's last request failed, or nil if it did not. Its
// Remedy is left to the caller, who knows the harness, unless a proxy or a certificate is at fault.
func (g *Gateway) Failure() *protocol.Failure {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.failure == nil {
		return nil
	}
	return new(*g.failure)
}

// Exhausted is closed when the attempt should stop: a request was refused for
// the budget, or the model keeps failing. Failure then says which, for good.
func (g *Gateway) Exhausted() <-chan struct{} { return g.exhausted }

// RefusedHosts lists the first hosts that were refused, each in the form that
// would approve it.
func (g *Gateway) RefusedHosts() []string {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return slices.Clone(g.refused)
}

func (g *Gateway) noteRefusal(host string) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if len(g.refused) < maxRefusedHosts && !slices.Contains(g.refused, host) {
		g.refused = append(g.refused, host)
	}
}

func (g *Gateway) count(usage protocol.Usage) {
	g.reporting.Lock()
	defer g.reporting.Unlock()
	g.mutex.Lock()
	g.usage = g.usage.Plus(usage)
	total := g.usage
	g.mutex.Unlock()
	if g.config.OnUsage != nil && usage.TotalTokens > 0 {
		g.config.OnUsage(total)
	}
}

// conclude records how a request ended.
func (g *Gateway) conclude(failure *protocol.Failure) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	select {
	case <-g.exhausted:
		return
	default:
	}
	if g.failure = failure; failure == nil {
		g.failuresInARow = 0
	} else if g.failuresInARow++; g.failuresInARow == maxFailuresInARow || failure.Reason == protocol.ReasonBudget {
		close(g.exhausted)
	}
}
