package migrate_test

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"regexp"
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

// A stock has more holds than one step converts.
const bulk = 300

// stock has the released command store every kind of key, and gives the fence that the counters have reached.
func (s *site) stock() (fence int64) {
	s.old("claim claim --owner ada --ttl 1h --note \"quoted\"", "claim tabbed --owner ada --tab one --ttl 1h",
		"claim number --owner 3 --numeric-owners --ttl 1h", "claim {tag}/é --owner ada --ttl 1h",
		"claim --owner many --ttl 1h "+strings.Join(numbered("bulk/", bulk), " "),
		"claim broken --owner bob --ttl 1h", "break broken --force --owner boss --reason why",
		"claim gone --owner eve", "release gone --owner eve", "run --at-least 1h --owner cron kept -- true")
	s.hold("--ttl 1h", "lease", "worker")()
	s.hold("--ttl 1h --limit 2", "pool", "one")()
	s.hold("--ttl 1h --limit 2", "pool", "two")()
	s.hold("--ttl 1h --shared", "shared", "reader")()
	if s.commit == second {
		s.old("retention --age 30d --mib 64", "run --once monday --owner cron report -- true")
		s.try("run --owner cron failing -- false")
	}
	// As after a step back of the clock.
	fence = time.Now().Add(time.Hour).UnixMicro()
	check(s, s.rdb.Set(bg, s.keys("*sys:*fence")[0], fence, 0).Err())

	// No released client is left to record these.
	kill := s.hold("--ttl 3s --shared", "shared", "crashed")
	s.old("claim lapsed --owner joe --ttl 1s")
	kill()
	time.Sleep(3100 * time.Millisecond)
	return fence
}

func (s *site) wantStock(locks *dibs.Client, fence int64) {
	s.Helper()
	all := slices.Concat(numbered("bulk/", bulk), []string{"claim kept lease number pool shared tabbed {tag}/é"})
	equal(s, "listed", listed(s, locks, dibs.Filter{}), strings.Join(all, " "))
	equal(s, "by owner", listed(s, locks, dibs.Filter{Owner: "two"}), "pool")
	if s.commit == second {
		s.wantHistory(locks)
	}
	claim := must(locks.Check(bg, "claim", "ada"))(s)
	equal(s, "note", claim.Note, `"quoted"`)
	equal(s, "the time left", claim.Left > 50*time.Minute && claim.Left <= time.Hour, true)
	equal(s, "TTL", must(locks.Renew(bg, "number", "3"))(s).Left, time.Hour)
	must(locks.Check(bg, "tabbed", "ada", dibs.Tab("one")))(s)
	wantError(s, failure(locks.Check(bg, "tabbed", "ada")), dibs.ErrLost)
	wantError(s, failure(locks.Check(bg, "broken", "bob")), dibs.ErrLost, "boss", "why")
	equal(s, "kept", state(s, locks, "kept").Holders[0].Finished, true)
	equal(s, "readers", state(s, locks, "shared").Held, 1)
	wantError(s, failure(locks.TryAcquire(bg, "lease")), dibs.ErrBusy, "worker")
	wantError(s, failure(locks.TryAcquire(bg, "pool", dibs.Limit(2))), dibs.ErrBusy)
	wantError(s, failure(locks.Claim(bg, "one more", "many", dibs.Quota(bulk))), dibs.ErrQuota)
	for _, name := range numbered("fresh/", 40) {
		equal(s, "fences rise", must(locks.Claim(bg, name, "eve"))(s).Fence > fence, true)
	}
	oldKey := regexp.MustCompile(`sys:(\{\d+\})?(young|expiries|names|history.*)$|^dibs:\{dibs\}:lock:`)
	for _, key := range s.keys("*") {
		moves := s.checksSlots && (strings.HasPrefix(key, "dibs:lock:") || strings.Contains(key, "}dibs:lock:"))
		if moves || oldKey.MatchString(key) {
			s.Fatalf("%s is left", key)
		}
	}
	for _, key := range s.keys("*lock:bulk/*") {
		equal(s, "the TTL of "+key, s.rdb.PTTL(bg, key).Val(), -1)
	}
}

