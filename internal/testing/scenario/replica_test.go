package scenario

import (
	"context"
	"os/exec"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

// ridesOut wants every try granted and no lease lost, for twice the shortest TTL
// that is promised to last.
func ridesOut(s *site, n int, trouble func()) {
	locks := s.client()
	leases := append(s.acquireMany(locks, n-n/5), s.acquireMany(locks, n/5, dibs.TTL(3*time.Second))...)
	trouble()
	for end := time.Now().Add(6 * time.Second); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
		s.must(s.try(locks))
	}
	s.grant(s.client()) // one that never saw the replica well
	s.allKept(leases, locks)
}

func (s *site) freezeReplicas() {
	for _, replica := range s.replicas {
		replica.Freeze()
	}
}

func TestAFrozenReplicaEndsNoLeaseAndStopsNoGrant(t *testing.T) {
	each(t, replicated, func(s *site) { ridesOut(s, 200, s.freezeReplicas) })
}

func TestAReplicaThatLoadsEndsNoLeaseAndStopsNoGrant(t *testing.T) {
	t.Parallel()
	s := alone(t)
	ridesOut(s, 1000, func() { s.primary.LoadingReplica(30 * time.Second) })
}

func TestADistantReplicaEndsNoLeaseAndStopsNoGrant(t *testing.T) {
	t.Parallel()
	s := behindAddress()(t)
	ridesOut(s, 1000, func() { s.replicas[0].Host.Link(s.primary).Delay(600 * time.Millisecond) })
}

func TestAToolThatPosesAsAReplicaEndsNoLeaseAndStopsNoGrant(t *testing.T) {
	t.Parallel()
	s := alone(t)
	ridesOut(s, 1000, func() {
		cli := exec.CommandContext(t.Context(), testbed.Need(t, "redis-cli"), "-u", s.primary.URL(), "--replica")
		testbed.EndWithTests(cli)
		s.must(cli.Start())
		t.Cleanup(func() { _ = cli.Wait() })
		testbed.Eventually(t, "it counts as a replica", func() bool { return s.primary.Info("connected_slaves") == "1" })
	})
}

// endsInTime grants a lease that no replica has, cuts its holder off with the
// primary, and has a rival take the name from the new one.
func endsInTime(s *site) {
	holder, rival, ref := s.client(), s.rival(), s.referee()
	s.leaveBehind()
	lease := s.acquire(holder, ref.name, dibs.TTL(10*time.Minute))
	ref.admit(holder, lease)
	s.net.Partition(testbed.Silent, s.primary.Host, s.net.Home)
	ref.contend(rival, 10*time.Millisecond)
	s.failOver()
	ref.awaitGrant(rival)
	if lease.Context().Err() == nil {
		s.Error("the lease goes on")
	}
}

func TestALeaseThatThePromotedReplicaLacksEndsBeforeItsRivalStarts(t *testing.T) {
	each(t, replicated, endsInTime)
}

var replicasInInfo = regexp.MustCompile(`connected_slaves:\d+\r\n(slave\d+:.*\n)*`)

func TestAReplicaThatInfoHidesStillCounts(t *testing.T) {
	t.Parallel()
	s := behindAddress()(t)
	s.net.Home.Link(s.primary).EditInfo(func(info string) string {
		return replicasInInfo.ReplaceAllString(info, "connected_slaves:0\r\n")
	})
	servers, err := s.client().Inspect(t.Context())
	s.must(err)
	if got := servers[0]; got.Info["connected_slaves"] != "0" || len(got.Replicas) != 1 || got.Acknowledging != 1 {
		t.Errorf("INFO has %s replicas, %v count and %d acknowledge; want 0, one and 1", got.Info["connected_slaves"], got.Replicas, got.Acknowledging)
	}
	endsInTime(s)
}

func TestWithoutWaitLeasesRestOnAWitness(t *testing.T) {
	t.Parallel()
	s := behindAddress("--rename-command", "wait", "")(t)
	ridesOut(s, 10, func() {})
	endsInTime(s)
}

// The next two are not parallel: they need the processor for themselves.

func TestALongFreezeUnderManyLeasesFailsNoReadAndKeepsTheQueue(t *testing.T) {
	s := behindAddress()(t)
	holder, waiters, name := s.client(), s.rival(), newName()
	leases := append(s.acquireMany(holder, 20_000), s.acquire(holder, name))
	const queue = 200
	served := make(chan int, queue)
	for place := range queue {
		client := []*dibs.Client{holder, waiters}[place%2]
		queued, isQueued := context.WithCancel(t.Context())
		go func() {
			defer isQueued()
			err := client.Do(t.Context(), name, func(context.Context, int64) error {
				served <- place
				return nil
			}, dibs.OnWait(func(dibs.Lock, int) { isQueued() }))
			if err != nil {
				served <- -1
			}
		}()
		<-queued.Done()
	}

	s.freezeReplicas()
	for end := time.Now().Add(15 * time.Second); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
		locks, err := holder.Get(t.Context(), name)
		if s.must(err); locks[0].Waiting != queue {
			t.Fatalf("%d are waiting, want %d", locks[0].Waiting, queue)
		}
	}
	s.replicas[0].Thaw()
	s.allKept(leases, waiters)
	s.must(leases[len(leases)-1].Release(t.Context()))
	for want := range queue {
		if got := <-served; got != want {
			t.Fatalf("waiter %d was served in place %d (-1 is an error)", got, want)
		}
	}
}

func TestAFleetMakesNoStormOfConnectionsWhileAReplicaIsFrozen(t *testing.T) {
	s := &site{T: t, primary: testbed.Start(t)} // with no proxy to slow it
	s.rdb, s.replicas = plain(s.primary.Addr), []*testbed.Server{s.primary.Replica()}
	const fleet, seconds = 200, 5
	_, leases := s.fleet(fleet, func() *dibs.Client { return s.on(&testbed.Host{Source: "127.0.0.1"}) }, dibs.TTL(6*time.Second))
	dialled := func() (n int) {
		n, err := strconv.Atoi(s.primary.Info("total_connections_received"))
		s.must(err)
		return n
	}
	s.freezeReplicas()
	time.Sleep(2 * time.Second) // a WAIT that is stuck has each client open another connection or two, to keep
	before := dialled()
	time.Sleep(seconds * time.Second)
	// Each client for itself would dial twice a second. On a slow machine, some open those others only now.
	n := dialled() - before
	if t.Logf("%d clients made %d connections in %d s", fleet, n, seconds); n > 3*fleet {
		t.Error("that is a storm")
	}
	s.allLive(leases)
	s.replicas[0].Thaw()
}
