package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const goroutines = 256

// workload is a number of workers that each take and release a lock in a loop.
type workload struct {
	workers     int
	ownClients  bool // a client for each worker
	oneName     bool
	held, apart time.Duration
}

var (
	parallel  = workload{workers: goroutines}
	single    = workload{workers: 1}
	contended = workload{workers: 32, ownClients: true, oneName: true, held: 200 * time.Microsecond, apart: 5 * time.Millisecond}
)

// round is what one run of a workload measured.
type round struct {
	grants   int
	rate     float64 // grants a second
	p99      float64 // wait, in ms
	fairness float64 // Jain's index of the workers' grants
	timeouts float64
}

var errOverlap = errors.New("two workers held one lock")

func (w workload) connect(tb testing.TB, c contender, addr string) []acquire {
	clients := slices.Repeat([]acquire{c.connect(tb, addr)}, w.workers)
	for i := 1; w.ownClients && i < w.workers; i++ {
		clients[i] = c.connect(tb, addr)
	}
	return clients
}

var runs atomic.Int64

func (w workload) run(clients []acquire, length time.Duration) (round, error) {
	type worker struct {
		inside           atomic.Int32
		grants, timeouts int
		waits            []time.Duration
		err              error
	}
	workers, run := make([]worker, w.workers), runs.Add(1)
	var wg sync.WaitGroup
	start := time.Now()
	for i := range workers {
		me, lock := &workers[i], i
		if w.oneName {
			lock = 0
		}
		name, inside := fmt.Sprintf("run%d/%d", run, lock), &workers[lock].inside
		wg.Go(func() {
			for asked := time.Now(); me.err == nil && asked.Sub(start) < length; asked = time.Now() {
				release, err := clients[i](name)
				granted := time.Now()
				if w.oneName {
					me.waits = append(me.waits, granted.Sub(asked))
				}
				if errors.Is(err, context.DeadlineExceeded) {
					me.timeouts++
					continue
				} else if me.err = err; err != nil {
					return
				}
				if inside.Add(1) != 1 {
					me.err = errOverlap
				}
				for w.held > 0 && time.Since(granted) < w.held { //nolint:revive // a sleep this short would last a millisecond
				}
				inside.Add(-1)
				if me.err = errors.Join(me.err, release()); time.Since(start) <= length {
					me.grants++
				}
				time.Sleep(w.apart)
			}
		})
	}
	wg.Wait()

	var r round
	var waits []time.Duration
	var squares float64
	for i := range workers {
		me := &workers[i]
		if me.err != nil {
			return r, me.err
		}
		r.grants += me.grants
		r.timeouts += float64(me.timeouts)
		squares += float64(me.grants) * float64(me.grants)
		waits = append(waits, me.waits...)
	}
	r.rate = float64(r.grants) / length.Seconds()
	r.fairness = float64(r.grants) * float64(r.grants) / float64(w.workers) / squares
	if slices.Sort(waits); len(waits) > 0 {
		r.p99 = waits[len(waits)*99/100].Seconds() * 1000
	}
	return r, nil
}

func median[T any](of []T, value func(T) float64) float64 {
	values := make([]float64, len(of))
	for i, v := range of {
		values[i] = value(v)
	}
	slices.Sort(values)
	return values[len(values)/2]
}
