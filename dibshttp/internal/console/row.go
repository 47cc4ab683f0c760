package console

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dibs/dibs"
)

// row is one lock in the [view].
type row struct {
	lock  dibs.Lock // as it is shown, with the oldest holder first
	read  time.Time // when that was read
	fed   dibs.Lock // as the feed last gave it
	gone  bool      // from the view
	order string
	text  string // to search: in lower case, with a line end before and after each field
}

func byFence(a, b dibs.Hold) int { return cmp.Compare(a.Fence, b.Fence) }

func (r *row) show(lock dibs.Lock, read time.Time) {
	fields := []string{"", lock.Name}
	for _, h := range lock.Holders {
		fields = append(fields, h.Owner, h.OwnerName, h.Host, h.Note)
	}
	for _, w := range lock.Waiters {
		fields = append(fields, w.Owner, w.OwnerName, w.Host, w.Note)
	}
	// The order in which holders come changes with each renewal.
	lock.Holders = slices.SortedFunc(slices.Values(lock.Holders), byFence)
	r.lock, r.read, r.text = lock, read, strings.ToLower(strings.Join(append(fields, ""), "\n"))
}

// sameParties reports whether two readings differ only by renewals. The holders of shown are in order.
func sameParties(shown, other dibs.Lock) bool {
	return shown.Held == other.Held && shown.Waiting == other.Waiting && slices.Equal(shown.Waiters, other.Waiters) &&
		slices.EqualFunc(shown.Holders, slices.SortedFunc(slices.Values(other.Holders), byFence), func(a, b dibs.Hold) bool {
			return a.Fence == b.Fence && a.Owner == b.Owner && a.Since.Equal(b.Since) && a.Finished == b.Finished
		})
}

func (r *row) heldBy(owner string) bool {
	return slices.ContainsFunc(r.lock.Holders, func(h dibs.Hold) bool { return h.Owner == owner })
}

func (r *row) awaitedBy(owner string) bool {
	return slices.ContainsFunc(r.lock.Waiters, func(w dibs.Waiter) bool { return w.Owner == owner })
}

func byOrder(a, b *row) int { return cmp.Compare(a.order, b.order) }

// merge joins two lists that are in order.
func merge(many, few []*row) []*row {
	all := make([]*row, 0, len(many)+len(few))
	for _, r := range few {
		at, _ := slices.BinarySearchFunc(many, r, byOrder)
		all, many = append(append(all, many[:at]...), r), many[at:]
	}
	return append(all, many...)
}

var digits = regexp.MustCompile(`[0-9]+`)

// naturalOrder gives a key that sorts order/9 before order/10.
func naturalOrder(name string) string {
	return digits.ReplaceAllStringFunc(name, func(run string) string { return "0" + string(rune(len(run))) + run })
}
