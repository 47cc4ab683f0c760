// Package routing sends each call to the client that has its names, for a service that
// shares locks with the PHP lock classes.
package routing

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp/internal/library"
)

// Router is the service's client. It gives each name exactly one place in Redis:
// after [Router.SharePHP], a key of the PHP lock classes is its own name, and every other name
// lies under the key prefix of the embedded client.
//
// It must override each method of the client that the service calls with a name or a prefix.
type Router struct {
	*dibs.Client
	// php has the empty key prefix, so only the router keeps it from other keys.
	php *dibs.Client
	// phpNumeric is php for an owner that PHP passed as a number.
	phpNumeric  *dibs.Client
	phpPrefixes []string // none starts with another
}

func (r *Router) isPHP(name string) bool {
	return slices.ContainsFunc(r.phpPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func (r *Router) clientOf(name string) *dibs.Client {
	if r.isPHP(name) {
		return r.php
	}
	return r.Client
}

// split keeps the order within each part.
func (r *Router) split(names []string) (own, php []string) {
	for _, name := range names {
		if r.isPHP(name) {
			php = append(php, name)
		} else {
			own = append(own, name)
		}
	}
	return own, php
}

// clientToHold gives the client through which these names are granted or confirmed.
func (r *Router) clientToHold(ctx context.Context, names ...string) (*dibs.Client, error) {
	client, err := r.clientOfAll(names)
	if client == r.Client {
		err = r.refuseTwins(ctx, names...)
	}
	return client, err
}

func (r *Router) clientOfAll(names []string) (*dibs.Client, error) {
	switch own, php := r.split(names); {
	case len(php) == 0:
		return r.Client, nil
	case len(own) == 0:
		return r.php, nil
	default:
		return nil, library.Invalid("names", "cannot mix keys of the PHP lock classes, such as %.512q, with other names, such as %.512q", php[0], own[0])
	}
}

// ClaimAll claims names of one client.
func (r *Router) ClaimAll(ctx context.Context, names []string, owner string, opts ...dibs.Option) ([]dibs.Hold, error) {
	client, err := r.clientToHold(ctx, names...)
	if err != nil {
		return nil, err
	}
	holds, err := client.ClaimAll(ctx, names, owner, opts...)
	if err != nil {
		return nil, err
	}
	return holds, r.recheck(ctx, client, holds, dibs.AnyTab())
}

// recheck gives back what a call was granted, if the PHP classes have taken such a record while it waited.
// A check that merely failed frees nothing, since the caller may have had the holds before.
func (r *Router) recheck(ctx context.Context, client *dibs.Client, holds []dibs.Hold, proof dibs.Option) error {
	_, err := r.clientToHold(ctx, namesOf(holds)...)
	if errors.Is(err, dibs.ErrInvalid) {
		_ = client.ReleaseAll(ctx, holds, proof) // or they lapse
	}
	return err
}

// AcquireHandle takes a lease on names of one client.
func (r *Router) AcquireHandle(ctx context.Context, names []string, owner string, opts ...dibs.Option) (dibs.Handle, error) {
	client, err := r.clientToHold(ctx, names...)
	if err != nil {
		return dibs.Handle{}, err
	}
	handle, err := client.AcquireHandle(ctx, names, owner, opts...)
	if err != nil {
		return dibs.Handle{}, err
	}
	return handle, r.recheck(ctx, client, handle.Holds, dibs.Secret(handle.Secret))
}

func namesOf(holds []dibs.Hold) (names []string) {
	for _, hold := range holds {
		names = append(names, hold.Name)
	}
	return names
}

// ClaimAny claims one of the names, which must be of one client.
func (r *Router) ClaimAny(ctx context.Context, names []string, owner string, opts ...dibs.Option) (dibs.Hold, error) {
	client, err := r.clientToHold(ctx, names...)
	if err != nil {
		return dibs.Hold{}, err
	}
	hold, err := client.ClaimAny(ctx, names, owner, opts...)
	if err != nil {
		return dibs.Hold{}, err
	}
	return hold, r.recheck(ctx, client, []dibs.Hold{hold}, dibs.AnyTab())
}

// TakeOver goes to the name's client.
func (r *Router) TakeOver(ctx context.Context, name, owner string, fence int64, reason string, opts ...dibs.Option) (dibs.Hold, error) {
	client, err := r.clientToHold(ctx, name)
	if err != nil {
		return dibs.Hold{}, err
	}
	return client.TakeOver(ctx, name, owner, fence, reason, opts...)
}

// Renew goes to the name's client.
func (r *Router) Renew(ctx context.Context, name, owner string, opts ...dibs.Option) (dibs.Hold, error) {
	client, err := r.clientToHold(ctx, name)
	if err != nil {
		return dibs.Hold{}, err
	}
	return client.Renew(ctx, name, owner, opts...)
}

// RenewAll renews holds of one client.
func (r *Router) RenewAll(ctx context.Context, holds []dibs.Hold, opts ...dibs.Option) ([]dibs.Hold, error) {
	client, err := r.clientToHold(ctx, namesOf(holds)...)
	if err != nil {
		return nil, err
	}
	return client.RenewAll(ctx, holds, opts...)
}

// Check goes to the name's client.
func (r *Router) Check(ctx context.Context, name, owner string, opts ...dibs.Option) (dibs.Hold, error) {
	client, err := r.clientToHold(ctx, name)
	if err != nil {
		return dibs.Hold{}, err
	}
	return client.Check(ctx, name, owner, opts...)
}

// Release goes to the name's client.
func (r *Router) Release(ctx context.Context, name, owner string, opts ...dibs.Option) error {
	return r.clientOf(name).Release(ctx, name, owner, opts...)
}

// ReleaseAll frees holds that were granted together, and so by one client.
func (r *Router) ReleaseAll(ctx context.Context, holds []dibs.Hold, opts ...dibs.Option) error {
	client, err := r.clientOfAll(namesOf(holds))
	if err != nil {
		return err
	}
	return client.ReleaseAll(ctx, holds, opts...)
}

// Cancel goes to the name's client.
func (r *Router) Cancel(ctx context.Context, name, owner, reason string, opts ...dibs.Option) ([]dibs.Waiter, error) {
	return r.clientOf(name).Cancel(ctx, name, owner, reason, opts...)
}

// ReleaseOwnerUnder frees the owner's claims in every area under the prefix.
func (r *Router) ReleaseOwnerUnder(ctx context.Context, owner, prefix string) (freed []dibs.Hold, err error) {
	for _, area := range r.areas(prefix) {
		holds, err := area.client.ReleaseOwnerUnder(ctx, owner, area.prefix)
		freed = append(freed, holds...)
		if err != nil {
			return freed, err
		}
	}
	return freed, nil
}

// Ready asks both clients, since only the one with the PHP keys needs a Redis that evicts nothing.
func (r *Router) Ready(ctx context.Context) error {
	if err := r.Client.Ready(ctx); err != nil || r.php == nil {
		return err
	}
	return r.php.Ready(ctx)
}

// Break goes to the name's client.
func (r *Router) Break(ctx context.Context, name string, fence int64, reason string, opts ...dibs.Option) error {
	return r.clientOf(name).Break(ctx, name, fence, reason, opts...)
}

// ForceBreak goes to the name's client.
func (r *Router) ForceBreak(ctx context.Context, name, reason string, opts ...dibs.Option) ([]dibs.Hold, error) {
	return r.clientOf(name).ForceBreak(ctx, name, reason, opts...)
}
