package testbed

import (
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

// Proxy stands between clients and one server, and misbehaves when told to.
type Proxy struct {
	Addr string

	t       testing.TB
	door    *door // nil for a link of a [Net], which is handed its connections
	tasks   sync.WaitGroup
	rewrite func(reply []byte) []byte // may be nil

	mu                sync.Mutex
	changed           *sync.Cond // what keeps data waiting may have ended
	target            string
	faults            faults
	rift              Rift // a Net's doing, which Heal leaves alone
	pipes             map[*pipe]bool
	scripts, requests int
}

type faults struct {
	cut, swallow                bool
	stallRequests, stallReplies bool
	deaf                        bool // subscriptions hear nothing
	requestDelay, replyDelay    time.Duration
	dropReply                   []byte
	drops                       int // that are still to come
	duplicate                   bool
	lag                         time.Duration // of a duplicate
	late                        *Late         // still to be caught
	editInfo                    func(string) string
}

// StartProxy starts a proxy for the server at target.
func StartProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	p := newProxy(t, FreeAddr(t), target)
	p.door = &door{t: t, addr: p.Addr, serve: p.serve}
	p.Heal()
	t.Cleanup(func() {
		p.Cut()
		p.door.tasks.Wait()
		p.tasks.Wait()
	})
	return p
}

func newProxy(t testing.TB, addr, target string) *Proxy {
	p := &Proxy{t: t, Addr: addr, target: target, pipes: map[*pipe]bool{}}
	p.changed = sync.NewCond(&p.mu)
	return p
}

// Client makes a client with go-redis's defaults that goes through the proxy.
func (p *Proxy) Client() *redis.Client { return Client(p.t, &redis.Options{Addr: p.Addr}) }

// URL gives the proxy's redis:// URL.
func (p *Proxy) URL() string { return "redis://" + p.Addr }

// MoveTo sends new connections to another server. Those that are open stay with theirs.
func (p *Proxy) MoveTo(target string) { p.set(func(*faults) { p.target = target }) }

// Swallow discards all traffic, and leaves the connections open.
func (p *Proxy) Swallow() { p.set(func(f *faults) { f.swallow = true }) }

// Stall keeps all traffic back until Heal delivers it, or Cut discards it.
func (p *Proxy) Stall() { p.set(func(f *faults) { f.stallRequests, f.stallReplies = true, true }) }

// StallRequests is Stall for what the clients send.
func (p *Proxy) StallRequests() { p.set(func(f *faults) { f.stallRequests = true }) }

// StallReplies is Stall for what the server sends.
func (p *Proxy) StallReplies() { p.set(func(f *faults) { f.stallReplies = true }) }

// Deafen discards the messages for subscriptions, which still seem to work.
func (p *Proxy) Deafen() { p.set(func(f *faults) { f.deaf = true }) }

// Delay holds traffic back for d in each direction.
func (p *Proxy) Delay(d time.Duration) {
	p.set(func(f *faults) { f.requestDelay, f.replyDelay = d, d })
}

// DelayReplies holds back for d only what the server sends.
func (p *Proxy) DelayReplies(d time.Duration) { p.set(func(f *faults) { f.replyDelay = d }) }

// DropReplyTo lets the next request that contains the text through, and closes
// its connection in place of the reply.
func (p *Proxy) DropReplyTo(text string) { p.DropRepliesTo(text, 1) }

// DropRepliesTo is DropReplyTo for the next n such requests.
func (p *Proxy) DropRepliesTo(text string, n int) {
	p.set(func(f *faults) { f.dropReply, f.drops = []byte(text), n })
}

// Dropped reports whether all of those requests have come.
func (p *Proxy) Dropped() bool { return p.set(func(*faults) {}).drops == 0 }

// Duplicate has script calls run a second time, on a connection of their own,
// lag after their reply.
func (p *Proxy) Duplicate(lag time.Duration) {
	p.set(func(f *faults) { f.duplicate, f.lag = true, lag })
}

// EditInfo passes the text of each reply to INFO through edit.
func (p *Proxy) EditInfo(edit func(info string) string) {
	p.set(func(f *faults) { f.editInfo = edit })
}

// Late is a request that a proxy keeps back.
type Late struct {
	proxy     *Proxy
	text      []byte
	pipe      *pipe
	delivered bool
}

// HoldBack keeps back the next request that contains the text, and what follows on
// its connection. Other connections go on. Heal ends the looking, but delivers nothing.
func (p *Proxy) HoldBack(text string) *Late {
	late := &Late{proxy: p, text: []byte(text)}
	p.set(func(f *faults) { f.late = late })
	return late
}

// Caught reports whether the request has come.
func (l *Late) Caught() (caught bool) {
	l.proxy.set(func(*faults) { caught = l.pipe != nil })
	return caught
}

// Deliver lets the request go on to the server, even if its sender has gone.
func (l *Late) Deliver() { l.proxy.set(func(*faults) { l.delivered = true }) }

// Scripts counts the script calls that have been sent.
func (p *Proxy) Scripts() (n int) {
	p.set(func(*faults) { n = p.scripts })
	return n
}

// Requests counts the times that a client has sent something. A short pipeline counts as one.
func (p *Proxy) Requests() (n int) {
	p.set(func(*faults) { n = p.requests })
	return n
}

func (p *Proxy) set(change func(*faults)) faults {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.faults)
	p.changed.Broadcast()
	return p.faults
}

// Cut closes all connections, and refuses new ones.
func (p *Proxy) Cut() {
	if p.door != nil {
		p.door.refuse()
	}
	p.set(func(f *faults) {
		f.cut = true
		p.closePipes(func(*pipe) bool { return true })
	})
}

// Lose makes the address that of a lost host: connections stay open and carry
// nothing, and an attempt at a new one gets no answer. It is not for a [Net]'s links.
func (p *Proxy) Lose() {
	p.Swallow()
	p.door.ignore()
}

// Heal ends every fault, and closes the connections that have lost bytes.
func (p *Proxy) Heal() {
	p.set(func(f *faults) {
		*f = faults{}
		p.closePipes(func(pipe *pipe) bool { return pipe.spoilt && p.rift == "" })
	})
	if p.door != nil {
		p.door.open()
	}
}

// part sets how a Net has parted the proxy's two ends, if at all.
func (p *Proxy) part(rift Rift) {
	p.set(func(*faults) {
		healed := rift == "" && p.rift != ""
		p.rift = rift
		p.closePipes(func(pipe *pipe) bool { return rift == Reset || healed && pipe.spoilt })
	})
}

func (p *Proxy) closePipes(pick func(*pipe) bool) {
	for pipe := range p.pipes {
		if pick(pipe) {
			pipe.close()
		}
	}
}
