package dibshttp

import (
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp/internal/library"
)

// The parts that requests are made of.
type (
	target struct {
		Name id `json:"name" doc:"1 to 512 bytes."`
	}
	targets struct {
		Name  *id  `json:"name,omitempty" doc:"1 to 512 bytes."`
		Names []id `json:"names,omitempty" minItems:"1" maxItems:"1000" doc:"In place of name, for a lease on several locks."`
	}
	actor struct {
		Owner *id `json:"owner,omitempty" doc:"The default is the caller. Another needs the role service or admin."`
	}
	place struct {
		Tab id `json:"tab,omitempty" doc:"Tells apart the places where the owner works. It is never shown."`
	}
	lifetime struct {
		TTL *whole `json:"ttl_ms,omitempty" minimum:"100" maximum:"9936000000" doc:"The default is 60,000 for a claim and 30,000 for a lease, or in a renewal the hold's own. The role user may ask for a day, unless the operator says otherwise."`
	}
	terms struct {
		actor
		lifetime
		Note string `json:"note,omitempty" doc:"For others to see: up to 1 KiB."`
	}
	claimTerms struct {
		terms
		place
	}
)

func (t targets) all() ([]string, error) {
	switch {
	case t.Name == nil && t.Names == nil:
		return nil, library.Invalid("name", "is required")
	case t.Name == nil:
		return texts(t.Names), nil
	case t.Names != nil:
		return nil, library.Invalid("names", "cannot be combined with name")
	}
	return []string{t.Name.text()}, nil
}

// ttl gives the option for the TTL that was asked for, within a user's limit. usual
// is what the library would take without one, or 0 if that is the hold's own.
func (h *Handler) ttl(c call, l lifetime, usual time.Duration) ([]dibs.Option, error) {
	switch limited := c.role() == RoleUser; {
	case l.TTL != nil && limited && l.TTL.millis() > h.maxTTL:
		return nil, library.Invalid("ttl_ms", "must be at most %d for the role user, got %.0f", h.maxTTL.Milliseconds(), *l.TTL)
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
	return owner, opts, h.rateLimits.spend(c.r.Context(), c.Caller, costOfName*(len(names)-1))
}

func (h *Handler) resolveClaim(c call, t claimTerms, names ...string) (string, []dibs.Option, error) {
	owner, opts, err := h.resolve(c, t.terms, library.DefaultClaimTTL, names...)
	return owner, append(opts, dibs.Tab(string(t.Tab))), err
}
