package link

import (
	"context"
	"net"
	"sync"

	"github.com/redis/go-redis/v9"
)

// peers has clients for servers that are only asked who the primary is.
type peers struct {
	link    *Link
	options func(addr string) *redis.Options

	mu      sync.Mutex
	clients map[string]*redis.Client
}

func newPeers(l *Link, options func(addr string) *redis.Options) *peers {
	p := &peers{link: l, options: options, clients: map[string]*redis.Client{}}
	l.Go(func() {
		<-l.ctx.Done()
		p.keep(func(string) bool { return false })
	})
	return p
}

// client gives the one for an address, or nil once the link is closed.
func (p *peers) client(addr string) *redis.Client {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.clients[addr] == nil && p.link.ctx.Err() == nil {
		options := *p.options(addr)
		options.PoolSize, options.MaxRetries = 4, 1
		dial := options.Dialer
		options.Dialer = func(ctx context.Context, network, addr string) (net.Conn, error) {
			conn, err := dial(ctx, network, addr)
			if err != nil {
				return nil, err
			}
			return &greeted{Conn: conn}, nil
		}
		p.clients[addr] = redis.NewClient(&options)
	}
	return p.clients[addr]
}

// keep closes the clients of all other addresses.
func (p *peers) keep(wanted func(addr string) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for addr, client := range p.clients {
		if !wanted(addr) {
			_ = client.Close()
			delete(p.clients, addr)
		}
	}
}

// reply is what one peer said.
type reply[T any] struct {
	value T
	err   error
}

// ask puts the question to one peer in the background. The answer goes to replies, unless
// ctx has ended. It outlives ctx by little, and is not cut short by it: that would cost
// the connection of every peer that is slower than the majority.
func ask[T any](ctx context.Context, p *peers, addr string, replies chan<- reply[T], question func(context.Context, *redis.Client) (T, error)) {
	p.link.Go(func() {
		client := p.client(addr)
		if client == nil {
			return
		}
		own, cancel := context.WithTimeout(p.link.ctx, longestAttempt)
		defer cancel()
		var r reply[T]
		r.value, r.err = question(own, client)
		select {
		case replies <- r:
		case <-ctx.Done():
		}
	})
}
