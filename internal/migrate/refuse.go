package migrate

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/script"
	"github.com/dibs/dibs/internal/store"
)

// watchTime is enough for two heartbeats of a waiter, or two calls of an idle client.
const watchTime = 3 * time.Second

func atWork(format string, args ...any) error {
	return lock.Misconfigured("a client of an earlier release is at work (%s): stop all of them, and run `dibs migrate` again", fmt.Sprintf(format, args...))
}

// refuseAtWork watches for signs of a released client. One that is missed is barred all the same,
// and its holds last as long as it was told, so this spares it a failure and is not what keeps locks safe.
//
// A client of the second release sweeps each home's index at least once a second, so it would take out an
// entry that is due. The first release shows itself by what it changes, or by listening for notices.
func (m *mover) refuseAtWork(ctx context.Context, snap snapshot) error {
	if snap.isBarred() {
		return nil
	}
	var baits, looks []*store.Direct
	for _, it := range snap {
		if it.home != "" && it.name == "server" && it.kind == "string" {
			baits = append(baits, eval("write", it.key, "", "zadd", it.home+"expiries", 0, it.home+"bait"))
			looks = append(looks, command("zscore", it.home+"expiries", it.home+"bait"))
		}
	}
	if err := m.store.Exec(ctx, baits...); err != nil {
		return err
	}
	select {
	case <-time.After(watchTime):
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := m.refuseListening(ctx, snap); err != nil {
		return err
	}
	if err := m.store.Exec(ctx, looks...); err != nil {
		return err
	}
	for _, look := range looks {
		if look.Reply.Val() == nil {
			return atWork("it is connected")
		}
	}
	return m.refuseChanged(ctx, snap)
}

func (m *mover) refuseChanged(ctx context.Context, before snapshot) error {
	snap, err := m.read(ctx, false)
	if err != nil {
		return err
	}
	if key, changed := snap.changedSince(before); changed {
		return atWork("it has just written %q", key)
	}
	return nil
}

// refuseListening tells a lease whose process is alive from one that is only running out.
func (m *mover) refuseListening(ctx context.Context, snap snapshot) error {
	leases := map[string]string{} // one of each client
	for _, it := range snap {
		values := []string{it.value}
		for _, value := range it.members {
			values = append(values, value)
		}
		for _, value := range values {
			h := readHold(value)
			if client, hasProcess := h.client(); hasProcess && (it.isHeld() || it.kind == "hash") {
				name, _ := m.name(it.lock)
				leases[client] = fmt.Sprintf("%q holds %q", h.Owner, name)
			}
		}
	}
	var counts []*store.Direct
	var asked []string
	for client, lease := range leases {
		for _, slot := range m.store.TopSlots() {
			channel := script.Sys(m.store.Config().Namespace) + "wake:" + client
			counts, asked = append(counts, &store.Direct{Slot: slot, Args: []any{"pubsub", "numsub", channel}}), append(asked, lease)
		}
	}
	err := m.store.Exec(ctx, counts...)
	if link.IsUnsupported(err) {
		return atWork("%s, and its process may be alive", asked[0])
	}
	if err != nil {
		return err
	}
	for i, count := range counts {
		if listeners := link.Fields(count.Reply.Val()); listeners[fmt.Sprint(count.Args[2])] != "0" {
			return atWork("%s", asked[i])
		}
	}
	return nil
}

// refuseLoss fails if a hold or a job's record has no place to go.
func (m *mover) refuseLoss(ctx context.Context, snap snapshot) error {
	var held []*item
	var targets []*store.Direct
	taken := map[string]string{}
	for key, it := range snap {
		if lockKey, found := m.underOtherPrefix(it); found {
			return lock.Misconfigured("the lock at %q is held or has a job's record, and is under a key prefix of your own: "+
				"run `dibs migrate` with that --key-prefix, or once that has expired", lockKey)
		}
		if !it.isHeld() {
			continue
		}
		_, target := m.place(key)
		if other, twice := taken[target.Key]; twice {
			return heldTwice(key, other)
		}
		taken[target.Key] = key
		held, targets = append(held, it), append(targets, eval("read", target.Key, false))
	}
	if err := m.store.Exec(ctx, targets...); err != nil {
		return err
	}
	for i, it := range held {
		_, place := m.place(it.key)
		target := &item{key: place.Key, lock: place.Key}
		target.take(targets[i])
		isCopy := target.value == it.value || readHold(it.value).Fence != "" && readHold(it.value).Fence == readHold(target.value).Fence
		if target.isHeld() && !isCopy {
			return heldTwice(it.key, target.key)
		}
	}
	return nil
}

func heldTwice(key, other string) error {
	return lock.Misconfigured("one name has a holder at %q and another at %q: "+
		"run `dibs migrate` again once one of them has ended, or delete its key", key, other)
}

// underOtherPrefix gives the key of a lock that the item shows to be in use, and whose name is not known.
func (m *mover) underOtherPrefix(it *item) (lockKey string, found bool) {
	var inUse []string
	isOver := it.ttl < 0 && strings.HasSuffix(it.name, ":once") && recordExpiry(it.value) < it.now
	if !isOver && (strings.HasSuffix(it.name, ":once") || strings.HasSuffix(it.name, ":holds") && it.ttl >= 0) {
		inUse = append(inUse, it.lock)
	}
	for entry, expiry := range it.members {
		alive, _, isHold := strings.Cut(entry, "\n")
		if !it.isIndex() || !isHold || number(expiry) < it.now {
			continue
		}
		if side := m.classify(alive); side != nil {
			inUse = append(inUse, side.lock)
		}
	}
	for _, lockKey := range inUse {
		if _, known := m.name(lockKey); !known {
			return lockKey, true
		}
	}
	return "", false
}

// recordExpiry reads the record of a job's success, which is "EXPIRY FENCE".
func recordExpiry(value string) int64 {
	expiry, _, _ := strings.Cut(value, " ")
	return number(expiry)
}
