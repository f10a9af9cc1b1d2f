package host

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"kaiwu/api"
	"kaiwu/bridge/protocol"
)

// DefaultPort is where the default data folder is served, if it is free.
const DefaultPort = "7718"

// UsualAddr is the address that the data folder was last served at, so that
// editors and signed-in browsers find it again.
func UsualAddr(home protocol.Home) string {
	port := "0"
	if stored, err := os.ReadFile(home.Path("port")); err == nil {
		port = strings.TrimSpace(string(stored))
	} else if usual, _ := protocol.DefaultHome(); usual == home {
		port = DefaultPort
	}
	return net.JoinHostPort("127.0.0.1", port)
}

// CheckAddr refuses an address that another machine could reach.
func CheckAddr(addr string) error {
	host, _, err := net.SplitHostPort(addr)
	if err != nil || !api.IsLoopback(host) {
		return fmt.Errorf("%q is not a loopback address such as 127.0.0.1:%s; to work from another machine, use an SSH tunnel", addr, DefaultPort)
	}
	return nil
}

// FreeAddr returns the address that a host would listen at now, for a service
// manager that listens in its place.
func FreeAddr(home protocol.Home, addr string) (string, error) {
	listener, err := listenTCP(home, addr)
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func listenTCP(home protocol.Home, addr string) (net.Listener, error) {
	if addr != "" {
		if err := CheckAddr(addr); err != nil {
			return nil, err
		}
		return net.Listen("tcp", addr)
	}
	usual := UsualAddr(home)
	listener, err := net.Listen("tcp", usual)
	if err != nil {
		if listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			return nil, err
		}
	}
	if taken := listener.Addr().String(); taken != usual {
		_, port, _ := net.SplitHostPort(taken)
		_ = os.WriteFile(home.Path("port"), []byte(port+"\n"), 0o600) // Unwritten, the next start picks again.
	}
	return listener, nil
}

// maxSocketPath is macOS's limit, which is the lower one.
const maxSocketPath = 103

// atSocket calls use with a name for the socket that fits a socket address.
func atSocket[T any](home protocol.Home, use func(*net.UnixAddr) (T, error)) (T, error) {
	name := home.Socket()
	if len(name) > maxSocketPath {
		var none T
		if runtime.GOOS != "linux" {
			return none, fmt.Errorf("the path %s is too long for a socket; set KAIWU_HOME to a shorter one", name)
		}
		folder, err := os.Open(home.Path())
		if err != nil {
			return none, err
		}
		defer folder.Close()
		name = fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), filepath.Base(name))
	}
	return use(&net.UnixAddr{Net: "unix", Name: name})
}

func dialSocket(home protocol.Home) (net.Conn, error) {
	return atSocket(home, func(addr *net.UnixAddr) (net.Conn, error) { return net.Dial(addr.Net, addr.Name) })
}

// listenSocket is for the holder of the data folder, so a socket that is there is stale.
func listenSocket(home protocol.Home) (net.Listener, error) {
	_ = os.Remove(home.Socket())
	return atSocket(home, func(addr *net.UnixAddr) (net.Listener, error) {
		listener, err := net.ListenUnix(addr.Net, addr)
		if err != nil {
			return nil, err
		}
		listener.SetUnlinkOnClose(false)
		if err := os.Chmod(home.Socket(), 0o600); err != nil {
			return nil, errors.Join(err, listener.Close())
		}
		return listener, nil
	})
}
