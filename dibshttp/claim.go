package dibshttp

import (
	"context"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp/internal/library"
	"github.com/dibs/dibs/internal/wire"
)

type claimRequest struct {
	target
	claimTerms
}

type groupRequest struct {
	Names []id `json:"names" minItems:"1" maxItems:"1000" nullable:"false"`
	claimTerms
}

type heldRequest struct {
	target
	actor
	place
	Lease *string `json:"lease,omitempty" doc:"From acquire. Without it, the request is about a claim."`
	Fence *whole  `json:"fence,omitempty" minimum:"1" maximum:"9007199254740991" doc:"Confines the request to the hold with this fence."`
}

type renewRequest struct {
	heldRequest
	lifetime
}

func (r heldRequest) resolve(c call) (string, []dibs.Option, error) {
	owner, err := c.actAs(r.Owner, string(r.Name))
	opts := []dibs.Option{dibs.Tab(string(r.Tab))}
	if r.Lease != nil && r.Tab != "" {
		return "", nil, library.Invalid("tab", "cannot be combined with lease: only a claim has a tab")
	} else if r.Lease != nil {
		opts = []dibs.Option{dibs.Secret(*r.Lease)}
	}
	if r.Fence != nil {
		opts = append(opts, dibs.Fence(int64(*r.Fence)))
	}
	return owner, opts, err
}

func (h *Handler) claim(ctx context.Context, c call, r claimRequest) (wire.Hold, error) {
	all, err := h.claimAll(ctx, c, groupRequest{[]id{r.Name}, r.claimTerms})
	if err != nil {
		return wire.Hold{}, err
	}
	return all.Holds[0], nil
}

func (h *Handler) claimAll(ctx context.Context, c call, r groupRequest) (wire.Holds, error) {
	names := texts(r.Names)
	owner, opts, err := h.resolveClaim(c, r.claimTerms, names...)
	if err != nil {
		return wire.Holds{}, err
	}
	ctx, done, err := h.admitWait(ctx, c, r.Wait, names...)
	if err != nil {
		return wire.Holds{}, err
	}
	defer done()
	holds, err := h.locks.ClaimAll(ctx, names, owner, append(opts, dibs.Wait(r.Wait.millis()))...)
	h.changed(err, names...)
	return wire.HoldsOf(holds), err
}

func (h *Handler) claimAny(ctx context.Context, c call, r groupRequest) (wire.Hold, error) {
	names := texts(r.Names)
	owner, opts, err := h.resolveNow(c, r.claimTerms, names...)
	if err != nil {
		return wire.Hold{}, err
	}
	hold, err := h.locks.ClaimAny(ctx, names, owner, opts...)
	h.changed(err, hold.Name)
	return wire.HoldOf(hold), err
}

func (h *Handler) renew(ctx context.Context, c call, r renewRequest) (wire.Checked, error) {
	owner, opts, err := r.resolve(c)
	if err != nil {
		return wire.Checked{}, err
	}
	ttl, err := h.ttl(c, r.lifetime, 0)
	if err != nil {
		return wire.Checked{}, err
	}
	hold, err := h.locks.Renew(ctx, string(r.Name), owner, append(opts, ttl...)...)
	return wire.CheckedOf(hold), err
}

func (h *Handler) check(ctx context.Context, c call, r heldRequest) (wire.Checked, error) {
	owner, opts, err := r.resolve(c)
	if err != nil {
		return wire.Checked{}, err
	}
	hold, err := h.locks.Check(ctx, string(r.Name), owner, opts...)
	return wire.CheckedOf(hold), err
}

type released struct{}

func (h *Handler) release(ctx context.Context, c call, r heldRequest) (released, error) {
	owner, opts, err := r.resolve(c)
	if err == nil {
		err = h.locks.Release(ctx, string(r.Name), owner, opts...)
		h.changed(err, string(r.Name))
	}
	return released{}, err
}
