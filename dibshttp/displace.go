package dibshttp

import (
	"context"
	"log/slog"
	"slices"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp/internal/library"
	"github.com/dibs/dibs/internal/wire"
)

type takeOverRequest struct {
	target
	claimTerms
	Wait   whole  `json:"wait_ms,omitempty" minimum:"0" maximum:"0" doc:"A take-over never waits."`
	Fence  whole  `json:"fence" minimum:"1" maximum:"9007199254740991" doc:"Of the hold that you saw."`
	Reason string `json:"reason" doc:"For the displaced holder: 1 byte to 1 KiB."`
}

type breakRequest struct {
	target
	Fence  *whole `json:"fence,omitempty" minimum:"1" maximum:"9007199254740991" doc:"Of the hold that you saw."`
	Force  bool   `json:"force,omitempty" doc:"In place of a fence: end whatever holds the lock."`
	Reason string `json:"reason,omitempty" doc:"For the displaced holder: up to 1 KiB."`
}

func (h *Handler) takeOver(ctx context.Context, c call, r takeOverRequest) (_ wire.Hold, err error) {
	name, fence := string(r.Name), int64(r.Fence)
	var seen []dibs.Hold
	owner, opts, err := h.resolveClaim(c, r.claimTerms, name)
	defer func() {
		h.auditDisplacement(c, "take-over", name, r.Reason, seen, err, "owner", clip(owner, library.MaxOwner), "fence", fence)
	}()
	if err != nil {
		return wire.Hold{}, err
	}
	seen, err = h.holdWith(ctx, name, fence)
	if err != nil {
		return wire.Hold{}, err
	}
	if c.role() != RoleAdmin {
		// A fence names one hold for good, so what was read still says whose it is.
		if len(seen) == 0 {
			_, err = h.locks.Check(ctx, name, owner, dibs.Tab(string(r.Tab)), dibs.Fence(fence)) // to say what became of it
		} else if seen[0].Kind != dibs.KindClaim || seen[0].Owner != owner {
			err = forbidden("only the role admin may take over from others: this hold is a %s of %q", seen[0].Kind, seen[0].Owner)
		}
		if err != nil {
			return wire.Hold{}, err
		}
	}
	hold, err := h.locks.TakeOver(ctx, name, owner, fence, r.Reason, opts...)
	h.changed(err, name)
	return wire.HoldOf(hold), err
}

func (h *Handler) breakHold(ctx context.Context, c call, r breakRequest) (_ wire.Holds, err error) {
	name, fence := string(r.Name), int64(0)
	var ended []dibs.Hold
	defer func() { h.auditDisplacement(c, "break", name, r.Reason, ended, err, "fence", fence, "force", r.Force) }()
	if c.role() != RoleAdmin {
		return wire.Holds{}, forbidden("only the role admin may break a hold")
	}
	if err := c.checkNames(name); err != nil {
		return wire.Holds{}, err
	}
	by := []dibs.Option{dibs.Owner(c.Owner), dibs.OwnerName(c.Name)}
	switch {
	case r.Force == (r.Fence != nil):
		err = library.Invalid("fence", "give either the fence of the hold that you saw, or force")
	case r.Force:
		ended, err = h.locks.ForceBreak(ctx, name, r.Reason, by...)
	default:
		fence = int64(*r.Fence)
		ended, err = h.holdWith(ctx, name, fence)
		if err == nil {
			err = h.locks.Break(ctx, name, fence, r.Reason, by...)
		}
	}
	h.changed(err, name)
	return wire.HoldsOf(ended), err
}

// holdWith gives the hold that has this fence, or none.
func (h *Handler) holdWith(ctx context.Context, name string, fence int64) ([]dibs.Hold, error) {
	locks, err := h.locks.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(locks[0].Holders, func(hold dibs.Hold) bool { return hold.Fence != fence }), nil
}

// auditDisplacement logs a take-over or break.
func (h *Handler) auditDisplacement(c call, what, name, reason string, from []dibs.Hold, err error, more ...any) {
	owners := []string{}
	for _, hold := range from {
		owners = append(owners, hold.Owner)
	}
	h.audit(c, what, slog.String("name", clip(name, library.MaxName)), err, append([]any{"from", owners, "reason", clip(reason, library.MaxText)}, more...)...)
}
