package console

import (
	"context"
	"slices"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp/internal/routing"
)

// recordsLife is how long one reading of the records serves all callers.
const recordsLife = time.Second / 2

// records is what no feed brings, and so is read again while someone looks.
type records struct {
	reach dibs.Reach
}

func (r records) historyOff() bool { return r.reach.Age == 0 }

// horizon gives the time before which the history has no hold of any kind. It leaps
// forward when Redis loses its data.
func (r records) horizon() time.Time {
	return slices.MinFunc([]time.Time{r.reach.Claims, r.reach.Leases, r.reach.Jobs, r.reach.Breaks}, time.Time.Compare)
}

// has reports whether the history may still have a hold that ended then.
func (r records) has(ended time.Time) bool { return !r.historyOff() && !ended.Before(r.horizon()) }

// recordsReader shares one reading among its callers.
type recordsReader struct {
	locks *routing.Router
	life  context.Context

	turn chan struct{} // guards the rest
	read time.Time
	last records
	err  error
}

func (r *recordsReader) get(ctx context.Context) (records, error) {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return records{}, ctx.Err()
	}
	if time.Since(r.read) >= recordsLife {
		// Not the caller's context, since others get the answer too.
		reading, cancel := context.WithTimeout(r.life, viewFreshFor)
		defer cancel()
		r.last.reach, r.err = r.locks.Reach(reading)
		r.read = time.Now()
	}
	return r.last, r.err
}
