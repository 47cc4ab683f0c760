package dibs_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

// startPHP gives a way to call the PHP locks, in a real php process.
func startPHP(t *testing.T, server *testbed.Server) func(args ...any) string {
	php := testbed.Need(t, "php")
	if exec.Command(php, "--ri", "redis").Run() != nil {
		testbed.Missing(t, "php-redis")
	}
	cmd := exec.Command(php, "testdata/legacy.php", server.Port())
	cmd.Stderr = os.Stderr
	in, out := got(cmd.StdinPipe()).must(t), bufio.NewReader(got(cmd.StdoutPipe()).must(t))
	noError(t, cmd.Start())
	t.Cleanup(func() {
		noError(t, in.Close())
		noError(t, cmd.Wait())
	})
	return func(args ...any) string {
		t.Helper()
		noError(t, json.NewEncoder(in).Encode(args))
		return strings.TrimSpace(got(out.ReadString('\n')).must(t))
	}
}

func TestPHPOwnerLockIsSeenAndRespected(t *testing.T) {
	server, locks := start(t, dibs.KeyPrefix("str_exlock_"))
	php := startPHP(t, server)
	name := got(dibs.PHPName("audit_narrator", "9")).must(t)
	equal(t, "PHP locks", php("lockEx", "audit_narrator", 9, 3, 300), "true")

	hold := detail[*dibs.BusyError](t, got(locks.Claim(bg, name, "2")).err).Locks[0].Holders[0]
	equal(t, "owner and fence", fmt.Sprint(hold.Owner, " ", hold.Fence), "3 0")
	between(t, "age", time.Since(hold.Since), 0, 10*time.Second)
	got(locks.TryAcquire(bg, name, dibs.Owner("3"))).fails(t, dibs.ErrBusy)
	wantError(t, locks.Release(bg, name, "2"), dibs.ErrLost)
	wantError(t, locks.Break(bg, name, 1, ""), dibs.ErrLost)
	equal(t, "listed", fmt.Sprint(listed(t, locks, dibs.Filter{Owner: "3"})), "["+name+"]")

	got(locks.Check(bg, name, "3")).must(t)
	equal(t, "renewed", got(locks.Renew(bg, name, "3", dibs.TTL(time.Hour))).must(t).Left, time.Hour)
	adopted := got(locks.Claim(bg, name, "3")).must(t)
	equal(t, "has a fence, and its start", adopted.Fence > 0 && adopted.Since.Equal(hold.Since), true)
	equal(t, "PHP still holds it", php("isHoldLock", "audit_narrator", 9, 3), "true")
	noError(t, locks.Release(bg, name, "3"))
	equal(t, "PHP sees", php("getLockInfo", "audit_narrator", 9), "false")

	php("lockEx", "audit_narrator", 9, "carol", 300)
	equal(t, "broken", got(locks.ForceBreak(bg, name, "left")).must(t)[0].Owner, "carol")
}

func TestPHPSeesAndRespectsClaimsAndLeases(t *testing.T) {
	server, locks := start(t, dibs.KeyPrefix("str_exlock_"))
	php := startPHP(t, server)
	hold := got(locks.Claim(bg, "order_9", "3")).must(t)
	equal(t, "another locks", php("lockEx", "order", 9, "2", 300), "false")
	equal(t, "another unlocks", php("unlockEx", "order", 9, "2"), "false")
	contains(t, php("getLockInfo", "order", 9), `"uid":"3"`, fmt.Sprintf(`"localTime":%d`, hold.Since.Unix()))
	equal(t, "the owner extends", php("lockEx", "order", 9, "3", 500), "true")
	between(t, "time left", got(locks.Check(bg, "order_9", "3", dibs.Fence(hold.Fence))).must(t).Left, 490*time.Second, 500*time.Second)

	waiter := enqueue(bg, t, locks, "order_9", dibs.Owner("3"), dibs.Shared())
	equal(t, "the owner unlocks", php("unlockEx", "order", 9, "3"), "true")
	noError(t, receive(t, waiter).must(t).Release(bg))
	for _, mode := range []dibs.Option{dibs.Shared(), dibs.Note("exclusive")} {
		lease := got(locks.Acquire(bg, "order_9", dibs.Owner("3"), mode)).must(t)
		equal(t, "PHP enters a lease", php("lockEx", "order", 9, "3", 300), "false")
		contains(t, php("getLockInfo", "order", 9), `"uid":"lease:`, `"localTime":`)
		noError(t, lease.Release(bg))
	}

	numeric := connect(t, server.Client(), dibs.KeyPrefix("str_exlock_"), dibs.NumericOwners())
	for owner, uid := range map[string]any{"3": 3, "007": "007", "ada": "ada"} {
		got(numeric.Claim(bg, "user_"+owner, owner)).must(t)
		equal(t, "PHP holds as "+owner, php("isHoldLock", "user", owner, uid), "true")
	}
}

