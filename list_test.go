package dibs_test

import (
	"fmt"
	"testing"

	"github.com/dibs/dibs"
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

func TestEveryKeyExpiresButTheCounter(t *testing.T) {
	server, locks := start(t)
	receive(t, watch(t, locks, "a"))
	hold := got(locks.Claim(bg, "a", "ada")).must(t)
	enqueue(bg, t, locks, "a")
	got(locks.TakeOver(bg, "a", "boss", hold.Fence, "why")).must(t)
	got(locks.Acquire(bg, "b", dibs.Limit(2))).must(t)
	keys := server.Keys("*")
	equal(t, fmt.Sprint(keys), len(keys), 10)
	for _, key := range keys {
		equal(t, key+" is kept for ever", server.Do("pttl", key) == int64(-1), key == "dibs:sys:fence")
	}
}
