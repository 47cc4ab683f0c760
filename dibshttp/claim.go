package dibshttp

import (
	"context"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/wire"
)

// The parts that requests are made of.
type (
	target struct {
		Name id `json:"name" doc:"1 to 512 bytes."`
	}
	actor struct {
		Owner *id `json:"owner,omitempty" doc:"The default is the caller. Another needs the role service or admin."`
	}
	place struct {
		Tab id `json:"tab,omitempty" doc:"Tells apart the places where the owner works. It is never shown."`
	}
	lifetime struct {
		TTL *whole `json:"ttl_ms,omitempty" minimum:"100" maximum:"2592000000" doc:"The default is 60,000 for a claim and 30,000 for a lease, or in a renewal the hold's own. The role user may ask for a day, unless the operator says otherwise."`
	}
	terms struct {
		actor
		lifetime
		Wait whole  `json:"wait_ms,omitempty" minimum:"0" doc:"How long to queue. claim-any and take-over never wait."`
		Note string `json:"note,omitempty" doc:"For others to see: up to 1 KiB."`
	}
	claimTerms struct {
		terms
		place
	}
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

// defaultClaimTTL is the library's.
const defaultClaimTTL = time.Minute

// ttl gives the option for the TTL that was asked for, within a user's limit. usual
// is what the library would take without one, or 0 if that is the hold's own.
func (h *Handler) ttl(c call, l lifetime, usual time.Duration) ([]dibs.Option, error) {
	switch limited := c.role() == RoleUser; {
	case l.TTL != nil && limited && l.TTL.millis() > h.maxTTL:
		return nil, invalid("ttl_ms", "must be at most %d for the role user, got %.0f", h.maxTTL.Milliseconds(), *l.TTL)
	case l.TTL != nil:
		return []dibs.Option{dibs.TTL(l.TTL.millis())}, nil
	case limited && usual > h.maxTTL:
		return []dibs.Option{dibs.TTL(h.maxTTL)}, nil
	}
	return nil, nil
}

// resolve gives the owner and the options of a new hold, if the caller may take it.
func (h *Handler) resolve(c call, t terms, usualTTL time.Duration, names ...string) (string, []dibs.Option, error) {
	owner, err := c.actAs(t.Owner, names...)
	if err != nil {
		return owner, nil, err
	}
	opts, err := h.ttl(c, t.lifetime, usualTTL)
	if err != nil {
		return owner, nil, err
	}
	opts = append(opts, dibs.Note(t.Note))
	if c.role() == RoleUser {
		opts = append(opts, dibs.Quota(h.maxClaims))
	}
	if owner == c.Owner {
		opts = append(opts, dibs.OwnerName(c.Name))
	}
	return owner, opts, h.shares.spend(c.r.Context(), c.Caller, costOfName*(len(names)-1))
}

func (h *Handler) resolveClaim(c call, t claimTerms, names ...string) (string, []dibs.Option, error) {
	owner, opts, err := h.resolve(c, t.terms, defaultClaimTTL, names...)
	return owner, append(opts, dibs.Tab(string(t.Tab))), err
}

// resolveNow is resolveClaim for a route that cannot wait.
func (h *Handler) resolveNow(c call, t claimTerms, names ...string) (string, []dibs.Option, error) {
	if t.Wait != 0 {
		return "", nil, invalid("wait_ms", "must be 0 or absent: this route never waits")
	}
	return h.resolveClaim(c, t, names...)
}

func (r heldRequest) resolve(c call) (string, []dibs.Option, error) {
	owner, err := c.actAs(r.Owner, string(r.Name))
	opts := []dibs.Option{dibs.Tab(string(r.Tab))}
	if r.Lease != nil && r.Tab != "" {
		return "", nil, invalid("tab", "cannot be combined with lease: only a claim has a tab")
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
	ctx, done, err := h.queue(ctx, c, r.Wait, names...)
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
