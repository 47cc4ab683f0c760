package dibs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/store"
)

const (
	// A waiter asks again after heartbeat, rounded up to beatGrid so that a
	// client's waiters share a round trip.
	heartbeat = 900 * time.Millisecond
	beatGrid  = 100 * time.Millisecond
	// foreignPoll is for a holder that is not dibs, and so hands nothing on.
	foreignPoll = 100 * time.Millisecond
	// leastHandOff is how much of a hand-off must be left to start work on it.
	leastHandOff = 1500 * time.Millisecond
	// quietRedis is how long a request may be unanswered before a wait that runs
	// out is put down to Redis, and not to the holder.
	quietRedis = time.Second
)

// waiting is the state of an acquisition that queues.
type waiting struct {
	// answered is set once Redis has been reached. From then on outages are ridden out.
	answered bool
	refused  *BusyError // the last word on who is in the way
	outage   error      // why there is no newer word
	paused   bool       // the last word was that grants are held back
	// limitOn says that the Wait option applies to the next step. It never cuts
	// short the first request for a name, nor a pause that a try would sit out.
	limitOn bool
	had     int // how many of the names the caller held before the call

	// limited is the call's context, ended by the Wait option too.
	limited context.Context
	cancel  context.CancelFunc
	timer   *time.Timer

	// taken are the names of a group that are held while the next is awaited.
	taken  []store.Key
	keptAt time.Time
}

func (w *waiting) stopWaiting() {
	if w.cancel != nil {
		w.cancel()
	}
	if w.timer != nil {
		w.timer.Stop()
	}
}

// wake has the waiter look again. The caller holds the client's mutex.
func (a *acquisition) wake(n store.Notice) {
	select {
	case a.mailbox() <- n:
	default:
	}
}

// mailbox is made on first use, since most calls never wait. The caller holds the
// client's mutex.
func (a *acquisition) mailbox() chan store.Notice {
	if a.notices == nil {
		a.notices = make(chan store.Notice, 1)
	}
	return a.notices
}

// bounded gives the context for the next step.
func (a *acquisition) bounded(ctx context.Context) context.Context {
	if a.wait == Forever || !a.limitOn {
		return ctx
	}
	if a.limited == nil {
		a.limited, a.cancel = context.WithTimeout(ctx, a.wait-time.Since(a.start))
	}
	return a.limited
}

// queue waits for one lock, and records its grant.
func (a *acquisition) queue(ctx context.Context, key store.Key) error {
	keys := []store.Key{key}
	a.limitOn = false
	for late := 0; ; {
		results, err := a.beat(ctx, keys)
		if err == nil {
			a.answered, a.outage = true, nil
			a.paused, err = heldBack(results...)
		}
		switch {
		case err != nil:
			// An unconfirmed grant stays while it is asked for again, and so keeps its turn.
			err = a.rideOut(ctx, err)
		case a.paused:
			a.limitOn = false
			err = a.pause(ctx, retryPause)
		case results[0].Status == store.OtherLimit:
			return a.otherLimit(results[0].Views[0])
		case results[0].Status != store.OK:
			if err = a.stand(ctx, &results[0]); a.handed {
				return nil
			}
		case len(a.keys) > 1:
			return nil
		default:
			if again, err := a.accept(keys, results, late); !again {
				return err
			}
			late++
		}
		if err != nil {
			return err
		}
	}
}

// beat asks for the lock, which also keeps the place in its queue.
func (a *acquisition) beat(ctx context.Context, keys []store.Key) (results []store.Result, err error) {
	err = a.step(ctx, func(ctx context.Context) error {
		if err = a.keepTaken(ctx); err == nil {
			results, err = a.run(ctx, store.NewOp(store.Wait, a.Request, keys...))
		}
		return err
	})
	return results, err
}

// step runs a part of the wait. If the wait runs out in the middle of it, Redis
// gets the blame only if it has been quiet for long.
func (a *acquisition) step(ctx context.Context, part func(context.Context) error) error {
	ctx, began := a.bounded(ctx), time.Now()
	err := part(ctx)
	if errors.Is(err, ErrUnavailable) && ctx.Err() != nil && a.answered && time.Since(began) < quietRedis {
		return a.ranOut(ctx)
	}
	return err
}

