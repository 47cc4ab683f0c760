package dibs_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/script"
	"github.com/dibs/dibs/internal/testing/testbed"
)

// rewriting replaces a text by another of the same length in what a client sends.
type rewriting struct {
	net.Conn
	old, new string
}

func (c rewriting) Write(p []byte) (int, error) {
	return c.Conn.Write(bytes.ReplaceAll(p, []byte(c.old), []byte(c.new)))
}

func TestOneNodeClusterWhoseScriptsMayNotCrossSlots(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t, "--cluster-enabled", "yes", "--rename-command", "WAIT", "")
	noError(t, server.Admin.ClusterAddSlotsRange(bg, 0, 16383).Err())
	testbed.Eventually(t, "the Cluster is up", func() bool {
		return strings.Contains(server.Admin.ClusterInfo(bg).Val(), "cluster_state:ok")
	})
	// That first line makes Redis refuse other slots. 6.2 does not know it.
	strict := script.Source()
	if !strings.HasPrefix(server.Info("redis_version"), "6.") {
		strict = "#!lua\n" + strict
	}
	hash := got(server.Admin.ScriptLoad(bg, strict).Result()).must(t)
	useEverything(t, connect(t, testbed.Client(t, &redis.Options{Addr: server.Addr, Dialer: func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, addr)
		return rewriting{conn, script.Hash(), hash}, err
	}})))
	equal(t, "the scripts that ran", server.Do("script", "exists", script.Hash()).([]any)[0] == int64(1), hash == script.Hash())
}

func TestEveryKeyIsInTheSlotThatItsCallDeclared(t *testing.T) {
	t.Parallel()
	servers := []*testbed.Server{testbed.Start(t), testbed.Start(t)}
	var swapped atomic.Int64
	client := func() *dibs.Client {
		rdb := redis.NewClusterClient(&redis.ClusterOptions{ClusterSlots: func(context.Context) ([]redis.ClusterSlot, error) {
			return []redis.ClusterSlot{
				{Start: 0, End: 8191, Nodes: []redis.ClusterNode{{Addr: servers[swapped.Load()].Addr}}},
				{Start: 8192, End: 16383, Nodes: []redis.ClusterNode{{Addr: servers[1].Addr}}},
			}, nil
		}})
		t.Cleanup(func() { _ = rdb.Close() })
		return connect(t, rdb)
	}
	locks, names := client(), numbered("kept/", 40)
	useEverything(t, locks)
	got(locks.ClaimAll(bg, names, "ada")).must(t)
	noError(t, locks.Close())
	for i, server := range servers {
		for _, key := range server.Keys("*") {
			equal(t, "the server of "+key, i, script.Slot(key)/8192)
		}
	}

	// A service that reshards takes each key to the server of its own slot.
	for _, key := range servers[0].Keys("*") {
		servers[0].Do("migrate", servers[1].IP(), servers[1].Port(), key, 0, 5000)
	}
	swapped.Store(1)
	rival := client()
	for _, name := range names {
		got(rival.Claim(bg, name, "bob")).fails(t, dibs.ErrBusy)
	}
}

func TestQuotaHoldsForWaitersWhoseTurnsComeTogether(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) redis.UniversalClient{
		"one server": func(t *testing.T) redis.UniversalClient { return testbed.Start(t).Client() },
		"a Cluster":  func(t *testing.T) redis.UniversalClient { return testbed.StartCluster(t, 0).Client() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			locks, names := connect(t, start(t)), numbered("order/", 20)
			busy := got(locks.ClaimAll(bg, names, "bob")).must(t)
			var waits []<-chan outcome[dibs.Hold]
			for _, name := range names {
				waits = append(waits, later(func() (dibs.Hold, error) { return locks.Claim(bg, name, "ada", dibs.Quota(1), dibs.Wait(dibs.Forever)) }))
				awaitWaiting(t, locks, name, 1)
			}
			noError(t, locks.ReleaseAll(bg, busy))
			granted := 0
			for _, wait := range waits {
				if err := receive(t, wait).err; err == nil {
					granted++
				} else if !errors.Is(err, dibs.ErrQuota) {
					t.Fatal(err)
				}
			}
			equal(t, "granted", granted, 1)
			testbed.Eventually(t, "one is held", func() bool { return len(listed(t, locks, dibs.Filter{})) == 1 })
		})
	}
}

