package dibshttp

import (
	"cmp"
	"context"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/wire"
)

type claimRequest struct {
	target
	claimTerms
	queueing
}

type groupRequest struct {
	Names []id `json:"names" minItems:"1" maxItems:"1000" nullable:"false"`
	claimTerms
	queueing
}

func (h *Handler) claim(ctx context.Context, c call, r claimRequest) (wire.Hold, error) {
	all, err := h.claimAll(ctx, c, groupRequest{[]id{r.Name}, r.claimTerms, r.queueing})
	if err != nil {
		return wire.Hold{}, err
	}
	return all.Holds[0], nil
}

func (h *Handler) claimAll(ctx context.Context, c call, r groupRequest) (wire.Holds, error) {
	holds, err := claimWith(ctx, h, c, r, h.locks.ClaimAll)
	return wire.HoldsOf(holds), err
}

func (h *Handler) claimAny(ctx context.Context, c call, r groupRequest) (wire.Hold, error) {
	hold, err := claimWith(ctx, h, c, r, h.locks.ClaimAny)
	return wire.HoldOf(hold), err
}

func claimWith[T any](ctx context.Context, h *Handler, c call, r groupRequest,
	claim func(context.Context, []string, string, ...dibs.Option) (T, error),
) (granted T, err error) {
	names := texts(r.Names)
	owner, opts, termsErr := h.resolveClaim(c, r.claimTerms, names...)
	rules, rulesErr := r.options(c)
	err = cmp.Or(termsErr, rulesErr)
	if err != nil {
		return granted, err
	}
	err = h.queue(ctx, c, r.queueing, names, func(ctx context.Context) (err error) {
		granted, err = claim(ctx, names, owner, append(opts, rules...)...)
		return err
	})
	h.changed(err, names...)
	return granted, err
}
