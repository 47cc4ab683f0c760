package dibshttp

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp/internal/library"
	"github.com/dibs/dibs/internal/wire"
)

func (h *Handler) readLocks(ctx context.Context, c call, query url.Values) (wire.Locks, error) {
	if names := query["name"]; names != nil {
		if len(query) > 1 {
			return wire.Locks{}, library.Invalid("name", "cannot be combined with prefix, owner or cursor")
		}
		if err := c.checkNames(names...); err != nil {
			return wire.Locks{}, err
		}
		locks, err := h.locks.Get(ctx, names...)
		return wire.LocksOf(locks, ""), err
	}
	prefix, err := c.narrow(query.Get("prefix"))
	if err != nil {
		return wire.Locks{}, err
	}
	page, err := h.page(ctx, dibs.Filter{Prefix: prefix, Owner: query.Get("owner")}, query.Get("cursor"))
	locks := slices.DeleteFunc(slices.Clone(page.locks), func(lock dibs.Lock) bool { return !c.sees(lock.Name) })
	return wire.LocksOf(locks, page.next), err
}

type page struct {
	began time.Time
	locks []dibs.Lock
	next  string
}

// page reads a page of a listing, and is never older than the request. Callers who
// ask for the same one together share a reading, since under a key prefix it scans Redis.
func (h *Handler) page(ctx context.Context, filter dibs.Filter, cursor string) (page, error) {
	asked := time.Now()
	read := func() (_ any, err error) {
		p := page{began: time.Now()}
		p.locks, p.next, err = h.locks.Page(context.WithoutCancel(ctx), filter, cursor)
		return p, err
	}
	for {
		select {
		case result := <-h.listings.DoChan(fmt.Sprintf("%q", []string{filter.Prefix, filter.Owner, cursor}), read):
			if p := result.Val.(page); result.Err != nil || !p.began.Before(asked) {
				return p, result.Err
			}
		case <-ctx.Done():
			return page{}, ctx.Err()
		}
	}
}
