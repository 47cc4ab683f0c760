package dibshttp

import "log/slog"

// audit logs a call that can end the holds of others. One that failed is logged too,
// because after "unavailable" it may have happened.
func (h *Handler) audit(c call, what string, subject slog.Attr, err error, details ...any) {
	level, outcome := slog.LevelInfo, "done"
	if err != nil {
		level, outcome = slog.LevelWarn, problemOf(err).Code
	}
	h.log.With("outcome", outcome, subject, "by", c.Owner, "role", c.role()).Log(c.r.Context(), level, what, append(details, "remote", c.r.RemoteAddr)...)
}

// clip shortens text that may be past its limit.
func clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return text[:most] + "…"
}
