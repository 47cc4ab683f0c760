package dibs_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestGetAnswersForEachNameInOrder(t *testing.T) {
	_, locks := start(t)
	all := numbered("order/", 1000)
	got(locks.Claim(bg, all[999], "ada")).must(t)
	for i, lock := range got(locks.Get(bg, all...)).must(t) {
		equal(t, "lock", fmt.Sprint(lock.Name, lock.Held), fmt.Sprint(all[i], i/999))
	}
	twice := got(locks.Get(bg, all[999], all[0], all[999])).must(t)
	equal(t, "owners", owners(twice[0])+"|"+owners(twice[1])+"|"+owners(twice[2]), "ada||ada")
	equal(t, "of no names", len(got(locks.Get(bg)).must(t)), 0)
}

func TestListPagesByPrefixAndOwnerWithoutKeys(t *testing.T) {
	server, locks := start(t)
	server.Do("eval", "for i = 1, 30000 do redis.call('set', 'other:' .. i, i) end", 0)
	got(locks.ClaimAll(bg, numbered("order/", 1000), "ada")).must(t)
	got(locks.ClaimAll(bg, numbered("user/", 200), "bob")).must(t)
	got(locks.Acquire(bg, "doc", dibs.Shared(), dibs.Owner("ada"))).must(t)
	got(locks.Acquire(bg, "doc", dibs.Shared(), dibs.Owner("bob"))).must(t)
	got(connect(t, server.Client(), dibs.Namespace("theirs")).Claim(bg, "order/x", "ada")).must(t)

	for filter, want := range map[dibs.Filter]int{{}: 1201, {Prefix: "order/00"}: 100, {Owner: "bob"}: 201, {Prefix: "user/", Owner: "ada"}: 0} {
		equal(t, fmt.Sprint(filter), len(listed(t, locks, filter)), want)
	}
	seen, pages := map[string]bool{}, 0
	for cursor := ""; pages == 0 || cursor != ""; pages++ {
		page, next, err := connect(t, server.Client()).Page(bg, dibs.Filter{}, cursor)
		noError(t, err)
		for _, lock := range page {
			seen[lock.Name] = true
		}
		cursor = next
	}
	equal(t, "locks over several pages", fmt.Sprint(len(seen), pages > 1), "1201 true")
	equal(t, "KEYS calls", server.Info("cmdstat_keys"), "")
}

func TestReleaseOwnerFreesEveryTab(t *testing.T) {
	_, locks := start(t)
	got(locks.Claim(bg, "a", "ada", dibs.Tab("one"))).must(t)
	got(locks.Claim(bg, "b", "ada", dibs.Tab("two"))).must(t)
	got(locks.Claim(bg, "c", "adam")).must(t)
	waiter := enqueue(bg, t, locks, "a")
	equal(t, "freed", len(got(locks.ReleaseOwner(cancelled(), "ada")).must(t)), 2)
	noError(t, receive(t, waiter).must(t).Release(bg))
	equal(t, "left", fmt.Sprint(listed(t, locks, dibs.Filter{})), "[c]")
}

func TestNoKeyHasATTLAndTheSweepTakesThemAll(t *testing.T) {
	server, locks := start(t)
	hold := got(locks.Claim(bg, "a", "ada", dibs.TTL(time.Second))).must(t)
	got(locks.Acquire(bg, "b", dibs.Limit(2), dibs.TTL(time.Second), dibs.NoRenewal())).must(t)
	got(locks.Once(bg, "c", "key", nothing, dibs.Remember(time.Second))).must(t)
	got(locks.Acquire(bg, hold.Name, dibs.Wait(time.Millisecond), dibs.Shared())).fails(t, dibs.ErrBusy)
	for _, key := range server.Keys("*") {
		equal(t, "has a TTL: "+key, server.Do("pttl", key).(int64) >= 0, false)
	}
	testbed.Eventually(t, "all have gone", func() bool { return len(lockKeys(server)) == 0 && len(server.Keys("*:due")) == 0 })
}