func TestPHPPlainAndNamedLocksExcludeBothWays(t *testing.T) {
	server, plain := start(t, dibs.KeyPrefix("str_lock_"))
	named, php := connect(t, server.Client(), dibs.KeyPrefix("")), startPHP(t, server)

	equal(t, "PHP locks", php("lock", "order", 9, 60), "true")
	got(plain.TryAcquire(bg, "order_9")).fails(t, dibs.ErrBusy)
	equal(t, "listed", len(listed(t, plain, dibs.Filter{})), 1)
	got(plain.ForceBreak(bg, "order_9", "")).must(t)
	lease := got(plain.TryAcquire(bg, "order_9", dibs.TTL(time.Minute), dibs.NoRenewal())).must(t)
	equal(t, "PHP locks", php("lock", "order", 9, 60), "false")
	equal(t, "PHP deletes anyone's", php("unlock", "order", 9), "true")
	wantError(t, awaitEnd(t, lease), dibs.ErrLost)

	equal(t, "PHP locks", php("namedLock", "lock_1", "token"), "true")
	waiter := enqueue(bg, t, named, "lock_1")
	equal(t, "PHP unlocks", php("namedUnlock", "lock_1", "token"), "true")
	lease = receive(t, waiter).must(t)
	equal(t, "PHP locks or unlocks", php("namedLock", "lock_1", "token")+php("namedUnlock", "lock_1", "token"), "falsefalse")
	noError(t, lease.Release(bg))
}

func TestLongOwnerIdsKeepEveryDigit(t *testing.T) {
	server, locks := start(t, dibs.KeyPrefix("str_exlock_"), dibs.NumericOwners())
	php := startPHP(t, server)
	const mine, neighbour = "1234567890123456789", "1234567890123456788"
	php("lockEx", "order", 9, json.Number(mine), 300)
	wantError(t, locks.Release(bg, "order_9", neighbour), dibs.ErrLost)
	equal(t, "owner", got(locks.Claim(bg, "order_9", mine)).must(t).Owner, mine)
	got(locks.Claim(bg, "order_10", mine)).must(t)
	for id := 9; id <= 10; id++ {
		contains(t, php("getLockInfo", "order", id), `"uid":`+mine)
	}
}

func TestOwnerKeepsALockInItsLastMomentsOrWithoutATTL(t *testing.T) {
	server, locks := start(t, dibs.KeyPrefix("str_exlock_"))
	server.Do("set", "str_exlock_order_9", `{"localTime":1798691137,"uid":3}`)
	equal(t, "expiry is unknown", got(locks.Check(bg, "order_9", "3")).must(t).Expires.IsZero(), true)
	equal(t, "time left", got(locks.Claim(bg, "order_9", "3")).must(t).Left, time.Minute)
	server.Do("pexpire", "str_exlock_order_9", 450)
	equal(t, "time left", got(locks.Claim(bg, "order_9", "3")).must(t).Left, time.Minute)
}

func TestNamesForRecordsNeverCollide(t *testing.T) {
	_, locks := start(t, dibs.KeyPrefix("str_exlock_"))
	seen := map[string]bool{}
	parts := []string{"", "a", "a/", "/a", "/", "%", "%2F", "a%2F", "%25"}
	for _, kind := range parts {
		for _, id := range parts {
			seen[dibs.Record(kind, id)] = true
		}
	}
	equal(t, "names", len(seen), len(parts)*len(parts))
	equal(t, "name", got(dibs.PHPName("a_b", "c")).must(t), "a_b_c")
	got(dibs.PHPName("a", "b_c")).fails(t, dibs.ErrInvalid)

	_, err := locks.Claim(bg, dibs.Record("order", "9"), "ada")
	wantError(t, err, dibs.ErrInvalid)
	contains(t, err.Error(), "order_9", "PHPName")
}

func TestAnyValueIsBusyAndLeftAlone(t *testing.T) {
	server, locks := start(t, dibs.KeyPrefix(""))
	for _, write := range [][]any{{"set", "k", "cache"}, {"set", "k", `{"uid":"ada","cart":[1]}`, "ex", 60}, {"hset", "k", "a", 1}, {"rpush", "k", "a"}} {
		server.Do(write...)
		before := server.Do("dump", "k")
		holder := detail[*dibs.BusyError](t, got(locks.Claim(bg, "k", "ada")).err).Locks[0].Holders[0]
		equal(t, "holder", fmt.Sprintf("%s %q %d", holder.Kind, holder.Owner, holder.Fence), `foreign "" 0`)
		wantError(t, locks.Release(bg, "k", "ada"), dibs.ErrLost)
		equal(t, "listed", len(listed(t, locks, dibs.Filter{})), 0)
		waiter := enqueue(bg, t, locks, "k")
		equal(t, "value", server.Do("dump", "k"), before)

		if _, err := locks.ForceBreak(bg, "k", ""); write[0] == "set" {
			noError(t, err)
		} else {
			wantError(t, err, dibs.ErrBusy)
			equal(t, "value", server.Do("dump", "k"), before)
			server.Do("del", "k")
		}
		noError(t, receive(t, waiter).must(t).Release(bg))
	}
}
