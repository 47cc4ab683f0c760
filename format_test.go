package dibs_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/script"
	"github.com/dibs/dibs/internal/testing/testbed"
)

// firstRelease sends what the first release's client sent, to the script that it had.
type firstRelease struct {
	t       *testing.T
	rdb     redis.UniversalClient
	cluster bool
}

// call gives the status, or "ok" for the shortcut's number.
func (f firstRelease) call(verb, name, request, shortcut string) string {
	f.t.Helper()
	lock, tag := "dibs:lock:"+name, 1
	for script.Slot(fmt.Sprint(tag)) != script.Slot(lock) {
		tag++
	}
	tagged := fmt.Sprintf("dibs:sys:{%d}", tag)
	keys, flags := []string{"dibs:sys:fence"}, "g"
	if f.cluster {
		keys, flags = []string{tagged + "fence", tagged + "guard"}, "gc"
	}
	released := redis.NewScript(readFile(f.t, "testdata/format1/script.lua.txt"))
	replies := got(released.Run(bg, f.rdb, append(keys, lock, tagged+lock+":alive"), "dibs:sys:wake:", flags, verb, 1, request, shortcut).Slice()).must(f.t)
	if reply, ok := replies[1].([]any); ok {
		return fmt.Sprint(reply[0])
	}
	return "ok"
}

func oldLease(serial int, more string) string {
	return fmt.Sprintf(`"dibs":1,"uid":"lease:OLD-%d","kind":"lease","owner":"old%d","host":"h","ttl":600000%s`, serial, serial, more)
}

func oldClaim(serial int, owner, more string) string {
	return fmt.Sprintf(`"dibs":1,"uid":%q,"kind":"claim","req":"OLD-%d","owner":%q,"ttl":600000%s`, owner, serial, owner, more)
}

func onBothFormats(t *testing.T, test func(*testing.T, firstRelease, func() *dibs.Client)) {
	t.Parallel()
	for _, cluster := range []bool{false} {
		t.Run(fmt.Sprint("cluster ", cluster), func(t *testing.T) {
			t.Parallel()
			old := firstRelease{t: t, cluster: cluster}
			if cluster {
				old.rdb = testbed.StartCluster(t, 0).Client()
			} else {
				old.rdb = testbed.Start(t).Client()
			}
			test(t, old, func() *dibs.Client { return connect(t, old.rdb) })
		})
	}
}

func TestEverythingInFormat1OpensWhole(t *testing.T) {
	onBothFormats(t, func(t *testing.T, old firstRelease, client func() *dibs.Client) {
		ahead := time.Now().Add(time.Hour).UnixMicro()
		if !old.cluster {
			noError(t, old.rdb.Set(bg, "dibs:sys:fence", ahead, 0).Err())
			noError(t, old.rdb.Eval(bg, readFile(t, "testdata/format1/count.lua.txt"), []string{"dibs:sys:replicas:id"}, "ip=a,port=1", 86400000, 3000).Err())
		}
		const tab = `,"tab":"Xnh4sSwzq8SHhqpmT_c7sg"`
		for _, step := range [][4]string{
			{"try", "lease", oldLease(1, `,"note":"a \"note\""`), "600000"},
			{"try", "claim", oldClaim(2, "ada", `,"display":"Ada L."`)},
			{"try", "tabbed", oldClaim(3, "ada", tab)},
			{"try", "number", strings.Replace(oldClaim(4, "3", ""), `"3"`, "3", 1)},
			{"try", "pool", oldLease(5, `,"limit":2`)}, {"try", "pool", oldLease(6, `,"limit":2`)},
			{"try", "shared", oldLease(7, `,"limit":-1`)},
			{"try", "kept", oldLease(8, "")}, {"release", "kept", `"dibs":1,"uid":"lease:OLD-8","kind":"lease","keep":600000`},
			{"try", "broken", oldClaim(9, "bob", "")}, {"break", "broken", `"dibs":1,"req":"OLD-10","owner":"boss","reason":"why"`},
			{"watch", "claim", `"dibs":1`}, {"watch", "watched", `"dibs":1`}, {"try", "watched", oldClaim(11, "eve", "")},
		} {
			equal(t, fmt.Sprint(step), old.call(step[0], step[1], step[2], step[3]), "ok")
		}
		locks := client()
		equal(t, "listed", fmt.Sprint(listed(t, locks, dibs.Filter{})), "[claim kept lease number pool shared tabbed watched]")
		equal(t, "by owner", fmt.Sprint(listed(t, locks, dibs.Filter{Owner: "old6"})), "[pool]")
		lease := state(t, locks, "lease").Holders[0]
		equal(t, "lease", fmt.Sprint(lease.Kind, lease.Owner, lease.Host, lease.Note), fmt.Sprint(dibs.KindLease, "old1", "h", `a "note"`))
		equal(t, "kept", state(t, locks, "kept").Holders[0].Finished, true)
		equal(t, "waiting under a watcher", state(t, locks, "watched").Waiting, 0)
		equal(t, "taken by", detail[*dibs.LostError](t, got(locks.Check(bg, "broken", "bob")).err).TakenBy, "boss")
		got(locks.Check(bg, "tabbed", "ada")).fails(t, dibs.ErrLost)
		got(locks.TryAcquire(bg, "pool", dibs.Limit(2))).fails(t, dibs.ErrBusy)
		got(locks.TryAcquire(bg, "shared", dibs.Shared())).must(t)
		equal(t, "TTL", got(locks.Renew(bg, "number", "3")).must(t).Left, 10*time.Minute)
		equal(t, "fences rise", old.cluster || got(locks.Claim(bg, "new", "eve")).must(t).Fence > ahead+9, true)

		equal(t, "queued", old.call("wait", "claim", oldLease(12, ""), ""), "queued")
		hold := got(locks.Renew(bg, "claim", "ada")).must(t)
		equal(t, "claim", hold.OwnerName+hold.Waiters[0].Owner, "Ada L.old12")
		equal(t, "freed", len(got(locks.ReleaseOwner(bg, "ada")).must(t)), 2)
		equal(t, "handed to the old waiter", owners(state(t, locks, "claim")), "old12")
		equal(t, "who takes it", old.call("wait", "claim", oldLease(12, ""), ""), "ok")
	})
}

func TestFirstReleaseAndThisOneExcludeEachOther(t *testing.T) {
	onBothFormats(t, func(t *testing.T, old firstRelease, client func() *dibs.Client) {
		locks := client()
		got(locks.Acquire(bg, "lease")).must(t)
		got(locks.Acquire(bg, "pool", dibs.Limit(2))).must(t)
		got(locks.Claim(bg, "claim", "ada")).must(t)
		equal(t, "lease", old.call("try", "lease", oldLease(1, ""), "600000"), "busy")
		equal(t, "second of two", old.call("try", "pool", oldLease(2, `,"limit":2`), ""), "ok")
		equal(t, "third of two", old.call("try", "pool", oldLease(3, `,"limit":2`), ""), "busy")
		equal(t, "another's claim", old.call("try", "claim", oldClaim(4, "bob", ""), ""), "busy")
		equal(t, "the owner's", old.call("renew", "claim", oldClaim(5, "ada", ""), ""), "ok")

		waiter := enqueue(bg, t, locks, "claim")
		equal(t, "release", old.call("release", "claim", oldClaim(6, "ada", ""), ""), "ok")
		noError(t, receive(t, waiter).must(t).Release(bg))
	})
}
