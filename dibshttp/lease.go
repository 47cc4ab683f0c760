package dibshttp

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp/internal/library"
	"github.com/dibs/dibs/internal/wire"
)

type acquireRequest struct {
	targets
	Any bool `json:"any,omitempty" doc:"Take the first of the names that is free, and not all of them."`
	terms
	queueing
	sharing
	onceTerms
}

type sharing struct {
	Shared bool   `json:"shared,omitempty" doc:"Any number of shared leases may hold the lock together."`
	Limit  *whole `json:"limit,omitempty" minimum:"1" maximum:"1000000" doc:"Up to this many leases may hold the lock together."`
	Take   *whole `json:"take,omitempty" minimum:"1" maximum:"1000000" doc:"How many of the limit this lease takes."`
}

func (s sharing) options() (opts []dibs.Option) {
	if s.Shared {
		opts = append(opts, dibs.Shared())
	}
	if s.Limit != nil {
		opts = append(opts, dibs.Limit(int(*s.Limit)))
	}
	if s.Take != nil {
		opts = append(opts, dibs.Take(int(*s.Take)))
	}
	return opts
}

type acquired struct {
	wire.Hold
	Holds []wire.Hold `json:"holds,omitempty" doc:"In the answer to names: the hold on each name that was taken. The other fields are those of the first."`
	Lease string      `json:"lease" doc:"The secret that renews, checks and releases this lease. Only its own request is ever told it."`
}

func (h *Handler) acquire(ctx context.Context, c call, r acquireRequest) (acquired, error) {
	names, err := r.all()
	if err != nil {
		return acquired{}, err
	}
	owner, opts, termsErr := h.resolve(c, r.terms, library.DefaultLeaseTTL, names...)
	rules, rulesErr := r.queueing.options(c)
	job, jobErr := r.onceTerms.options(c)
	err = cmp.Or(termsErr, rulesErr, jobErr)
	if err != nil {
		return acquired{}, err
	}
	opts = slices.Concat(opts, rules, job, r.sharing.options())
	if r.Any {
		opts = append(opts, dibs.FirstFree())
	}

	var handle dibs.Handle
	err = h.queue(ctx, c, r.queueing, names, func(ctx context.Context) (err error) {
		handle, err = h.locks.AcquireHandle(ctx, names, owner, opts...)
		return err
	})
	h.changed(err, names...)
	if errors.Is(err, dibs.ErrDone) {
		return acquired{}, refuse(http.StatusConflict, "done", "%q has succeeded already for this key or period", names[0])
	} else if err != nil {
		return acquired{}, err
	}
	answer := acquired{Hold: wire.HoldOf(together(handle.Holds)), Lease: handle.Secret}
	if r.Names != nil {
		answer.Holds = wire.HoldsOf(handle.Holds).Holds
	}
	return answer, nil
}

// together gives the first of a lease's holds, with the times of the one that ends first.
func together(holds []dibs.Hold) dibs.Hold {
	first := holds[0]
	for _, hold := range holds[1:] {
		first.Left = min(first.Left, hold.Left)
		first.Trust = min(first.Trust, hold.Trust)
	}
	first.Trust = max(first.Trust, time.Nanosecond) // none at all would leave trust_ms out
	return first
}
