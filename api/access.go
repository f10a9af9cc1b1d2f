package api

import (
	"context"
	"net/http"
	"time"

	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

// Me is the caller, and the KAIWU that it talks to.
type Me struct {
	app.Caller
	Version string `json:"version"`
	URL     string `json:"url,omitempty"`
}

// TokenRequest names a token to create.
type TokenRequest struct {
	Name  string    `json:"name"`
	Scope app.Scope `json:"scope" enum:"read,propose,operate"`
}

// Link signs one browser in.
type Link struct {
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expires_at"`
}

// LinkCode is the part of a Link after #link=.
type LinkCode struct {
	Code string `json:"code"`
}

func (s *Server) accessRoutes() {
	answer(s, route{pattern: "GET /v1/me", needs: read, id: "getMe", summary: "Say who the caller is"},
		func(_ context.Context, by app.Caller, _ *none) (Me, error) { return Me{by, s.app.Version, s.URL}, nil })

	answer(s, route{pattern: "GET /v1/tokens", needs: owner, id: "listTokens", summary: "List tokens"},
		func(context.Context, app.Caller, *none) (List[store.Token], error) {
			return List[store.Token]{s.app.Tokens()}, nil
		})

	answer(s, route{pattern: "POST /v1/tokens", needs: operate, status: http.StatusCreated, id: "createToken", summary: "Create a token, which is shown once"},
		func(_ context.Context, by app.Caller, in *Body[TokenRequest]) (*app.NewToken, error) {
			return s.app.CreateToken(by, in.Body.Name, in.Body.Scope)
		})

	do(s, route{pattern: "DELETE /v1/tokens/{name}", needs: operate, id: "revokeToken", summary: "Revoke a token"},
		func(_ context.Context, by app.Caller, in *NamePath) error { return s.app.RevokeToken(by, in.Name) })

	answer(s, route{pattern: "POST /v1/links", needs: operate, status: http.StatusCreated, id: "createLink", summary: "Create a one-time link that signs a browser in"},
		func(_ context.Context, by app.Caller, _ *none) (Link, error) {
			if s.URL == "" {
				return Link{}, &app.Error{Kind: app.Conflict, Problem: protocol.Problem{Code: "not_serving", Message: "KAIWU listens on no port.", Remedy: "Run `kaiwu open`."}}
			}
			s.activity.browser.Store(true)
			// A fragment is sent to no server, and so reaches no log.
			code, expires := s.app.CreateLink(by)
			return Link{s.URL + "/#link=" + code, expires}, nil
		})

	answer(s, route{pattern: "POST /v1/sessions", needs: public, status: http.StatusCreated, id: "createSession", summary: "Trade a link's code for a browser's token"},
		func(_ context.Context, _ app.Caller, in *Body[LinkCode]) (*app.NewToken, error) {
			return s.app.RedeemLink(in.Body.Code)
		})
}
