package dibs

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/dibs/dibs/internal/store"
)

// takeAll is the strategy for one name, or for all of several.
func (a *acquisition) takeAll(ctx context.Context) error {
	switch {
	case a.wait == 0:
		return a.try(ctx, store.Try, a.keys)
	case len(a.keys) == 1:
		return a.queue(ctx, a.keys[0])
	case a.answered:
		return a.takeInOrder(ctx)
	}
	err := a.try(ctx, store.Try, a.keys)
	if errors.Is(err, ErrUnavailable) {
		return a.startOver(ctx, err)
	}
	if !errors.As(err, &a.refused) || a.had > 0 {
		return err // one who holds a name already could deadlock by waiting
	}
	a.answered = true
	if a.wrote {
		return errStartOver // other slots were granted, out of order
	}
	return a.takeInOrder(ctx)
}

// startOver turns an outage that a wait rides out into a new attempt.
func (a *acquisition) startOver(ctx context.Context, err error) error {
	if err = a.rideOut(ctx, err); err != nil {
		return err
	}
	return errStartOver
}

// takeInOrder queues for each name in byte order, so no two callers can each
// wait for the other.
func (a *acquisition) takeInOrder(ctx context.Context) error {
	if a.Kind == store.Claim && len(a.client.store.Split(a.keys)) > 1 {
		// A refusal by one slot does not count the caller's claims in the others.
		var mine *store.Key
		err := a.step(ctx, func(ctx context.Context) (err error) {
			mine, _, err = a.survey(ctx)
			return err
		})
		if err != nil {
			return a.startOver(ctx, err)
		}
		if mine != nil {
			return a.try(ctx, store.Try, a.keys)
		}
	}
	// Until it has them all the caller is a waiter, and a dead one costs no more.
	ttl := a.TTL
	a.TTL, a.keptAt = store.Liveness, time.Now()
	order := slices.SortedFunc(slices.Values(a.keys), func(x, y store.Key) int { return strings.Compare(x.Lock, y.Lock) })
	for i, key := range order {
		a.taken = order[:i]
		if err := a.queue(ctx, key); err != nil {
			return err
		}
	}
	// This gives each a whole TTL, and proves that none was lost on the way.
	a.TTL, a.limitOn = ttl, false
	err := a.step(ctx, func(ctx context.Context) error { return a.try(ctx, store.Try, a.keys) })
	switch {
	case err == nil || ctx.Err() != nil:
		return err
	case errors.As(err, &a.refused):
		return errStartOver
	}
	return a.startOver(ctx, err)
}

// keepTaken asks again for the names already taken, when that is due. A renewal
// would not do: it makes a claim the owner's for good, and this call may yet fail.
func (a *acquisition) keepTaken(ctx context.Context) error {
	if len(a.taken) == 0 || time.Since(a.keptAt) < heartbeat/2 {
		return nil
	}
	now := time.Now()
	results, err := a.run(ctx, a.client.together(store.Try, a.Request, a.taken)...)
	if err != nil {
		return err
	}
	if a.refusal(a.taken, results) != nil {
		return errStartOver
	}
	a.keptAt = now
	return nil
}

// takeAny is the strategy for the first free of several names.
func (a *acquisition) takeAny(ctx context.Context) error {
	var err error
	if len(a.client.store.Split(a.keys)) == 1 {
		err = a.try(ctx, store.Any, a.keys)
	} else {
		err = a.takeAnyAcrossSlots(ctx)
	}
	if busy, ok := errors.AsType[*BusyError](err); ok {
		busy.noneFree = true
	}
	return err
}

func (a *acquisition) takeAnyAcrossSlots(ctx context.Context) error {
	mine, views, err := a.survey(ctx)
	if err != nil {
		return err
	}
	if mine != nil {
		if err := a.try(ctx, store.Try, []store.Key{*mine}); !errors.Is(err, ErrBusy) {
			return err
		}
	}
	all := a.busy(nil)
	for _, v := range views {
		busy := a.busy([]store.View{v})
		if v.Held == 0 || a.Limit != 0 && limitOf(v) != 0 {
			if err := a.try(ctx, store.Try, []store.Key{v.Key}); !errors.As(err, &busy) {
				return err
			}
		}
		all.Locks, all.Elsewhere = append(all.Locks, busy.Locks...), all.Elsewhere || busy.Elsewhere
	}
	return all
}

// survey reads all the names, and finds the first that is the caller's already.
func (a *acquisition) survey(ctx context.Context) (mine *store.Key, views []store.View, err error) {
	ops := make([]*store.Op, len(a.keys))
	for i, key := range a.keys {
		ops[i] = store.NewOp(store.Check, a.Request, key)
	}
	results, err := (&exchange{client: a.client}).run(ctx, ops...) // it leaves nothing to undo
	if err != nil {
		return nil, nil, err
	}
	for i := range results {
		if results[i].Status == store.OK && mine == nil {
			mine = &a.keys[i]
		}
		views = append(views, results[i].Views[0])
	}
	return mine, views, nil
}
