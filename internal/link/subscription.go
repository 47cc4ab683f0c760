package link

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// quietTime is how long a subscription may be silent before it is pinged, and then how
// long the answer may take.
const quietTime = 2 * time.Second

// subscription is the client's one connection for notices.
type subscription struct {
	once sync.Once
	up   atomic.Bool
	drop atomic.Pointer[context.CancelFunc]
}

// renew drops the connection, which may lead to a former primary.
func (s *subscription) renew() {
	if drop := s.drop.Load(); drop != nil {
		(*drop)()
	}
}

// Listen starts the subscription unless it has been started, and reports whether it is up.
// The Shape must be known.
func (l *Link) Listen() bool {
	l.sub.once.Do(func() { l.Go(l.keepListening) })
	return l.sub.up.Load()
}

func (l *Link) keepListening() {
	warned := false
	for pause := time.Duration(0); l.Sleep(pause); {
		pause = 100 * time.Millisecond
		if err := l.listen(); IsUnsupported(err) {
			if !warned {
				l.cfg.Logger.Warn("dibs: cannot subscribe, so waiters and holders poll instead", "error", err)
			}
			warned, pause = true, 30*time.Second
		} else if IsAnswer(err) {
			pause = time.Second
		}
	}
}

func (l *Link) listen() error {
	ctx, drop := context.WithCancel(l.ctx)
	defer drop()
	l.sub.drop.Store(&drop)
	defer l.sub.up.Store(false)
	nodes, _ := l.Primaries(false) // a Cluster passes each message to all its nodes
	if len(nodes) == 0 {
		return errUnserved
	}
	return nodes[rand.IntN(len(nodes))].subscribe(ctx, l.cfg.Channel, func() {
		l.sub.up.Store(true)
		l.cfg.OnSubscribed()
	}, l.cfg.OnMessage)
}

// MaySubscribe reports whether the user may listen for notices.
func (n *Node) MaySubscribe() bool {
	ctx, cancel := context.WithTimeout(n.link.ctx, longestAttempt)
	defer cancel()
	return !IsUnsupported(n.subscribe(ctx, n.link.cfg.Channel, cancel, func(string) {}))
}

// subscribe serves one connection until it fails or ctx ends.
func (n *Node) subscribe(ctx context.Context, channel string, subscribed func(), message func(payload string)) error {
	raw, err := n.dialer(n.appointer.dial)()
	if err != nil {
		return err
	}
	return n.newWire(raw).subscribe(ctx, channel, subscribed, message)
}

func (w wire) subscribe(ctx context.Context, channel string, subscribed func(), message func(payload string)) error {
	defer w.close()
	defer context.AfterFunc(ctx, w.interrupt)()
	// Deadlines are left to quietTime: the end of ctx closes the connection.
	reading := context.WithoutCancel(ctx)
	ps := w.client.Subscribe(reading)
	defer func() { _ = ps.Close() }()
	if err := ps.Subscribe(reading, channel); err != nil {
		return err
	}
	for pinged := false; ; {
		received, err := ps.ReceiveTimeout(reading, quietTime)
		if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() && !pinged {
			pinged, err = true, ps.Ping(reading)
		} else {
			pinged = false
		}
		if err != nil {
			return err
		}
		switch received := received.(type) {
		case *redis.Subscription:
			subscribed()
		case *redis.Message:
			message(received.Payload)
		}
	}
}
