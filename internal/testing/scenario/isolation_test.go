package scenario

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

// isolate keeps back what the primary sends to the other servers, what they send to it, or both.
// Clients still reach them all. Replication stops either way, as a busy connection does that gets no acknowledgements.
func (s *site) isolate(outgoing, incoming bool) {
	s.cutReplication()
	var to, from []*testbed.Proxy
	for _, other := range slices.Concat(s.replicas, s.sentinels) {
		to = append(to, other.Host.Link(s.primary))
	}
	for _, peer := range s.peers {
		to, from = append(to, peer.Host.BusLink(s.primary)), append(from, s.primary.Host.BusLink(peer))
	}
	if !incoming {
		to, from = from, to
	}
	for _, link := range to {
		link.StallRequests()
	}
	for _, link := range from {
		link.StallReplies()
	}
	if outgoing && incoming {
		for _, link := range slices.Concat(to, from) {
			link.Stall()
		}
	}
}

// visit is a claim and a daily job, each by a client that is gone right after.
type visit struct {
	claim            dibs.Hold
	job              *dailyJob
	claimErr, jobErr error
}

func (s *site) visit() *visit {
	v := &visit{job: newDailyJob()}
	var both sync.WaitGroup
	both.Go(func() {
		v.claimErr = s.briefly(func(locks *dibs.Client) (err error) {
			v.claim, err = locks.Claim(s.Context(), newName(), "ada", dibs.TTL(longTTL))
			return err
		})
	})
	v.jobErr = s.briefly(func(locks *dibs.Client) error { return v.job.run(s.Context(), locks, func() {}, dibs.Wait(0)) })
	both.Wait()
	return v
}

// stands wants a claim that was granted to be there, and the job to have run once after another try.
func (s *site) stands(v *visit, rival *dibs.Client) {
	s.Helper()
	s.Logf("the claim got %v, and the job %v", v.claimErr, v.jobErr)
	if v.claimErr == nil {
		s.staysAdas(v.claim, rival)
	} else if !errors.Is(v.claimErr, dibs.ErrUnavailable) {
		s.Errorf("the claim: got %v, want it unavailable", v.claimErr)
	}
	if v.job.runs.Load() == 0 {
		return
	}
	s.must(v.job.run(s.Context(), rival, func() {}, dibs.Wait(soon)))
	if runs := v.job.runs.Load(); runs != 1 {
		s.Errorf("the job ran %d times", runs)
	}
}

// onlyClientsReach has visits come before the primary is isolated and after, and wants each to stand at its successor.
func onlyClientsReach(s *site, isolate func()) {
	rival := s.client()
	visits := []*visit{s.visit(), nil, nil, nil}
	s.must(errors.Join(visits[0].claimErr, visits[0].jobErr))
	isolate()
	// They come while the replicas seem well, as they fall silent, and after.
	var visitors sync.WaitGroup
	for i := range visits[1:] {
		visitors.Go(func() {
			time.Sleep(time.Duration(i) * 1500 * time.Millisecond)
			visits[1+i] = s.visit()
		})
	}
	visitors.Wait()
	s.handOver()
	s.follow(rival)
	for _, v := range visits {
		s.stands(v, rival)
	}
}

var appointed = map[string]layout{"sentinel": steady(underSentinel(true)), "cluster": steady(inCluster(true))}

func TestAPrimaryThatOnlyClientsReachLosesNoClaimAndNoJobsSuccess(t *testing.T) {
	each(t, appointed, func(s *site) { onlyClientsReach(s, func() { s.isolate(true, true) }) })
}

// Here the primary shuts the other servers out with a password. A Net would translate its address,
// and then its clients could not tell that the sentinels mean it.
func TestAPrimaryBehindAnAddressThatOnlyClientsReachLosesNoClaimAndNoJobsSuccess(t *testing.T) {
	t.Parallel()
	s, d := &site{T: t}, testbed.StartSentinel(t, 1)
	s.watchedBy(d)
	s.giveUpAfter(time.Minute)
	for _, server := range d.Servers {
		server.Do("acl", "setuser", "app", "on", ">app", "allkeys", "allchannels", "allcommands")
	}
	address, elect := testbed.StartProxy(t, s.primary.Mature().Addr), s.failOver
	s.url = "redis://app:app@" + address.Addr
	s.failOver = func() {
		elect()
		address.MoveTo(d.Elected().Addr)
	}
	s.client()
	testbed.Eventually(t, "a client has heard all the sentinels", func() bool {
		return strings.Contains(s.primary.Admin.Get(t.Context(), "dibs:sys:sentinels").Val(), `"sentinels":3`)
	})
	onlyClientsReach(s, func() {
		s.primary.Do("acl", "setuser", "default", "resetpass", ">unknown")
		s.primary.Do("client", "kill", "user", "default")
	})
}

func TestAPrimaryThatNoServerHearsLosesNoClaimAndNoJobsSuccess(t *testing.T) {
	each(t, appointed, func(s *site) { onlyClientsReach(s, func() { s.isolate(true, false) }) })
}

func TestAPrimaryThatHearsNoServerLosesNoClaimAndNoJobsSuccess(t *testing.T) {
	each(t, appointed, func(s *site) { onlyClientsReach(s, func() { s.isolate(false, true) }) })
}

// go-redis keeps to one sentinel. That on the primary's host goes on naming the primary when the two are cut off together.
func TestAFailoverClientLeavesASentinelThatIsCutOffWithThePrimary(t *testing.T) {
	t.Parallel()
	s := steady(underSentinel(true))(t)
	var hasChosen atomic.Bool
	addrs := []string{s.sentinels[0].Addr, s.sentinels[1].Addr, s.sentinels[2].Addr}
	s.rdb = func(from testbed.Source) redis.UniversalClient {
		dial := func(ctx context.Context, network, addr string) (net.Conn, error) {
			if !hasChosen.Load() && slices.Contains(addrs[1:], addr) {
				return nil, errors.New("not yet")
			}
			return from.Dial(ctx, network, addr)
		}
		return redis.NewFailoverClient(&redis.FailoverOptions{MasterName: testbed.MasterName, SentinelAddrs: slices.Clone(addrs), Dialer: dial})
	}
	keeper, rival := s.on(s.net.Host()), s.client()
	hasChosen.Store(true)
	s.cutReplication()
	claim, err := keeper.Claim(s.Context(), newName(), "ada", dibs.TTL(longTTL), dibs.Wait(30*time.Second))
	s.must(err)
	s.net.Isolate(testbed.Silent, s.primary.Host)
	s.replaceDead()
	s.follow(rival)
	s.staysAdas(claim, rival)
}
