package app

import (
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

const (
	linkLifetime    = 5 * time.Minute
	sessionLifetime = 30 * 24 * time.Hour
)

// NewToken is a token with its secret, which is shown this once.
type NewToken struct {
	store.Token
	Secret string `json:"token"`
}

// Authenticate returns the caller that a token stands for.
func (a *App) Authenticate(secret string) (Caller, error) {
	token, known := a.catalog.Load().tokens[protocol.Hash([]byte(secret))]
	if !known || a.expired(token) {
		return Caller{}, refuse(Unauthenticated, "unauthenticated", "The request has no valid token.").
			fix("Send `Authorization: Bearer TOKEN`, with a token from `kaiwu token create`; for a browser, run `kaiwu open`.")
	}
	channel := "token:" + token.Name
	if token.Browser {
		channel = ChannelBrowser
	}
	return Caller{protocol.Actor{Name: token.Owner, Channel: channel}, Scope(token.Scope)}, nil
}

func (a *App) expired(token store.Token) bool {
	return !token.ExpiresAt.IsZero() && a.Now().After(token.ExpiresAt)
}

// Tokens lists the tokens that work, by name.
func (a *App) Tokens() []store.Token {
	tokens := slices.SortedFunc(maps.Values(a.catalog.Load().tokens), func(x, y store.Token) int { return strings.Compare(x.Name, y.Name) })
	return slices.DeleteFunc(tokens, a.expired)
}

// CreateToken makes a token that acts in the caller's name.
func (a *App) CreateToken(by Caller, name string, scope Scope) (*NewToken, error) {
	if err := checkName("name", name); err != nil {
		return nil, err
	}
	return a.issue(by.Actor, store.Token{Name: name, Scope: string(scope)})
}

func (a *App) issue(by protocol.Actor, token store.Token) (*NewToken, error) {
	secret := protocol.TokenPrefix + rand.Text()[:protocol.TokenLength]
	token.Owner, token.CreatedAt, token.Hash = by.Name, a.now(), protocol.Hash([]byte(secret))
	err := a.changeCatalog(func(tx *store.Tx, c *catalog) error {
		if c.hasToken(token.Name) {
			return refuse(Conflict, "exists", "A token named %q exists.", token.Name).fix("Revoke it, or choose another name.")
		}
		if err := tx.CreateToken(token); err != nil {
			return err
		}
		return a.record(tx, store.Entry{Type: "token.created", Title: token.Name, Actor: by}, token)
	})
	return &NewToken{token, secret}, err
}

// RevokeToken ends a token at once, open event streams included.
func (a *App) RevokeToken(by Caller, name string) error {
	return a.changeCatalog(func(tx *store.Tx, c *catalog) error {
		if !c.hasToken(name) {
			return refuse(NotFound, "not_found", "No token is named %q.", name).fix("See `kaiwu token list`.")
		}
		return a.revoke(tx, by.Actor, name)
	})
}

func (a *App) revoke(tx *store.Tx, by protocol.Actor, name string) error {
	if err := tx.DeleteToken(name); err != nil {
		return err
	}
	return a.record(tx, store.Entry{Type: "token.revoked", Title: name, Actor: by}, nil)
}

// links are the sign-in codes that wait for a browser. They never touch the disk.
type links struct {
	mu      sync.Mutex
	pending map[string]link
}

type link struct {
	by      protocol.Actor
	expires time.Time
}

// CreateLink returns a code that signs one browser in as the caller.
func (a *App) CreateLink(by Caller) (code string, expires time.Time) {
	a.links.mu.Lock()
	defer a.links.mu.Unlock()
	if a.links.pending == nil {
		a.links.pending = map[string]link{}
	}
	maps.DeleteFunc(a.links.pending, func(_ string, l link) bool { return a.Now().After(l.expires) })
	code, expires = rand.Text(), a.now().Add(linkLifetime)
	a.links.pending[code] = link{by.Actor, expires}
	return code, expires
}

// RedeemLink trades a link's code, once, for a browser's token.
func (a *App) RedeemLink(code string) (*NewToken, error) {
	a.links.mu.Lock()
	found, known := a.links.pending[code]
	delete(a.links.pending, code)
	a.links.mu.Unlock()
	if !known || a.Now().After(found.expires) {
		return nil, refuse(Unauthenticated, "link_used", "This link has been used, or has expired.").fix("Run `kaiwu open` for a new one.")
	}
	name := "browser-" + strings.ToLower(rand.Text()[:6])
	return a.issue(found.by, store.Token{Name: name, Scope: string(ScopeOperate), Browser: true, ExpiresAt: a.now().Add(sessionLifetime)})
}