func calls(server *testbed.Server, command string) (n int) {
	_, _ = fmt.Sscanf(server.Info("cmdstat_"+command), "calls=%d", &n) // there is no line for none
	return n
}

func TestListingAndReleasingByOwnerDoNotWalkTheDatabase(t *testing.T) {
	server, locks := start(t)
	server.Do("eval", "for i = 1, 10000 do redis.call('set', 'other:' .. i, i) end", 0)
	got(locks.ClaimAll(bg, numbered("order/", 1000), "ada")).must(t)
	got(locks.ClaimAll(bg, numbered("user/", 10), "bob")).must(t)
	equal(t, "listed", len(listed(t, locks, dibs.Filter{})), 1010)
	noError(t, locks.Close())

	server.Do("config", "resetstat")
	fresh := connect(t, server.Client())
	equal(t, "by prefix", len(listed(t, fresh, dibs.Filter{Prefix: "user/"})), 10)
	equal(t, "by owner", len(listed(t, fresh, dibs.Filter{Owner: "bob"})), 10)
	equal(t, "locks read", calls(server, "pttl"), 20) // one for each lock
	equal(t, "freed under a prefix", len(got(fresh.ReleaseOwnerUnder(bg, "ada", "order/00")).must(t)), 100)
	equal(t, "freed", len(got(fresh.ReleaseOwner(bg, "ada")).must(t)), 900)
	equal(t, "SCAN calls", calls(server, "scan"), 0)
}

func TestReleaseLeavesNoReceiptWhereNothingChangedOrAFenceNamesTheHold(t *testing.T) {
	server, locks := start(t)
	for _, name := range numbered("order/", 50) {
		noError(t, locks.Release(bg, name, "ada"))
		noError(t, locks.Release(bg, name, "ada", dibs.Fence(got(locks.Claim(bg, name, "ada")).must(t).Fence)))
	}
	equal(t, "keys", fmt.Sprint(lockKeys(server)), "[]")
}

func TestIndexFollowsASlotToItsNewPrimary(t *testing.T) {
	t.Parallel()
	c := testbed.StartCluster(t, 0)
	locks := withDefaults(t, c.Client())
	all := numbered("order/", 30)
	got(locks.ClaimAll(bg, all, "ada")).must(t)
	noError(t, locks.ReleaseAll(bg, got(locks.ClaimAll(bg, numbered("old/", 30), "bob")).must(t)))
	for _, name := range all[:6] {
		c.MoveSlot(testbed.SlotOf(name), c.Servers[0], nil)
	}
	c.Settle()
	for _, client := range []*dibs.Client{locks, withDefaults(t, c.Client())} {
		equal(t, "listed", fmt.Sprint(listed(t, client, dibs.Filter{Owner: "ada"})), fmt.Sprint(all))
		entries, _ := history(t, client, dibs.Query{Owner: "bob"})
		equal(t, "history", len(entries), 30)
	}
	equal(t, "freed", len(got(locks.ReleaseOwner(bg, "ada")).must(t)), 30)
}

func TestQuotaCountsAnOwnersHoldsInRedis(t *testing.T) {
	onServerAndCluster(t, func(t *testing.T, client func() *dibs.Client) {
		locks, quota := client(), dibs.Quota(3)
		got(client().ClaimAll(bg, []string{"a", "b"}, "ada", quota)).must(t)
		got(locks.ClaimAll(bg, []string{"c", "d"}, "ada", quota)).fails(t, dibs.ErrQuota, dibs.ErrInvalid)
		_, secret, err := locks.AcquireDetached(bg, "c", "ada", quota)
		noError(t, err)
		got(locks.Claim(bg, "d", "ada", quota)).fails(t, dibs.ErrQuota, dibs.ErrInvalid)
		got(locks.Claim(bg, "a", "ada", quota)).must(t)
		got(locks.Claim(bg, "e", "adam", quota)).must(t)
		noError(t, locks.Release(bg, "c", "ada", dibs.Secret(secret)))
		got(locks.ClaimAny(bg, []string{"e", "d"}, "ada", quota)).must(t)
	})
}
