package dibshttp

import (
	"context"
	"slices"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp/internal/library"
	"github.com/dibs/dibs/internal/wire"
)

// heldRequest names a claim or a lease that the caller has.
type heldRequest struct {
	targets
	actor
	place
	Lease *string `json:"lease,omitempty" doc:"From acquire. Without it, the request is about a claim."`
	Fence *whole  `json:"fence,omitempty" minimum:"1" maximum:"9007199254740991" doc:"Confines the request to the hold with this fence."`
}

type renewRequest struct {
	heldRequest
	lifetime
}

type releaseRequest struct {
	heldRequest
	ExitStatus *whole `json:"exit_status,omitempty" minimum:"0" maximum:"255" doc:"Of the job that had the lease. 0 records its key or period as done."`
}

// held is a [heldRequest] that its caller may make.
type held struct {
	names []string
	holds []dibs.Hold // with what the library needs to find them
	opts  []dibs.Option
}

func (h *Handler) resolveHeld(c call, r heldRequest) (held, error) {
	names, err := r.all()
	switch {
	case err != nil:
		return held{}, err
	case r.Lease != nil && r.Tab != "":
		return held{}, library.Invalid("tab", "cannot be combined with lease: only a claim has a tab")
	case r.Lease == nil && r.Names != nil:
		return held{}, library.Invalid("names", "needs lease: give each claim a request of its own")
	case len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names):
		return held{}, library.Invalid("names", "must not repeat a name")
	case r.Fence != nil && len(names) > 1:
		return held{}, library.Invalid("fence", "cannot be combined with several names, which each have their own")
	}
	owner, err := c.actAs(r.Owner, names...)
	if err != nil {
		return held{}, err
	}
	opts := []dibs.Option{dibs.Tab(string(r.Tab))}
	if r.Lease != nil {
		opts = []dibs.Option{dibs.Secret(*r.Lease)}
	}
	holds := make([]dibs.Hold, len(names))
	for i, name := range names {
		holds[i] = dibs.Hold{Name: name, Owner: owner}
	}
	if r.Fence != nil {
		holds[0].Fence = int64(*r.Fence)
	}
	return held{names, holds, opts}, h.rateLimits.spend(c.r.Context(), c.Caller, costOfName*(len(names)-1))
}

func (h *Handler) renew(ctx context.Context, c call, r renewRequest) (wire.Checked, error) {
	own, err := h.resolveHeld(c, r.heldRequest)
	if err != nil {
		return wire.Checked{}, err
	}
	ttl, err := h.ttl(c, r.lifetime, 0)
	if err != nil {
		return wire.Checked{}, err
	}
	holds, err := h.locks.RenewAll(ctx, own.holds, append(own.opts, ttl...)...)
	if err != nil {
		return wire.Checked{}, err
	}
	return wire.CheckedOf(together(holds)), nil
}

func (h *Handler) check(ctx context.Context, c call, r heldRequest) (wire.Checked, error) {
	own, err := h.resolveHeld(c, r)
	if err != nil {
		return wire.Checked{}, err
	}
	if r.Fence != nil {
		own.opts = append(own.opts, dibs.Fence(int64(*r.Fence)))
	}
	for i, hold := range own.holds {
		own.holds[i], err = h.locks.Check(ctx, hold.Name, hold.Owner, own.opts...)
		if err != nil {
			return wire.Checked{}, err
		}
	}
	return wire.CheckedOf(together(own.holds)), nil
}

type released struct{}

func (h *Handler) release(ctx context.Context, c call, r releaseRequest) (released, error) {
	own, err := h.resolveHeld(c, r.heldRequest)
	if err != nil {
		return released{}, err
	}
	if r.ExitStatus != nil {
		own.opts = append(own.opts, dibs.Exit(int(*r.ExitStatus)))
	}
	err = h.locks.ReleaseAll(ctx, own.holds, own.opts...)
	h.changed(err, own.names...)
	return released{}, err
}
