package dibshttp

import (
	"context"
	"net/url"
	"time"
)

type me struct {
	Owner     string     `json:"owner"`
	Name      string     `json:"name,omitempty"`
	Role      Role       `json:"role" enum:"user,service,admin"`
	Prefixes  []string   `json:"prefixes" nullable:"true" doc:"Null for every name."`
	ExpiresAt *time.Time `json:"expires_at"`
}

func (h *Handler) me(_ context.Context, c call, _ url.Values) (me, error) {
	who := me{Owner: c.Owner, Name: c.Name, Role: c.role(), Prefixes: c.Prefixes}
	if !c.Expires.IsZero() {
		who.ExpiresAt = new(c.Expires.UTC())
	}
	return who, nil
}