// rideOut returns nil, after a pause, if the wait goes on despite the error.
func (a *acquisition) rideOut(ctx context.Context, err error) error {
	final := !errors.Is(err, ErrUnavailable) || errors.Is(err, context.DeadlineExceeded) ||
		errors.Is(err, ErrMisconfigured) || errors.Is(err, ErrClosed) || errors.Is(err, store.ErrFull)
	reached := a.answered || errors.Is(err, link.ErrMoving) || errors.Is(err, link.ErrUnacknowledged)
	if final || !reached {
		return err
	}
	a.answered, a.outage, a.limitOn = true, err, true
	return a.pause(ctx, 2*retryPause)
}

// stand waits in the queue until it is time to ask again, or the lock is handed over.
func (a *acquisition) stand(ctx context.Context, res *store.Result) error {
	a.refused, a.limitOn = a.busy(res.Views), true
	a.client.store.Listen()
	if a.onWait != nil {
		a.onWait(a.client.lockOf(res.Views[0]), res.Place)
	}
	notice, err := a.await(ctx, a.nextBeat(res))
	if err != nil || !a.trusts(notice, res) {
		return err
	}
	hold := a.Granted(notice.Fence, notice.Since, time.Duration(notice.Until-notice.Since)*time.Millisecond)
	a.holds = []Hold{holdOf(a.client.store.Name(res.Views[0].Key), hold)}
	a.sent, a.handed = res.Sent, true
	return nil
}

// trusts reports whether work may start on the notice alone, a round trip sooner.
// A hand-off lasts until the liveness deadline that res set, which is no sooner
// than store.Liveness after res was sent. The lease then extends it.
func (a *acquisition) trusts(n store.Notice, res *store.Result) bool {
	return n.Fence != 0 && n.Until == res.Until && !res.Replicated &&
		a.Kind == store.Lease && !a.fixed && len(a.keys) == 1 && a.TTL >= store.Liveness &&
		store.Liveness-time.Since(res.Sent)-a.reserve() >= leastHandOff
}

// nextBeat gives the time to the next request. It is short where no notice would
// say that the lock has come free.
func (a *acquisition) nextBeat(res *store.Result) time.Duration {
	due := res.Sent.Sub(a.client.born) + heartbeat
	d := due.Truncate(beatGrid) + beatGrid - time.Since(a.client.born)
	if !a.client.store.Listening() {
		d = min(d, time.Duration(res.Place)*retryPause)
	}
	if holds := res.Views[0].Holds; res.Place == 1 {
		if len(holds) == 0 || holds[0].Fence == 0 {
			d = min(d, foreignPoll)
		}
		if len(holds) > 0 && !holds[0].Expires.IsZero() {
			d = min(d, holds[0].Left+2*time.Millisecond)
		}
	}
	return d
}

// await waits for d or for a notice.
func (a *acquisition) await(ctx context.Context, d time.Duration) (store.Notice, error) {
	if a.timer == nil {
		a.timer = time.NewTimer(d)
	} else {
		a.timer.Reset(d)
	}
	a.client.mu.Lock()
	notices := a.mailbox()
	a.client.mu.Unlock()
	step := a.bounded(ctx)
	select {
	case n := <-notices:
		return n, nil
	case <-a.timer.C:
		return store.Notice{}, nil
	case <-step.Done():
		return store.Notice{}, a.ranOut(step)
	case <-a.client.life.Done():
		return store.Notice{}, ErrClosed
	}
}

func (a *acquisition) pause(ctx context.Context, d time.Duration) error {
	_, err := a.await(ctx, d)
	return err
}

// ranOut gives the error for a wait whose context has ended.
func (a *acquisition) ranOut(ctx context.Context) error {
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	case a.outage != nil:
		return fmt.Errorf("%w: %w", a.outage, ctx.Err())
	case a.paused:
		return interrupted(ctx, needSettled)
	case a.refused == nil:
		return interrupted(ctx, needAnswer)
	}
	a.refused.timeout = ctx.Err()
	return a.refused
}
