package tenure

import (
	"context"
	"time"

	"github.com/dibs/dibs/internal/lock"
)

// Borrow gives a lease on holds that were taken elsewhere, as [lock.Ask.Borrowed] describes. It ends if
// they go, and its release leaves them held.
func (e *Engine) Borrow(ctx context.Context, ask lock.Ask, terms *Terms, holds []lock.Hold) (*Lease, error) {
	serial := e.serial.Add(1)
	ask.ID, ask.Borrowed, ask.TTL, ask.Limit = e.store.ID(serial), true, holds[0].TTL, holds[0].Limit
	terms.Grace = min(terms.Grace, ask.TTL/3)
	grant, err := e.confirmBorrowed(ctx, &ask, holds)
	if err != nil {
		return nil, err
	}
	lease := newLease(e, serial, &ask, terms, grant, false)
	e.mu.Lock()
	err = e.enlist(lease)
	e.mu.Unlock()
	if err != nil {
		return nil, err
	}
	lease.begin(false)
	return lease, nil
}

// confirmBorrowed waits for holds that are only missing during a server's pause.
func (e *Engine) confirmBorrowed(ctx context.Context, ask *lock.Ask, holds []lock.Hold) (*lock.Granted, error) {
	for began := time.Now(); time.Since(began) < longestHoldBack; {
		answers, err := e.Exchange(ctx, holdRequests(lock.Renew, ask, holds)...)
		if err != nil {
			return nil, err
		}
		grant := &lock.Granted{Holds: holds}
		for _, answer := range answers {
			switch a := answer.(type) {
			case lock.Lost:
				if !a.Reclaimable {
					return nil, &Loss{Lost: a}
				}
			case lock.Kept:
				if a.Unconfirmed != nil {
					return nil, a.Unconfirmed
				}
				grant.Trust = append(grant.Trust, a.Trust)
			}
		}
		if len(grant.Trust) == len(holds) {
			return grant, nil
		}
		if err := e.Sleep(ctx, 2*lock.RetryPause, lock.ErrPaused); err != nil {
			return nil, err
		}
	}
	return nil, lock.ErrPaused
}