func TestQuotaCountsAClaimThatWasHandedToACallerWhoHadLeft(t *testing.T) {
	t.Parallel()
	locks, quota := connect(t, testbed.StartCluster(t, 0).Client()), dibs.Quota(1)
	got(locks.Claim(bg, "order/1", "bob")).must(t)
	ctx, leave := context.WithCancel(bg)
	left := later(func() (dibs.Hold, error) {
		return locks.Claim(ctx, "order/1", "ada", quota, dibs.Wait(dibs.Forever), dibs.RequestID("so that it keeps its place"))
	})
	awaitWaiting(t, locks, "order/1", 1)
	leave()
	receive(t, left)
	got(locks.Claim(bg, "order/2", "ada", quota)).must(t)
	noError(t, locks.Release(bg, "order/1", "bob"))
	got(locks.Claim(bg, "order/1", "ada", quota)).fails(t, dibs.ErrQuota, dibs.ErrInvalid)
}

func TestDamagedKeysRepairThemselvesOrAreNamed(t *testing.T) {
	server, locks := start(t)
	own := regexp.MustCompile(`^dibs:sys:[^{]`)
	for round, damage := range [][]any{{"set", "text"}, {"rpush", "item"}} {
		name := fmt.Sprint("order/", round)
		before := got(locks.Claim(bg, name, "ada")).must(t)
		got(locks.Once(bg, "job", name, nothing)).must(t)
		equal(t, "listed before", len(listed(t, locks, dibs.Filter{Owner: "ada"})), round+1)
		for _, key := range append(server.Keys("dibs:sys:*"), "dibs:sys:index:new", "dibs:sys:feed", "dibs:sys:guard", "dibs:sys:ended:claims") {
			if own.MatchString(key) {
				server.Do("del", key)
				server.Do(damage[0], key, damage[1])
			}
		}
		after := got(locks.Claim(bg, "other", "bob")).must(t)
		equal(t, "the fence rises", after.Fence > before.Fence, true)
		noError(t, locks.Release(bg, "other", "bob"))
		equal(t, "listed after", len(listed(t, locks, dibs.Filter{Owner: "ada"})), round+1)
		_, summary := history(t, locks, dibs.Query{Ended: true})
		equal(t, "history", summary, "other bob released")
		equal(t, "watched", receive(t, watch(t, locks, name)).must(t).Held, 1)
	}

	server.Do("set", "dibs:sys:fence", "12345678901234567890")
	refused := got(locks.Once(bg, "job", "again", nothing))
	refused.fails(t, dibs.ErrUnavailable, dibs.ErrMisconfigured)
	contains(t, refused.err.Error(), "dibs:sys:fence", "delete that key")
	noError(t, locks.Release(bg, "order/0", "ada"))
	server.Do("del", "dibs:sys:fence")
	got(locks.Claim(bg, "order/0", "ada")).must(t)
}

func TestACommandThatTheACLLacksIsNamed(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t)
	server.Do("acl", "setuser", "app", "on", ">pw", "+@all", "allkeys", "allchannels", "-mset", "-xadd")
	locks := connect(t, testbed.Client(t, &redis.Options{Addr: server.Addr, Username: "app", Password: "pw"}))
	refused := got(locks.Claim(bg, "order/9", "ada"))
	refused.fails(t, dibs.ErrUnavailable, dibs.ErrMisconfigured)
	contains(t, refused.err.Error(), "MSET")
	contains(t, got(locks.Inspect(bg)).must(t)[0].Trouble.Error(), "+xadd +mset")
}
