package app

import (
	"os"
	"os/user"
	"slices"
	"strconv"
	"sync"

	"kaiwu/bridge/protocol"
)

// Scope is how much a caller may do. Each includes the ones before it.
type Scope string

// The scopes.
const (
	ScopeRead    Scope = "read"
	ScopePropose Scope = "propose"
	ScopeOperate Scope = "operate"
)

var scopes = []Scope{ScopeRead, ScopePropose, ScopeOperate}

// The channels that a program of the user's own names on the local socket.
const (
	ChannelWindow   = "window"
	ChannelTerminal = "terminal"
	ChannelCLI      = "cli"
	ChannelMCP      = "mcp"
)

// ChannelBrowser is the channel of a token that came from a sign-in link.
const ChannelBrowser = "browser"

// Caller is who makes a request.
type Caller struct {
	protocol.Actor
	Scope Scope `json:"scope" enum:"read,propose,operate"`
}

// system is the actor of what KAIWU does by its own rules.
var system = protocol.Actor{Name: "kaiwu", Channel: "system"}

// Require refuses a caller who lacks the scope.
func (c Caller) Require(scope Scope) error {
	if slices.Index(scopes, c.Scope) >= slices.Index(scopes, scope) {
		return nil
	}
	refused := refuse(Forbidden, "forbidden", "This needs the %s scope, and the caller has %s.", scope, c.Scope)
	switch c.Channel {
	case ChannelTerminal:
		return refused.fix("Terminal approval is turned off. Use the window, or set KAIWU_TOKEN to an operate token.")
	case ChannelCLI:
		return refused.fix("Only a person decides: run it in a terminal, use the window, or set KAIWU_TOKEN to an operate token.")
	}
	return refused.fix("Use the window, or a token from `kaiwu token create NAME --scope %s`.", scope)
}

// LocalCaller is a program that reached the socket in the data folder, which
// no sandbox can. Unless it says that a person is present, it may only propose.
func (a *App) LocalCaller(channel string) Caller {
	caller := Caller{protocol.Actor{Name: localUser(), Channel: channel}, ScopePropose}
	switch channel {
	case ChannelWindow:
		caller.Scope = ScopeOperate
	case ChannelTerminal:
		if a.Settings().TerminalApproval {
			caller.Scope = ScopeOperate
		}
	case ChannelMCP:
	default:
		caller.Channel = ChannelCLI
	}
	return caller
}

var localUser = sync.OnceValue(func() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return "uid " + strconv.Itoa(os.Getuid())
})
