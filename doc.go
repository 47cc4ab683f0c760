// Package dibs is distributed locks on Redis, for programs and for people.
//
// A lock has a name, its holds, and a first-come queue. It admits one holder, any
// number of [Shared] holders, or up to a [Limit]. Each hold has an owner, an
// expiry and a fence: a number above that of every earlier hold of the lock.
//
// # Leases
//
// A lease is a running process's hold. It renews itself, and its context ends
// before anyone else can be given the lock:
//
//	locks, err := dibs.Open("redis://localhost") // or dibs.New(rdb)
//	defer locks.Close()
//
//	err = locks.Do(ctx, "stock/42", func(ctx context.Context, fence int64) error {
//		return restock(ctx, fence)
//	})
//
// [Client.Acquire] and [Client.TryAcquire] return the [Lease] instead.
// [Client.Once] runs a job once for a key, and [Client.Elect] while this process leads.
//
// # Claims
//
// A claim is a person's hold on a record. It is known by its owner and lives in
// Redis alone, so one request can take it and another, on another server, renew it:
//
//	hold, err := locks.Claim(ctx, dibs.Record("order", "9"), "ada")
//	hold, err = locks.Renew(ctx, hold.Name, "ada", dibs.Fence(hold.Fence))
//	err = locks.Release(ctx, hold.Name, "ada")
//
// Leases and claims exclude each other. [Client.Get], [Client.List] and
// [Client.Watch] show both; [Client.TakeOver] and [Client.Break] end either.
// [Client.History] has those that have ended.
//
// # The life of a hold
//
//	asked ─→ queued ─→ handed over ─→ held ─→ released
//	  │        │                       ├─→ expired
//	  │        └─→ left, or silent     └─→ broken, or taken over
//	  └─→ refused
//
// A free lock with no queue is held at once. Whichever way a hold ends, the first
// live waiter is next.
//
// # Failure
//
//   - [ErrBusy]: others have the lock. [BusyError] says who, since and until when.
//   - [ErrLost]: the hold is not the caller's. [LostError] says who took it and why.
//   - [ErrInvalid]: the request is wrong, and nothing was written.
//   - [ErrUnavailable]: Redis gave no answer to rely on.
//
// A call for a lock that fails leaves the queue and undoes what it created. Every
// request is safe to resend, and the client resends it for up to 4 s.
//
// No lock can stop a process that is paused past its deadline from writing when
// it wakes. Record the fence in the storage when you read, and have that refuse
// writes with an older one. docs/guarantees.md has the promises, their limits
// and the SQL.
package dibs
