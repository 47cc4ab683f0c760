package link

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs/internal/lock"
)

// longestAttempt is short enough to resend within patienceTime.
const longestAttempt = 2 * time.Second

// Conn is one connection, to one server process for as long as it lasts. It is for one
// goroutine at a time.
type Conn struct {
	// Facts are as they were when it was made. [Node.Facts] has the latest.
	Facts *Facts

	wire
	sticky      *redis.Conn
	checksSlots bool
	generation  int
	idleSince   time.Time
	broken      bool
}

// wire is a go-redis client that signs in on one connection, and can make no other.
type wire struct {
	client *redis.Client
	raw    net.Conn
	peer   string
	// Only closing a connection interrupts a read.
	interrupt, close func()
}

// dialer gives each of a dial's attempts its time, and its errors their kind.
func (n *Node) dialer(dial func(context.Context) (net.Conn, error)) func() (net.Conn, error) {
	return func() (net.Conn, error) {
		ctx, cancel := context.WithTimeout(n.link.ctx, longestAttempt)
		defer cancel()
		raw, err := dial(ctx)
		if err == nil {
			return &greeted{Conn: raw}, nil
		}
		err = n.link.Classify(err)
		if errors.Is(err, lock.ErrClosed) {
			return nil, err
		}
		return nil, fmt.Errorf("%w: %w", errNotDialled, err)
	}
}

func (n *Node) newWire(raw net.Conn) wire {
	var used atomic.Bool
	options := *n.options
	options.Dialer = func(context.Context, string, string) (net.Conn, error) {
		if used.Swap(true) {
			return nil, net.ErrClosed
		}
		return raw, nil
	}
	client := redis.NewClient(&options)
	interrupt := func() { _ = raw.Close() }
	stop := context.AfterFunc(n.link.ctx, interrupt)
	return wire{client, raw, raw.RemoteAddr().String(), interrupt, func() {
		stop()
		interrupt()
		_ = client.Close()
	}}
}

// dial makes a connection to the server that is appointed.
func (n *Node) dial() (*Conn, error) {
	if n.fixed != nil {
		return n.fixed.connect(n)
	}
	return n.dialWith(n.dialer(n.appointer.dial))
}

// dialWith makes a connection, and asks what is behind it. The commands go in the same round trip.
func (n *Node) dialWith(dial func() (net.Conn, error), also ...*redis.Cmd) (*Conn, error) {
	began := time.Now()
	raw, err := dial()
	if err != nil {
		return nil, err
	}
	w := n.newWire(raw)
	c := &Conn{wire: w, sticky: w.client.Conn()}
	first := n.link.Shape() == Unknown
	err = c.introduce(began, first, n.link.cfg.Probe, also)
	if err == nil {
		return c, nil
	}
	c.close()
	if first && isHangUp(err) {
		err = explainHangUp(dial, fmt.Errorf("%w: %w", errHungUp, err))
	}
	return nil, n.link.Classify(err)
}

func (c *Conn) introduce(began time.Time, first bool, probe string, also []*redis.Cmd) error {
	info := Command("info")
	cmds := []*redis.Cmd{info}
	if first {
		// No script has this hash, but a server that checks slots says so first.
		cmds = append(cmds, Command("evalsha", strings.Repeat("0", 40), 2, probe+"a", probe+"b"))
	}
	cmds = append(cmds, also...)
	if err := c.Exec(0, cmds...); err != nil {
		return err
	}
	c.checksSlots = first && redis.HasErrorPrefix(cmds[1].Err(), "CROSSSLOT")
	text, err := info.Text()
	if err == nil {
		c.Facts = readInfo(text, began)
		c.Facts.peer = c.peer
		return c.Facts.unfit()
	}
	if !IsUnsupported(err) {
		return err
	}
	hello := Command("hello") // no ACL can deny it
	if err := c.Exec(0, hello); err != nil {
		return err
	}
	if err := hello.Err(); err != nil && !isUnknown(err) {
		return err
	}
	c.Facts = readHandshake(hello.Val(), began)
	return c.Facts.unfit()
}

// Command makes a command for [Conn.Exec].
func Command(args ...any) *redis.Cmd { return redis.NewCmd(context.Background(), args...) }

// Exec runs the commands in one round trip, within the timeout if that is not 0. It fails
// if any got no answer. Each command has its own answer or refusal.
func (c *Conn) Exec(timeout time.Duration, cmds ...*redis.Cmd) error {
	ctx := context.Background()
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	if len(cmds) == 1 {
		_ = c.sticky.Process(ctx, cmds[0])
	} else {
		pipe := c.sticky.Pipeline()
		for _, cmd := range cmds {
			_ = pipe.Process(ctx, cmd)
		}
		if _, err := pipe.Exec(ctx); err != nil && cmds[0].Val() == nil && cmds[0].Err() == nil {
			cmds[0].SetErr(err) // signing in failed, so none was sent
		}
	}
	for _, cmd := range cmds {
		switch err := cmd.Err(); {
		case err == nil:
		case !IsAnswer(err), redis.IsAuthError(err), redis.IsReadOnlyError(err), redis.IsMaxClientsError(err):
			c.broken = true
			return err
		}
	}
	return nil
}
