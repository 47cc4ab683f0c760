package sim_test

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/model"
	"github.com/dibs/dibs/internal/testing/sim"
)

const fleetSize = 100

// rideOut freezes the replica under clients with a lease each, and wants no lease to end. From
// then on, dial is called before each new connection. It gives the connections that all clients
// make in a second, and the script calls that each does.
func rideOut(t *testing.T, dial func(client int) error) (dialsInAll, callsEach float64) {
	var dials, calls atomic.Int64
	var frozen atomic.Bool
	w := sim.New(sim.Config{Topology: sim.Address, Replicas: 1, Trace: func(string, *model.Call, *model.Result) { calls.Add(1) }})
	defer w.Close()
	leases := make([]*dibs.Lease, fleetSize)
	var all sync.WaitGroup
	for i := range leases {
		host := w.Host()
		locks, err := dibs.Open(w.URL(), dibs.Logger(slog.New(slog.DiscardHandler)), dibs.Dialer(func(ctx context.Context, network, addr string) (net.Conn, error) {
			if dials.Add(1); frozen.Load() {
				if err := dial(i); err != nil {
					return nil, err
				}
			}
			return host.Dial(ctx, network, addr)
		}))
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = locks.Close() }()
		all.Go(func() {
			time.Sleep(5*time.Second + time.Second*time.Duration(i)/fleetSize)
			if leases[i], err = locks.Acquire(t.Context(), fmt.Sprint(i), dibs.TTL(6*time.Second), dibs.Grace(time.Second)); err != nil {
				t.Error(err)
			}
		})
		if i == 0 {
			all.Wait() // one client sits out the server's pause for all
		}
	}
	if all.Wait(); t.Failed() {
		t.FailNow()
	}
	w.Change(func() { w.Shards[0].Servers[1].Frozen = true })
	frozen.Store(true)
	time.Sleep(3 * time.Second) // a WAIT that is stuck has each client open another connection, to keep
	const seconds = 5
	dials.Store(0)
	calls.Store(0)
	time.Sleep(seconds * time.Second)
	dialsInAll, callsEach = float64(dials.Load())/seconds, float64(calls.Load())/seconds/fleetSize
	ended := 0
	for _, l := range leases {
		if l.Release(t.Context()) != nil {
			ended++
		}
	}
	if ended > 0 {
		t.Errorf("%d of %d leases ended", ended, fleetSize)
	}
	return dialsInAll, callsEach
}

func TestAFleetWaitsQuietlyForASlowWitness(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dials, calls := rideOut(t, func(int) error {
			time.Sleep(600 * time.Millisecond)
			return nil
		})
		if t.Logf("each second, %.0f connections in all and %.1f calls for each client", dials, calls); dials > fleetSize/5 || calls > 15 {
			t.Error("that is a storm")
		}
	})
}

func TestOneClientThatReachesTheWitnessKeepsAFleetsLeases(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rideOut(t, func(client int) error {
			if client == fleetSize/2 {
				return nil
			}
			return net.ErrClosed
		})
	})
}
