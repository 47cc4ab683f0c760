package dibshttp

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dibs/dibs"
)

// These bound the load of the web page on Redis, however many look.
const (
	// After a walk through all keys comes a rest of restFactor times as long.
	restFactor   = 9
	shortestRest = time.Second
	// A row in view is read again by name after rowLife, up to mostRereads in that time.
	rowLife     = time.Second
	mostRereads = 1000

	mostRows    = 100_000
	mostInRow   = 20 // holders, and waiters
	forgetAfter = time.Minute
)

// census is the list of held locks that everyone who looks at the page shares. It
// is read only while someone looks, and forgotten soon after.
type census struct {
	locks *router
	life  context.Context
	turn  chan struct{} // for one rereading at a time

	// Every claim and release takes this one, so it is never held for long.
	outdatedMu sync.Mutex
	outdated   map[string]bool

	mu     sync.Mutex
	rows   map[string]*row // nil while nobody looks
	sorted []*row          // nil once rows has gained or lost a name
	looked time.Time

	walking  chan struct{} // closed when the walk in progress ends
	nextWalk time.Time
	walked   time.Time // when the last whole walk began
	overflow bool

	period  time.Time // the start of the rowLife in which rereads were made
	rereads int

	heard time.Time // when a read last ended, and with what
	err   error
}

type row struct {
	lock  dibs.Lock // with no holders once it is seen to be free
	read  time.Time
	order string
	text  string // to search
}

func (c *census) init(life context.Context, locks *router) {
	c.life, c.locks, c.turn = life, locks, make(chan struct{}, 1)
	c.outdated = map[string]bool{}
}

// outdate has the next look read these names.
func (c *census) outdate(names []string) {
	c.outdatedMu.Lock()
	defer c.outdatedMu.Unlock()
	for _, name := range names {
		if len(c.outdated) < mostRereads {
			c.outdated[name] = true
		}
	}
}

// look calls pick with the held locks in order, and has the rows that it returns
// read again where they are due. It then calls pick once more. pick runs under c.mu.
func (c *census) look(ctx context.Context, pick func([]*row) []*row) error {
	if walk := c.wake(); walk != nil {
		select {
		case <-walk:
		case <-time.After(300 * time.Millisecond): // a long walk shows what it has so far
		}
	}
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if names := c.due(pick); len(names) > 0 {
		began := time.Now()
		locks, err := c.locks.Get(c.life, names...)
		c.learn(locks, began, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	pick(c.inOrder())
	return c.err
}

// wake starts a walk if one is due, and gives it.
func (c *census) wake() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.looked = time.Now()
	if c.rows == nil {
		c.rows = map[string]*row{}
		c.outdatedMu.Lock()
		clear(c.outdated) // the first walk finds them
		c.outdatedMu.Unlock()
		time.AfterFunc(forgetAfter, c.forget)
	}
	if c.walking != nil || c.looked.Before(c.nextWalk) {
		return nil
	}
	c.walking = make(chan struct{})
	go c.walk()
	return c.walking
}

func (c *census) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.looked) < forgetAfter || c.walking != nil || time.Now().Before(c.nextWalk) {
		time.AfterFunc(forgetAfter, c.forget)
		return
	}
	c.rows, c.sorted, c.walked, c.err = nil, nil, time.Time{}, nil
}

func (c *census) walk() {
	began := time.Now()
	var err error
	var took time.Duration // up to any failure, which costs Redis nothing
	for cursor, more := "", true; more; more = err == nil && cursor != "" {
		var locks []dibs.Lock
		pageBegan := time.Now()
		locks, cursor, err = c.locks.Page(c.life, dibs.Filter{}, cursor)
		if err == nil {
			took = time.Since(began)
		}
		if !errors.Is(err, dibs.ErrInvalid) { // a Cluster has changed its primaries, and the next walk will do
			c.learn(locks, pageBegan, err)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		c.overflow = len(c.rows) >= mostRows
		maps.DeleteFunc(c.rows, func(_ string, r *row) bool { return r.read.Before(began) })
		c.sorted, c.walked = nil, began
	}
	close(c.walking)
	c.walking, c.nextWalk = nil, time.Now().Add(max(shortestRest, restFactor*took))
}

// due gives the names to read now, within the allowance.
func (c *census) due(pick func([]*row) []*row) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	recent := time.Since(c.heard) < rowLife
	if recent && c.err != nil {
		return nil // those who queued behind a failure share it
	}
	if time.Since(c.period) >= rowLife {
		c.period, c.rereads = time.Now(), 0
	}
	var names []string
	inView := pick(c.inOrder())
	c.outdatedMu.Lock()
	defer c.outdatedMu.Unlock()
	for _, r := range inView {
		if time.Since(r.read) >= rowLife && !c.outdated[r.lock.Name] {
			names = append(names, r.lock.Name)
		}
	}
	names = slices.AppendSeq(names, maps.Keys(c.outdated))
	names = names[:min(len(names), mostRereads-c.rereads)]
	c.rereads += len(names)
	for _, name := range names {
		delete(c.outdated, name)
	}
	if len(names) == 0 && !recent {
		return []string{"dibs-probe"} // an empty list must show an outage too
	}
	return names
}

// learn takes in the outcome of a read that began at the time given.
func (c *census) learn(locks []dibs.Lock, began time.Time, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.heard, c.err = time.Now(), err
	for _, lock := range locks {
		r := c.rows[lock.Name]
		if r == nil && c.rows != nil && len(c.rows) < mostRows {
			r = &row{order: naturalOrder(lock.Name)}
			c.rows[lock.Name], c.sorted = r, nil
		}
		if r != nil && !r.read.After(began) {
			r.set(lock, began)
		}
	}
}

func (r *row) set(lock dibs.Lock, read time.Time) {
	words := []string{lock.Name}
	for _, h := range lock.Holders {
		words = append(words, h.Owner, h.OwnerName, h.Note)
	}
	lock.Holders = slices.Clone(lock.Holders[:min(len(lock.Holders), mostInRow)])
	lock.Waiters = slices.Clone(lock.Waiters[:min(len(lock.Waiters), mostInRow)])
	r.lock, r.read, r.text = lock, read, strings.ToLower(strings.Join(words, "\n"))
}

func (c *census) inOrder() []*row {
	if c.sorted == nil {
		c.sorted = slices.SortedFunc(maps.Values(c.rows), func(a, b *row) int { return cmp.Compare(a.order, b.order) })
	}
	return c.sorted
}

var digits = regexp.MustCompile(`[0-9]+`)

// naturalOrder gives a key that sorts order/9 before order/10.
func naturalOrder(name string) string {
	return digits.ReplaceAllStringFunc(name, func(run string) string { return "0" + string(rune(len(run))) + run })
}
