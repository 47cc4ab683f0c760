package store

import (
	"slices"
	"strconv"

	"github.com/dibs/dibs/internal/lock"
)

// like is what the operations of a run share. direct.lua answers a run with a few commands
// for all of it.
type like struct {
	verb lock.Verb
	kind lock.Kind
	ttl  int64  // in ms
	term string // of a release
}

// likeOf gives the run that a request on one name may join, if any.
func likeOf(r *lock.Request) (l like, ok bool) {
	a := r.Ask
	if a == nil || len(r.Names) != 1 || a.Limit != 0 || a.Secret != "" || a.Job != "" || a.MinHold != 0 {
		return l, false
	}
	l = like{verb: r.Verb, kind: a.Kind}
	switch r.Verb {
	case lock.Try, lock.Wait:
		l.ttl = millis(a.TTL)
		return l, a.TTL > 0 && a.Quota == 0 && r.Stale == 0
	case lock.Reclaim:
		l.ttl = millis(a.TTL)
		return l, a.HasProcess() && r.Lasts == a.TTL
	case lock.Check, lock.Renew:
		l.ttl = millis(a.TTL)
		return l, r.Fence != 0 && a.HasProcess() && a.TTL > 0
	case lock.Release:
		if r.Long {
			l.term = "long"
		} else if r.Fence == 0 {
			l.term = "receipt"
		}
		return l, (r.Fence != 0 || a.Kind == lock.Claim && !r.Long) && r.MinHold == 0 && r.Exit == nil && a.Role == ""
	}
	return l, false
}

// runOp gives the operation for a request that may join a run.
func runOp(r *lock.Request, l like, k key) *op {
	o := &op{like: l}
	o.Body, o.Slot = o, k.slot
	if l.verb == lock.Try || l.verb == lock.Wait || l.verb == lock.Reclaim {
		o.args = append(o.few[:0], k.lock, k.alive, string(ticket(make(object, 0, 256), r.Ask)))
		if l.verb == lock.Reclaim {
			o.args = append(o.args, more(r))
		}
		return o
	}
	b, shared := holder(make(object, 0, 256), r)
	end := len(b)
	if r.Fence == 0 {
		b = append(b, '"')
	}
	text := string(b.digits("fence", r.Fence).name("since"))
	o.args = append(o.few[:0], k.lock, k.alive, text[:shared], text[shared:end], text[end:])
	return o
}

// arrange gathers operations into runs. None moves before another on the same lock.
func arrange(ops []*op) (groups [][]*op) {
	if len(ops) == 1 {
		return [][]*op{ops}
	}
	seen := make(map[string]bool, len(ops))
	var open []int // the latest run of each kind
	for _, o := range ops {
		i := slices.IndexFunc(open, func(at int) bool { return groups[at][0].like == o.like })
		switch {
		case i >= 0 && !seen[o.key(0)]:
			groups[open[i]] = append(groups[open[i]], o)
		case i >= 0:
			open[i], groups = len(groups), append(groups, []*op{o})
		case o.like.verb != "":
			open, groups = append(open, len(groups)), append(groups, []*op{o})
		default:
			groups = append(groups, []*op{o})
		}
		for i := range o.locks() {
			seen[o.key(i)] = true
		}
	}
	return groups
}

// appendOps adds the operations to a script call's arguments, and puts them in the order of
// their replies. Unlike a string, a pointer to one needs no allocation here.
func appendOps(args []any, ops []*op) []any {
	placed := 0
	for _, group := range arrange(ops) {
		if l := group[0].like; l.verb != "" {
			if l.ttl > 0 {
				l.term = strconv.FormatInt(l.ttl, 10)
			}
			args = append(args, len(group), string(l.verb), string(l.kind), l.term)
		}
		for column := range group[0].args {
			for _, o := range group {
				args = append(args, &o.args[column])
			}
		}
		placed += copy(ops[placed:], group)
	}
	return args
}
