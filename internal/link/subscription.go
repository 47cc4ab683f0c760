package link

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// quietTime is how long the subscription may be silent before it is pinged,
// and then how long the answer may take.
const quietTime = 2 * time.Second

// subscription is the client's one connection for wake-ups.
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

// Listen starts the subscription, unless it has been started.
func (l *Link) Listen() {
	l.sub.once.Do(func() { l.spawn(l.keepListening) })
}

// Listening reports whether wake-ups can be expected to arrive.
func (l *Link) Listening() bool { return l.sub.up.Load() }

func (l *Link) keepListening() {
	warned := false
	for l.ctx.Err() == nil {
		pause := 100 * time.Millisecond
		if err := l.listen(); isUnsupported(err) {
			if !warned {
				l.cfg.Logger.Warn("dibs: cannot subscribe, so waiters and holders poll instead", "error", err)
			}
			warned, pause = true, 30*time.Second
		} else if isAnswer(err) {
			pause = time.Second
		}
		sleep(l.ctx, pause)
	}
}

// listen serves one connection until it fails.
func (l *Link) listen() error {
	ctx, drop := context.WithCancel(l.ctx)
	defer drop()
	l.sub.drop.Store(&drop)
	defer l.sub.up.Store(false)

	ps := l.rdb.Subscribe(ctx)
	// Only closing it interrupts a read.
	if !l.spawn(func() { <-ctx.Done(); _ = ps.Close() }) {
		return ps.Close()
	}
	if err := ps.Subscribe(ctx, l.cfg.Channel); err != nil {
		return err
	}
	for pinged := false; ; {
		received, err := ps.ReceiveTimeout(ctx, quietTime)
		var timeout net.Error
		if errors.As(err, &timeout) && timeout.Timeout() && !pinged {
			pinged, err = true, ps.Ping(ctx)
		} else {
			pinged = false
		}
		if err != nil {
			return err
		}
		switch received := received.(type) {
		case *redis.Subscription:
			l.sub.up.Store(true)
			l.cfg.OnGap()
		case *redis.Message:
			l.cfg.OnMessage(received.Payload)
		}
	}
}
