package testbed

import (
	"errors"
	"net"
	"sync"
	"syscall"
	"testing"
	"time"
)

// door is an address that accepts connections, refuses them or ignores them.
type door struct {
	t     testing.TB
	addr  string
	serve func(net.Conn)
	tasks sync.WaitGroup

	mu       sync.Mutex
	listener net.Listener
	plug     net.Conn // fills the backlog of a door that ignores
}

func (d *door) open() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.listener != nil && d.plug == nil || !d.listen() {
		return
	}
	listener := d.listener
	d.tasks.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			d.tasks.Go(func() { d.serve(conn) })
		}
	})
}

func (d *door) refuse() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.shut()
}

// ignore has the kernel drop each SYN, as it does when a listener's backlog is full.
func (d *door) ignore() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.listen() {
		return
	}
	raw, err := d.listener.(*net.TCPListener).SyscallConn()
	if err == nil {
		var errListen error
		err = errors.Join(raw.Control(func(fd uintptr) { errListen = syscall.Listen(int(fd), 0) }), errListen)
	}
	if err != nil {
		d.t.Error(err)
	}
	// If this times out, someone else's connection has filled the backlog.
	d.plug, err = net.DialTimeout("tcp", d.addr, 200*time.Millisecond)
	if err != nil {
		d.plug, _ = net.Pipe()
	}
}

func (d *door) shut() {
	if d.listener != nil {
		_ = d.listener.Close()
	}
	if d.plug != nil {
		_ = d.plug.Close()
	}
	d.listener, d.plug = nil, nil
}

// listen replaces the listener with one that nobody accepts from yet.
func (d *door) listen() bool {
	d.shut()
	listener, err := net.Listen("tcp", d.addr)
	// A process that is being started has a copy of any listener closed just now.
	for end := time.Now().Add(5 * time.Second); err != nil && time.Now().Before(end); {
		time.Sleep(5 * time.Millisecond)
		listener, err = net.Listen("tcp", d.addr)
	}
	if err != nil {
		d.t.Error(err)
	}
	d.listener = listener
	return err == nil
}
