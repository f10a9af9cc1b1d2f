package sandbox

import (
	"net"
	"sync"
)

// Port is a loopback port inside a sandbox that the bridge answers. It is a
// net.Listener for the connections of every sandbox that it is given to.
type Port struct {
	number   int
	accepted chan net.Conn
	closed   chan struct{}
	closing  sync.Once
	// held says that the bridge listens at this number on the host's loopback.
	held bool
}

func loopback(port int) *net.TCPAddr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port} }

// PortAt returns the port with this number. Where a sandbox shares the host's
// loopback, as on macOS, it accepts nothing: the sandbox reaches the host's port.
func PortAt(number int) *Port {
	return &Port{number: number, accepted: make(chan net.Conn), closed: make(chan struct{})}
}

// NewPort returns a port with this number, or with a free one where a sandbox
// shares the host's loopback.
func NewPort(number int) (*Port, error) {
	if ownLoopback {
		return PortAt(number), nil
	}
	listener, err := net.ListenTCP("tcp4", loopback(0))
	if err != nil {
		return nil, err
	}
	port := PortAt(listener.Addr().(*net.TCPAddr).Port)
	port.held = true
	go port.collect(listener)
	go func() {
		<-port.closed
		listener.Close()
	}()
	return port, nil
}

// SparePort returns a number that nothing on the host's loopback uses. Where a
// sandbox shares that loopback, a program cannot pick a port for itself.
func SparePort() (int, error) {
	listener, err := net.ListenTCP("tcp4", loopback(0))
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

// URL is the port's address inside the sandbox.
func (p *Port) URL() string { return "http://" + p.Addr().String() }

// Addr implements net.Listener.
func (p *Port) Addr() net.Addr { return loopback(p.number) }

// Accept implements net.Listener.
func (p *Port) Accept() (net.Conn, error) {
	select {
	case conn := <-p.accepted:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

// Close implements net.Listener.
func (p *Port) Close() error {
	p.closing.Do(func() { close(p.closed) })
	return nil
}

// Dial connects to the port from the bridge's side.
func (p *Port) Dial() (*net.UnixConn, error) {
	near, file, err := socketPair()
	if err != nil {
		return nil, err
	}
	far, err := unixConn(file)
	if err != nil {
		near.Close()
		return nil, err
	}
	p.offer(far)
	return near, nil
}

func (p *Port) collect(listener net.Listener) {
	// Closed, a listener that failed refuses its callers and leaves none waiting.
	defer listener.Close()
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		p.offer(conn)
	}
}

func (p *Port) offer(conn net.Conn) {
	select {
	case p.accepted <- conn:
	case <-p.closed:
		conn.Close()
	}
}
