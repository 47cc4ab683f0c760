package dibshttp

import (
	"context"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp/internal/library"
	"github.com/dibs/dibs/internal/wire"
)

type acquireRequest struct {
	target
	terms
	Shared bool   `json:"shared,omitempty" doc:"Any number of shared leases may hold the lock together."`
	Limit  *whole `json:"limit,omitempty" minimum:"1" maximum:"1000000" doc:"Up to this many leases may hold the lock together."`
}

type acquired struct {
	wire.Hold
	Lease string `json:"lease" doc:"The secret that renews, checks and releases this hold. It is never shown again."`
}

func (h *Handler) acquire(ctx context.Context, c call, r acquireRequest) (acquired, error) {
	name := string(r.Name)
	owner, opts, err := h.resolve(c, r.terms, library.DefaultLeaseTTL, name)
	if err != nil {
		return acquired{}, err
	}
	if r.Shared {
		opts = append(opts, dibs.Shared())
	}
	if r.Limit != nil {
		opts = append(opts, dibs.Limit(int(*r.Limit)))
	}
	ctx, done, err := h.admitWait(ctx, c, r.Wait, name)
	if err != nil {
		return acquired{}, err
	}
	defer done()
	hold, secret, err := h.locks.AcquireDetached(ctx, name, owner, append(opts, dibs.Wait(r.Wait.millis()))...)
	h.changed(err, name)
	return acquired{wire.HoldOf(hold), secret}, err
}