func (s *site) wantHistory(locks *dibs.Client) {
	s.Helper()
	lines := ended(s, locks, dibs.Query{})
	slices.Sort(lines[:2])
	equal(s, "history", strings.Join(lines, ", "), "lapsed joe expired, shared crashed expired, "+
		"failing cron released, report cron released, kept cron released, gone eve released, broken bob broken")
	reach := must(locks.Reach(bg))(s)
	equal(s, "retention", reach.Retention, dibs.Retention{Age: 30 * 24 * time.Hour, Bytes: 64 << 20})
	equal(s, "the history reaches back", reach.Claims.Before(state(s, locks, "lease").Holders[0].Since), true)
	jobs := must(locks.Jobs(bg, "report", "failing"))(s)
	equal(s, "last runs", fmt.Sprint(jobs[0].Success != nil, jobs[0].Failure != nil, jobs[1].Success != nil, jobs[1].Failure != nil), "true false false true")
	ran := must(locks.Once(bg, "report", "monday", func(context.Context, int64) error { return nil }))(s)
	equal(s, "the job ran again", ran, false)
	for _, key := range s.keys("*:once") {
		due := key[:strings.Index(key, "sys:")] + "sys:index:due"
		equal(s, "the job's record expires", s.rdb.PTTL(bg, key).Val() > 0 || s.rdb.ZScore(bg, due, key).Val() > 0, true)
	}
}

func TestEverythingOnOneServerOpensWholeUnasked(t *testing.T) {
	onSites(t, func(s *site) {
		fence := s.stock()
		if s.commit == second {
			s.killAt("XADD", "ZSCAN", "take_hold")
		}
		var clients sync.WaitGroup
		for range 4 {
			locks := s.client()
			clients.Go(func() { _, _ = locks.Get(bg, "any") })
		}
		clients.Wait()
		s.wantStock(s.client(), fence)
	}, first+" server", first+" cache", second+" server", second+" cache")
}

func TestEverythingWhereSlotsAreCheckedOpensWholeAfterAMigrationThatWasKilled(t *testing.T) {
	onSites(t, func(s *site) {
		fence := s.stock()
		locks := s.client()
		wantError(s, failure(locks.Claim(bg, "claim", "bob")), dibs.ErrMisconfigured, "dibs migrate")
		if s.commit == first {
			s.killAt("unlink")
		} else { // while it bars, copies, removes, converts and finishes
			s.killAt("SMEMBERS", "\r\ngt\r\n", "unlink", "take_hold", "migrated")
		}
		must(locks.Migrate(bg))(s)
		s.wantStock(locks, fence)

		for _, commit := range []string{first, second} {
			s.binary = must(binaries[commit]())(s)
			for _, line := range []string{"claim claim --owner bob", "run -n lease -- true", "run -n --limit 2 pool -- true"} {
				output, status := s.try(line)
				equal(s, commit+" "+line+": "+output, status, 69)
			}
		}
		_, status := s.try("show claim")
		equal(s, "a look by the second release", status, 69)
		equal(s, "moved by another run", must(s.client().Migrate(bg))(s), 0)
	}, first+" cluster", second+" cluster", second+" sharded")
}

// killAt starts the migration for each text, and ends it in the middle of the first write that has that text.
func (s *site) killAt(texts ...string) {
	s.Helper()
	for _, text := range texts {
		ctx, kill := context.WithCancel(bg)
		var dead atomic.Bool
		locks := must(dibs.Open(s.servers[0].URL(), dibs.Dialer(func(ctx context.Context, network, addr string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, addr)
			return mortal{conn, []byte(text), &dead, kill}, err
		})))(s)
		_, err := locks.Migrate(ctx)
		_ = locks.Close()
		kill()
		equal(s, fmt.Sprintf("killed at %q (%v)", text, err), dead.Load(), true)
		if s.checksSlots {
			wantError(s, failure(s.client().Claim(bg, "claim", "bob")), dibs.ErrMisconfigured, "dibs migrate")
		}
	}
}

