package dibs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/store"
)

const (
	// retryPause separates attempts while Redis is away or holds grants back.
	retryPause = 50 * time.Millisecond
	// longestHoldBack is far above the pause after a restart or a change of replicas.
	longestHoldBack = 10 * time.Second

	needAnswer  = "no answer from Redis"
	needSettled = "grants are held back, because Redis has just restarted or its replicas have changed"
)

// exchange is one call's traffic with the store.
type exchange struct {
	client *Client
	// wrote says that the call may have left a hold or a place in a queue.
	wrote bool
	// unfinished is closed when operations that the call gave up on are over.
	unfinished <-chan struct{}
}

// run sends the operations once. Its error is the first that any of them met.
func (x *exchange) run(ctx context.Context, ops ...*store.Op) ([]store.Result, error) {
	if unfinished := x.client.store.Run(ctx, ops...); unfinished != nil {
		x.wrote, x.unfinished = true, unfinished
		return nil, interrupted(ctx, needAnswer)
	}
	results, err := x.client.results(ops)
	for i := range results {
		res := &results[i]
		x.wrote = x.wrote || res.Doubt || res.Status == store.OK || res.Place > 0
	}
	return results, err
}

// confirmed sends operations that grant or renew until the answer is final.
// A success that it returns has reached the replicas.
func (x *exchange) confirmed(ctx context.Context, build func() []*store.Op) ([]store.Result, error) {
	for start := time.Now(); ; {
		results, err := x.run(ctx, build()...)
		if err != nil {
			return nil, err
		}
		again, err := heldBack(results...)
		if !again {
			return results, err
		}
		if time.Since(start) > longestHoldBack {
			return nil, unavailable(errors.New(needSettled))
		}
		if err := x.client.sleep(ctx, retryPause, needSettled); err != nil {
			return nil, err
		}
	}
}

// heldBack reports whether asking again will soon bring a final answer, or else
// why a success among the results does not count.
func heldBack(results ...store.Result) (again bool, err error) {
	for i := range results {
		switch res := &results[i]; {
		case res.Status == store.Early, res.Status == store.OK && errors.Is(res.Unconfirmed, link.ErrSettling):
			again = true
		case res.Status == store.OK && res.Unconfirmed != nil:
			return false, unavailable(res.Unconfirmed)
		}
	}
	return again, nil
}

func (c *Client) results(ops []*store.Op) ([]store.Result, error) {
	results := make([]store.Result, len(ops))
	var err error
	for i, op := range ops {
		results[i] = c.store.Result(op)
		err = cmp.Or(err, results[i].Err)
	}
	if err != nil {
		return results, unavailable(err)
	}
	return results, nil
}

// run is an exchange of one round, for operations that leave nothing to undo.
func (c *Client) run(ctx context.Context, ops ...*store.Op) ([]store.Result, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return (&exchange{client: c}).run(ctx, ops...)
}

// confirmed is the same for operations that grant or renew.
func (c *Client) confirmed(ctx context.Context, build func() []*store.Op) ([]store.Result, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return (&exchange{client: c}).confirmed(ctx, build)
}

// together gives the fewest operations that cover the keys.
func (c *Client) together(verb store.Verb, r store.Request, keys []store.Key) []*store.Op {
	if len(keys) == 1 {
		return []*store.Op{store.NewOp(verb, r, keys...)}
	}
	var ops []*store.Op
	for _, group := range c.store.Split(keys) {
		ops = append(ops, store.NewOp(verb, r, group...))
	}
	return ops
}

// awaitRelease waits for a release, which goes on whatever becomes of ctx. Only
// a deadline that is still to come ends the wait: a caller who has just been
// cancelled still wants to know that the lock is free.
func awaitRelease(ctx context.Context, done <-chan struct{}) error {
	deadline, ok := releaseDeadline(ctx)
	if !ok {
		<-done
		return nil
	}
	timer := time.NewTimer(max(time.Until(deadline), briefly))
	defer timer.Stop()
	select {
	case <-done:
		return nil
	case <-timer.C:
		return unavailable(fmt.Errorf("%s: %w", needAnswer, context.DeadlineExceeded))
	}
}

func releaseDeadline(ctx context.Context) (time.Time, bool) {
	deadline, ok := ctx.Deadline()
	return deadline, ok && time.Until(deadline) > 0
}
