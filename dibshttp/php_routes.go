package dibshttp

import (
	"cmp"
	"context"
	"errors"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/wire"
)

// addPHP adds the routes of the PHP package. They differ from the others where the
// locks of PHP's classes and frameworks do: those know no tabs, and anyone may free one.
func (h *Handler) addPHP() {
	post(h, "php/lock", "For the PHP package: claim a key of the PHP lock classes, and refuse any other name", h.phpLock)
	post(h, "php/lock-ex", "For the PHP package: the same for an owner, who may have it in any tab", h.phpLockEx)
	post(h, "php/check", "For the PHP package: check a claim in any tab", h.phpCheck)
	post(h, "php/release", "For the PHP package: free a claim in any tab", h.phpRelease)
	post(h, "php/expire", "For the PHP package: set a claim's time left, also to less, which gives it a new fence", h.phpExpire)
	post(h, "php/unlock", "For the PHP package: free a lock for whoever holds it, as a release", h.phpUnlock)
}

type phpOwnerRequest struct {
	target
	Fence *whole `json:"fence,omitempty" minimum:"1" maximum:"9007199254740991" doc:"Confines the request to the claim with this fence."`
}

type phpLockExRequest struct {
	target
	TTL     whole `json:"ttl_ms" minimum:"100" maximum:"9936000000"`
	Numeric bool  `json:"numeric,omitempty" doc:"Store the owner as a number, which the PHP classes tell from a string."`
}

type phpExpireRequest struct {
	target
	Tab id    `json:"tab,omitempty" doc:"Without it, the claim may be in any tab."`
	TTL whole `json:"ttl_ms" minimum:"100" maximum:"9936000000"`
}

// admitPHP keeps these routes to applications' servers: a user has limits that they do not apply.
func (c call) admitPHP(name id) error {
	if c.role() == RoleUser {
		return forbidden("the routes of the PHP package need the role service or admin")
	}
	return c.checkNames(string(name))
}

func (h *Handler) phpLock(ctx context.Context, c call, r claimRequest) (wire.Hold, error) {
	if err := cmp.Or(c.admitPHP(r.Name), h.locks.NeedPHP(string(r.Name))); err != nil {
		return wire.Hold{}, err
	}
	return h.claim(ctx, c, r)
}

func (h *Handler) phpLockEx(ctx context.Context, c call, r phpLockExRequest) (wire.Hold, error) {
	name, ttl, client := string(r.Name), dibs.TTL(r.TTL.millis()), h.locks.PHPClient(r.Numeric)
	if err := cmp.Or(c.admitPHP(r.Name), h.locks.NeedPHP(name)); err != nil {
		return wire.Hold{}, err
	}
	hold, err := client.Claim(ctx, name, c.Owner, ttl, dibs.OwnerName(c.Name))
	if busy, ok := errors.AsType[*dibs.BusyError](err); ok && busy.Elsewhere {
		hold, err = client.Renew(ctx, name, c.Owner, ttl, dibs.AnyTab())
		if errors.Is(err, dibs.ErrLost) {
			hold, err = client.Claim(ctx, name, c.Owner, ttl, dibs.OwnerName(c.Name)) // the tab has just let go
		}
	}
	h.changed(err, name)
	return wire.HoldOf(hold), err
}

func (r phpOwnerRequest) options() []dibs.Option {
	if r.Fence == nil {
		return []dibs.Option{dibs.AnyTab()}
	}
	return []dibs.Option{dibs.AnyTab(), dibs.Fence(int64(*r.Fence))}
}

func (h *Handler) phpCheck(ctx context.Context, c call, r phpOwnerRequest) (wire.Hold, error) {
	if err := c.admitPHP(r.Name); err != nil {
		return wire.Hold{}, err
	}
	hold, err := h.locks.Check(ctx, string(r.Name), c.Owner, r.options()...)
	return wire.HoldOf(hold), err
}

func (h *Handler) phpRelease(ctx context.Context, c call, r phpOwnerRequest) (released, error) {
	err := c.admitPHP(r.Name)
	if err == nil {
		err = h.locks.Release(ctx, string(r.Name), c.Owner, r.options()...)
		h.changed(err, string(r.Name))
	}
	return released{}, err
}

// phpExpire is for the frameworks, whose locks can be given less time than they have.
// Nothing shortens a hold, so a shorter one takes its place, ahead of the queue.
func (h *Handler) phpExpire(ctx context.Context, c call, r phpExpireRequest) (wire.Hold, error) {
	if err := c.admitPHP(r.Name); err != nil {
		return wire.Hold{}, err
	}
	name, tab, ttl := string(r.Name), dibs.Tab(string(r.Tab)), dibs.TTL(r.TTL.millis())
	where := tab
	if r.Tab == "" {
		where = dibs.AnyTab()
	}
	hold, err := h.locks.Renew(ctx, name, c.Owner, where, ttl)
	if err == nil && hold.Left > r.TTL.millis() {
		hold, err = h.locks.TakeOver(ctx, name, c.Owner, hold.Fence, "its holder asked for a shorter TTL",
			tab, ttl, dibs.OwnerName(hold.OwnerName), dibs.Note(hold.Note), dibs.AsRelease())
		h.changed(err, name)
	}
	return wire.HoldOf(hold), err
}

func (h *Handler) phpUnlock(ctx context.Context, c call, r target) (wire.Holds, error) {
	if c.role() != RoleAdmin {
		return wire.Holds{}, forbidden("only the role admin may free a lock that others hold")
	}
	if err := c.checkNames(string(r.Name)); err != nil {
		return wire.Holds{}, err
	}
	ended, err := h.locks.ForceBreak(ctx, string(r.Name), "", dibs.Owner(c.Owner), dibs.AsRelease())
	h.changed(err, string(r.Name))
	return wire.HoldsOf(ended), err
}
