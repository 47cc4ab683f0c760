package link

import (
	"context"
	"maps"
	"strconv"
	"time"
)

// watch is one client's ear on one server process that sentinels seem to watch. Its fields
// are under the mutex of its [fixed].
type watch struct {
	// address is the server's own.
	address string
	facts   *Facts
	memo    memo
	// replicas acknowledged at the last review. shrunkAt is when one last went, or may have.
	replicas int
	shrunkAt time.Time
	// hellos has the latest of each sentinel.
	hellos map[string]hello

	listening    bool
	subscribedAt time.Time
	// majorityAt is when a majority was last heard, or else when the listening began. It is
	// zero without a subscription.
	majorityAt  time.Time
	subscribers int
	// dismissedAt is when no sentinel turned out to be among the server's subscribers.
	dismissedAt time.Time
	// read is the memo as the server last gave it, and written as the client left it there.
	read, written memo
}

func (w *watch) dismissed() bool { return !w.dismissedAt.IsZero() }

// review takes in what has been heard by now.
func (w *watch) review() (sight, standing) {
	s := sight{
		now: time.Now(), address: w.address, process: w.facts.ID + ":" + strconv.FormatInt(w.facts.Term, 10),
		uptime: w.facts.Uptime, subscribers: w.subscribers,
	}
	for _, r := range w.facts.Replicas {
		if !r.Silent {
			s.replicas++
		}
	}
	if s.replicas < w.replicas {
		w.shrunkAt = s.now
	}
	w.replicas = s.replicas
	maps.DeleteFunc(w.hellos, func(_ string, h hello) bool { return s.now.Sub(h.at) > helloTime })
	for _, h := range w.hellos {
		if s.heard == 0 || h.epoch > s.newest.epoch || h.epoch == s.newest.epoch && h.at.After(s.newest.at) {
			s.newest = h
		}
		s.heard++
	}
	if !w.majorityAt.IsZero() {
		s.outnumbered = w.facts.At.Sub(w.majorityAt)
	}
	w.memo = w.memo.after(s)
	if w.memo == (memo{}) && s.outnumbered >= helloTime {
		w.dismissedAt = s.now
	}
	return s, w.memo.standing(s)
}

// record takes in a hello, after a review.
//
// A hello does not say when it was sent. Those that a partition, or a frozen server or client, has held up arrive
// when that ends, and name the primary of long ago. So one that ends a silence confirms nothing, and neither do those
// on its heels. The next was sent after them, and is fresh. A new listener knows of no silence, but can see a burst.
func (w *watch) record(h hello) {
	last, isRegular := w.hellos[h.id]
	h.first = !isRegular
	if h.first {
		h.delayed = h.at.Sub(w.subscribedAt) > helloTime
	} else if h.at.Sub(last.at) < burstTime {
		h.delayed = last.first || last.delayed
	}
	w.hellos[h.id] = h
}

// naming counts the sentinels whose hellos answer a question that was asked then.
//
// Sentinels that change to a new primary may be silent on the former one for 2 s. A lease can rest
// on the last hellos all the same: no client turns to the new primary before they name it, and its
// pause begins only then. But what is granted for good must not, so a strong witness leaves out
// those from just after a replica went, which may have been promoted.
func (w *watch) naming(asked time.Time, strong bool) (count int) {
	for _, h := range w.hellos {
		overtaken := strong && h.at.Before(asked) && h.at.Sub(w.shrunkAt) < announceTime
		if h.namesServer && !h.delayed && asked.Sub(h.at) < justHeard && !overtaken {
			count++
		}
	}
	return count
}

// wantsListener needs f.mu.
func (f *fixed) wantsListener(w *watch) bool {
	return w != nil && !w.listening && !w.dismissed() && (f.deaf == nil || time.Since(f.deafAt) > relearnEvery)
}

// listen has the connection hear the sentinels on its server, in the background. It closes the
// connection if another does that already, or there are none to hear.
func (f *fixed) listen(n *Node, c *Conn) {
	f.mu.Lock()
	w := f.watches[c.Facts.ID]
	wanted := f.wantsListener(w)
	if wanted {
		w.listening = true
	}
	f.mu.Unlock()
	if !wanted || !n.link.Go(func() { f.keepListening(n, c, w) }) {
		c.close()
	}
}

// keepListening ends with the connection, or once the server is of no more interest.
func (f *fixed) keepListening(n *Node, c *Conn, w *watch) {
	ctx, cancel := context.WithCancel(n.link.ctx)
	defer cancel()
	subscribed := func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		w.subscribedAt, w.majorityAt, f.deaf = time.Now(), time.Now(), nil
	}
	began, names := time.Now(), recognizer{own: w.address}
	n.link.Go(func() {
		for n.link.Sleep(TickEvery) && ctx.Err() == nil {
			f.mu.Lock()
			w.review()
			if w.dismissed() || !n.serves(c.Facts.ID) && time.Since(began) > demotionTime {
				cancel()
			}
			f.mu.Unlock()
		}
	})
	defer c.close()
	err := n.newWire(c.raw).subscribe(ctx, helloChannel, subscribed, func(text string) {
		if h, ok := readHello(text); ok {
			h.namesServer = names.recognizes(ctx, h.primary)
			f.hear(n, w, h)
		}
	})
	f.mu.Lock()
	defer f.mu.Unlock()
	w.listening, w.majorityAt = false, time.Time{}
	if IsAnswer(err) {
		f.deaf, f.deafAt = err, time.Now()
	}
}

// hear takes in a hello, and leaves the server at once if that deposes it.
func (f *fixed) hear(n *Node, w *watch, h hello) {
	f.mu.Lock()
	before, was := f.review(n, w)
	w.record(h)
	after, is := w.review()
	if after.heard >= w.memo.majority() {
		w.majorityAt = h.at
	}
	deposed := was != unnamed && is == unnamed
	if deposed && before.heard > 0 {
		f.elected = h
	}
	deposed = deposed && n.serves(w.facts.ID)
	f.mu.Unlock()
	if deposed {
		n.Drop()
		n.link.sub.renew()
	}
}

// tend has a client that stays listen before it needs to, so that a witness takes it no time,
// and pass on what it has heard.
func (f *fixed) tend(n *Node) {
	facts := n.Facts()
	if facts == nil || time.Since(f.born) < listenAfter {
		return
	}
	f.ensureListening(n, facts.ID)
	f.mu.Lock()
	w := f.watches[facts.ID]
	hasNews := w != nil && w.memo != w.written && f.blind == nil
	f.mu.Unlock()
	if hasNews {
		f.inBackground(n, func() error {
			c, err := f.dialPrimary(n) // which brings the stored memo up to date
			if err == nil {
				f.putAside(n, c)
			}
			return err
		})
	}
}

// ensureListening starts to listen on the node's server, if that is watched.
func (f *fixed) ensureListening(n *Node, id string) {
	f.mu.Lock()
	due := f.wantsListener(f.watches[id])
	f.mu.Unlock()
	if !due {
		return
	}
	f.inBackground(n, func() error {
		// A new connection might lead to another server, so one that is open is better.
		c, err := n.Take()
		if err != nil {
			return err
		}
		f.listen(n, c)
		// The next call should not have to dial.
		c, err = n.Take()
		if err == nil {
			n.Put(c)
		}
		return err
	})
}

// inBackground runs one piece of work at a time, and rests after a failure.
func (f *fixed) inBackground(n *Node, work func() error) {
	if f.tending.Swap(true) {
		return
	}
	n.link.Go(func() {
		defer f.tending.Store(false)
		if work() != nil {
			n.link.Sleep(TickEvery)
		}
	})
}
