package dibshttp

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp/internal/library"
	"github.com/dibs/dibs/internal/wire"
)

type releaseOwnerRequest struct {
	actor
	Prefix string `json:"prefix,omitempty" doc:"Release only the names that start with this. The caller's own prefixes always apply."`
}

func (h *Handler) releaseOwner(ctx context.Context, c call, r releaseOwnerRequest) (_ wire.Holds, err error) {
	var ended []dibs.Hold
	owner, err := c.actAs(r.Owner)
	defer func() {
		h.audit(c, "release-owner", slog.String("owner", clip(cmp.Or(r.Owner.text(), c.Owner), library.MaxOwner)), err, "prefix", clip(r.Prefix, library.MaxName), "released", len(ended))
	}()
	if err != nil {
		return wire.Holds{}, err
	}
	prefixes, err := c.within(r.Prefix)
	if err != nil {
		return wire.Holds{}, err
	}
	// It may walk through Redis's keys, as a list does.
	if err := h.rateLimits.spend(ctx, c.Caller, costOfList*len(prefixes)); err != nil {
		return wire.Holds{}, err
	}
	for _, prefix := range prefixes {
		holds, err := h.locks.ReleaseOwnerUnder(ctx, owner, prefix)
		ended = append(ended, holds...)
		for _, hold := range holds {
			h.changed(nil, hold.Name)
		}
		if err != nil {
			return wire.Holds{}, err
		}
	}
	return wire.HoldsOf(ended), nil
}
