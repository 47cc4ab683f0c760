package routing

import (
	"context"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp/internal/library"
)

// An area is the names under a prefix, as one of the router's clients has them.
type area struct {
	client *dibs.Client
	prefix string
}

// areas gives the places where the names under a prefix lie.
func (r *Router) areas(prefix string) []area {
	if r.isPHP(prefix) {
		return []area{{r.php, prefix}}
	}
	areas := []area{{r.Client, prefix}}
	for _, php := range r.phpPrefixes {
		if strings.HasPrefix(php, prefix) {
			areas = append(areas, area{r.php, php})
		}
	}
	return areas
}

// Get reads each name through its client, and keeps their order.
func (r *Router) Get(ctx context.Context, names ...string) ([]dibs.Lock, error) {
	ownNames, phpNames := r.split(names)
	own, err := r.Client.Get(ctx, ownNames...)
	if err != nil || len(phpNames) == 0 {
		return own, err
	}
	php, err := r.php.Get(ctx, phpNames...)
	if err != nil {
		return nil, err
	}
	locks := make([]dibs.Lock, len(names))
	for i, name := range names {
		if r.isPHP(name) {
			locks[i], php = php[0], php[1:]
		} else {
			locks[i], own = own[0], own[1:]
		}
	}
	return locks, nil
}

// Page goes through the areas in turn. Its cursor is an area's number, a dot, and
// that area's own cursor.
func (r *Router) Page(ctx context.Context, filter dibs.Filter, cursor string) (locks []dibs.Lock, next string, err error) {
	areas, i := r.areas(filter.Prefix), 0
	if len(areas) == 1 {
		return areas[0].client.Page(ctx, filter, cursor)
	}
	if cursor != "" {
		var number string
		number, next, _ = strings.Cut(cursor, ".")
		i, err = strconv.Atoi(number)
		if err != nil || i < 0 || i >= len(areas) {
			return nil, "", library.Invalid("cursor", "is not from this listing")
		}
	}
	for ; i < len(areas); i++ {
		var page []dibs.Lock
		filter.Prefix = areas[i].prefix
		page, next, err = areas[i].client.Page(ctx, filter, next)
		if err != nil {
			return nil, "", err
		}
		for _, lock := range page {
			if r.clientOf(lock.Name) == areas[i].client {
				locks = append(locks, lock)
			}
		}
		if next != "" {
			return locks, strconv.Itoa(i) + "." + next, nil
		}
	}
	return locks, "", nil
}

// Watch follows each name through its client.
func (r *Router) Watch(ctx context.Context, names ...string) iter.Seq2[dibs.Lock, error] {
	own, php := r.split(names)
	switch {
	case len(php) == 0:
		return r.Client.Watch(ctx, own...)
	case len(own) == 0:
		return r.php.Watch(ctx, php...)
	}
	return func(yield func(dibs.Lock, error) bool) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		interleave(stop, func(_ int, lock dibs.Lock, err error) bool { return yield(lock, err) },
			r.Client.Watch(ctx, own...), r.php.Watch(ctx, php...))
	}
}

// WatchPrefix confirms that it is up to date, with an empty Lock, once every area has. From
// then on it waits for two from each area, so that all the readings behind a confirmation
// began after the one before.
func (r *Router) WatchPrefix(ctx context.Context, prefix string) iter.Seq2[dibs.Lock, error] {
	areas := r.areas(prefix)
	if len(areas) == 1 {
		return areas[0].client.WatchPrefix(ctx, prefix)
	}
	return func(yield func(dibs.Lock, error) bool) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		var watches []iter.Seq2[dibs.Lock, error]
		for _, area := range areas {
			watches = append(watches, area.client.WatchPrefix(ctx, area.prefix))
		}
		awaited := slices.Repeat([]int{1}, len(areas))
		interleave(stop, func(from int, lock dibs.Lock, err error) bool {
			switch {
			case err != nil:
				awaited[from] = max(awaited[from], 1)
			case lock.Name != "":
				if r.clientOf(lock.Name) != areas[from].client {
					return true
				}
			default:
				awaited[from]--
				if slices.Max(awaited) > 0 {
					return true
				}
				awaited = slices.Repeat([]int{2}, len(areas))
			}
			return yield(lock, err)
		}, watches...)
	}
}