type mortal struct {
	net.Conn
	text []byte
	dead *atomic.Bool
	kill func()
}

func (c mortal) Write(p []byte) (int, error) {
	switch {
	case c.dead.Load():
		return 0, net.ErrClosed
	case !bytes.Contains(p, c.text):
		return c.Conn.Write(p)
	}
	c.dead.Store(true)
	c.kill()
	if !bytes.Equal(c.text, []byte("migrated")) { // with part of that, the run would be over
		_, _ = c.Conn.Write(p[:len(p)/2])
	}
	return 0, net.ErrClosed
}

func TestLongHistoryKeepsItsOrderItsCursorsAndItsSize(t *testing.T) {
	onSites(t, func(s *site) {
		for _, names := range slices.Collect(slices.Chunk(numbered("record/", 3000), 1000)) {
			s.old("claim --owner ada "+strings.Join(names, " "), "release --owner ada --all", "run --owner cron job -- true")
		}
		var want, cursors []string
		for _, found := range regexp.MustCompile(`"name":"([^"]+)".*?"cursor":"([^"]+)"`).FindAllStringSubmatch(s.old("history --json --limit 5000"), -1) {
			want, cursors = append(want, found[1]), append(cursors, found[2])
		}
		equal(s, "stored", len(want), 3003)

		var clients sync.WaitGroup
		for range 4 {
			locks := s.client()
			clients.Go(func() { _, _ = locks.Get(bg, "any") })
		}
		clients.Wait()
		locks := s.client()
		for _, from := range []int{0, 1500} {
			lines := ended(s, locks, dibs.Query{Cursor: cursors[from]})
			same := slices.EqualFunc(lines, want[from+1:], func(line, name string) bool { return strings.HasPrefix(line, name+" ") })
			equal(s, fmt.Sprint("the history after entry ", from), same, true)
		}
		check(s, locks.SetRetention(bg, dibs.Retention{Age: time.Hour, Bytes: 128 << 10}))
		kept := len(ended(s, locks, dibs.Query{}))
		equal(s, fmt.Sprint(kept, " entries fill the room"), kept > 200 && kept < 800, true)
	}, second+" server")
}

func TestCountersOfAFailoverClientThatPosedAsAClusterAreTakenIn(t *testing.T) {
	t.Parallel()
	// A Cluster of one node gets the keys that such a client stored, and a plain server is given those.
	s := newSite(t, second, "server")
	plain, node := s.servers[0], testbed.Start(t, "--cluster-enabled", "yes")
	check(t, node.Admin.ClusterAddSlotsRange(bg, 0, 16383).Err())
	testbed.Eventually(t, "it serves", func() bool { return node.Admin.Exists(bg, "a").Err() == nil })
	s.servers = []*testbed.Server{node}
	s.old("claim held --owner ada --ttl 1h", "claim gone --owner eve", "release gone --owner eve")
	fence := time.Now().Add(time.Hour).UnixMicro()
	node.Do("set", s.keys("*fence")[0], fence)
	for _, key := range s.keys("*") {
		check(t, plain.Admin.Restore(bg, key, max(node.Admin.PTTL(bg, key).Val(), 0), node.Admin.Dump(bg, key).Val()).Err())
	}

	locks := connect(t, testbed.Client(t, &redis.Options{Addr: plain.Addr}))
	equal(t, "history", fmt.Sprint(ended(t, locks, dibs.Query{})), "[gone eve released]")
	equal(t, "by owner", listed(t, locks, dibs.Filter{Owner: "ada"}), "held")
	equal(t, "fences rise", must(locks.Claim(bg, "new", "eve"))(t).Fence > fence, true)
}
