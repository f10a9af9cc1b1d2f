package api

import (
	"context"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"kaiwu/app"
	"kaiwu/bridge/protocol"
)

// ChannelHeader says, on the local socket alone, what kind of program calls.
const ChannelHeader = "Kaiwu-Channel"

// ContentSecurityPolicy lets a page run KAIWU's own script and load nothing from elsewhere.
const ContentSecurityPolicy = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; " +
	"object-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// visitor is what the guard learnt of a request.
type visitor struct {
	app.Caller
	local bool
	token string
	// refusal is why the request has no authority at all.
	refusal error
}

type visitorKey struct{}

func visitorOf(ctx context.Context) *visitor {
	found, _ := ctx.Value(visitorKey{}).(*visitor)
	return found
}

// TCP is the handler for the loopback port, where only a token gives
// authority. Any web page can send requests there, hence Host and Origin.
func (s *Server) TCP() http.Handler { return s.guard(false) }

// Local is the handler for the socket in the data folder, which only the
// user's own unsandboxed programs can reach.
func (s *Server) Local() http.Handler { return s.guard(true) }

func (s *Server) guard(local bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.activity.open.Add(1)
		defer s.activity.open.Add(-1)
		defer s.activity.touch()
		w.Header()["X-Content-Type-Options"] = nosniff
		if !local {
			if err := checkOrigin(r); err != nil {
				s.writeProblem(w, err)
				return
			}
		}
		v := &visitor{local: local}
		if authorization := r.Header.Get("Authorization"); authorization != "" || !local {
			if scheme, token, _ := strings.Cut(authorization, " "); strings.EqualFold(scheme, "Bearer") {
				v.token = strings.TrimSpace(token)
			}
			if v.Caller, v.refusal = s.app.Authenticate(v.token); v.Channel == app.ChannelBrowser {
				s.activity.browser.Store(true)
			}
		} else {
			v.Caller = s.app.LocalCaller(r.Header.Get(ChannelHeader))
		}
		s.mux.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), visitorKey{}, v)))
	})
}

var nosniff = []string{"nosniff"}

// checkOrigin leaves the port free, since an SSH tunnel may change it.
func checkOrigin(r *http.Request) error {
	if !IsLoopback((&url.URL{Host: r.Host}).Hostname()) {
		return &app.Error{Kind: app.Forbidden, Problem: protocol.Problem{
			Code: "bad_host", Message: "The Host header does not name this machine's loopback.", Remedy: "Use the URL in api.json.",
		}}
	}
	if origin := r.Header.Get("Origin"); origin != "" && origin != "http://"+r.Host {
		return &app.Error{Kind: app.Forbidden, Problem: protocol.Problem{Code: "bad_origin", Message: "Pages of another origin may not use this API."}}
	}
	return nil
}

// IsLoopback reports whether a host can only mean this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || (err == nil && address.IsLoopback())
}

// access is who may use a route.
type access string

const (
	public  access = "public"
	read           = access(app.ScopeRead)
	propose        = access(app.ScopePropose)
	operate        = access(app.ScopeOperate)
	// owner is for what the user's own programs could do with the files anyway.
	owner access = "operate, or the local socket"
)

func (v *visitor) admit(needs access) error {
	switch {
	case needs == public:
		return nil
	case v.refusal != nil:
		return v.refusal
	case needs == owner && v.local:
		return nil
	case needs == owner:
		return v.Require(app.ScopeOperate)
	}
	return v.Require(app.Scope(needs))
}
