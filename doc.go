// Package dibs is distributed locks on Redis, for programs and for people.
//
// A lock has a name, its holds, and a fair queue. It admits one holder, any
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
// [Client.Acquire] returns the [Lease] instead, and a [Handle] is a lease that outlasts
// its process. [Client.Once] runs a job once for a key, and [Client.Elect] while this
// process leads. [Priority], [Supersede] and [MaxQueue] change how a call queues.
//
// # Claims
//
// A claim is a person's hold on a record. It is known by its owner, so one request
// can take it and another, on another server, renew it:
//
//	hold, err := locks.Claim(ctx, dibs.Record("order", "9"), "ada")
//	hold, err = locks.Renew(ctx, hold.Name, "ada", dibs.Fence(hold.Fence))
//	err = locks.Release(ctx, hold.Name, "ada")
//
// Leases and claims exclude each other. [Client.Get], [Client.Watch] and
// [Client.History] show both, and [Client.Break] ends either.
//
// # Failure
//
// A call fails with [ErrBusy], [ErrLost], [ErrInvalid] or [ErrUnavailable]. If Redis
// loses its data, a running client puts back the holds that it granted or renewed.
//
// No lock can stop a process that is paused past its deadline from writing when it
// wakes, so have your storage check the fence. docs/guarantees.md has the promises,
// their limits and the SQL.
package dibs
