package tenure

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/dibs/dibs/internal/lock"
)

// takeFirstFree takes a name that is free, or else queues for them all with provisional tickets. It
// confirms the first that it is handed, and passes on the rest. It holds none while it waits, so callers
// whose sets overlap cannot deadlock.
func (w *waiter) takeFirstFree() error {
	names := w.want.Names
	err := w.pursue(lock.Any, w.ask, names)
	refusal, isRefused := errors.AsType[*Refusal](err)
	if !isRefused || refusal.Why != lock.Busy || refusal.Timeout != nil || w.want.Wait == 0 {
		return err
	}
	provisional := w.ask.Provisional()
	w.arrivals = map[string]string{}
	if err := w.pursue(lock.Wait, provisional, names); err != nil {
		return err
	}
	won := w.grant.Holds[0].Name
	rest := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == won })
	if len(rest) > 0 {
		// What this does not reach lapses, like the tickets of a waiter that has died.
		w.engine.tasks.Go(func() {
			lock.Run(context.Background(), w.engine.store, lock.Request{Verb: lock.Leave, Ask: provisional, Names: rest})
		})
	}
	return w.confirmProvisional([]string{won})
}

// sendToEach sends a Wait on several names as a request for each.
func (w *waiter) sendToEach(r lock.Request) (best lock.Answer, unfinished <-chan struct{}) {
	requests := slices.Repeat([]lock.Request{r}, len(r.Names))
	for i, name := range r.Names {
		requests[i].Names, requests[i].Arrival = r.Names[i:i+1], w.arrivals[name]
	}
	answers, unfinished := lock.Run(w.step, w.engine.store, requests...)
	if unfinished != nil {
		return nil, unfinished
	}
	for i, name := range r.Names {
		switch a := answers[i].(type) {
		case lock.Queued:
			w.arrivals[name] = cmp.Or(w.arrivals[name], a.Arrival)
		case lock.HeldBack:
			w.arrivals[name] = cmp.Or(w.arrivals[name], a.Arrival)
		}
	}
	return bestAnswer(answers), nil
}

// bestAnswer gives the answer that decides what a waiter for the first free name does next.
func bestAnswer(answers []lock.Answer) lock.Answer {
	const worst = 1 << 40
	rank := func(answer lock.Answer) int64 {
		switch a := answer.(type) {
		case lock.Refused:
			if a.Why == lock.Removed {
				return -2 // it must not be granted after that
			}
			if a.Partial {
				return -1 // what it holds must be given back
			}
		case lock.Granted:
			return 0
		case lock.Queued:
			return int64(a.Place)
		case lock.HeldBack:
			return worst - 2
		case lock.Failed:
			return worst - 1
		}
		return worst
	}
	return slices.MinFunc(answers, func(a, b lock.Answer) int { return cmp.Compare(rank(a), rank(b)) })
}
