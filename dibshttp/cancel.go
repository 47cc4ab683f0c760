package dibshttp

import (
	"context"
	"log/slog"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp/internal/library"
)

type cancelRequest struct {
	target
	Owner  id     `json:"owner" doc:"Whose places in the queue to remove. The role user may name only itself."`
	Reason string `json:"reason,omitempty" doc:"For the waiter: up to 1 KiB."`
}

type cancelled struct {
	Cancelled int `json:"cancelled" doc:"How many waiters were removed."`
}

func (h *Handler) cancel(ctx context.Context, c call, r cancelRequest) (removed cancelled, err error) {
	name := string(r.Name)
	defer func() {
		h.audit(c, "cancel", slog.String("name", clip(name, library.MaxName)), err,
			"owner", clip(string(r.Owner), library.MaxOwner), "reason", clip(r.Reason, library.MaxText), "cancelled", removed.Cancelled)
	}()
	owner, err := c.actAs(&r.Owner, name)
	if err != nil {
		return cancelled{}, err
	}
	waiters, err := h.locks.Cancel(ctx, name, owner, r.Reason, dibs.Owner(c.Owner), dibs.OwnerName(c.Name))
	h.changed(err, name)
	return cancelled{len(waiters)}, err
}
