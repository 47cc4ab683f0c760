package dibshttp

import (
	"net/http"

	"github.com/danielgtaylor/huma/v2"
)

// addAPI is the table of routes.
func (h *Handler) addAPI() {
	post(h, "claim", "Claim a lock", h.claim)
	post(h, "claim-all", "Claim all of several locks, or none", h.claimAll)
	post(h, "claim-any", "Claim the first of several locks that is free", h.claimAny)
	post(h, "acquire", "Take a lease, which excludes also the same owner's other calls", h.acquire)
	post(h, "renew", "Move the expiry of a claim or lease later", h.renew)
	post(h, "check", "Ask whether a claim or lease is still held", h.check)
	post(h, "release", "Free a claim or lease", h.release)
	post(h, "release-owner", "Free all the claims of an owner", h.releaseOwner)
	post(h, "take-over", "End a hold, and claim the lock in its place", h.takeOver)
	post(h, "cancel", "Take an owner out of a queue", h.cancel)
	post(h, "break", "End a hold", h.breakHold)
	get(h, "locks", "Read locks by name, or list those that are held", h.readLocks,
		namesParam(false), param("prefix", "Of the names to list."), param("owner", "Of any holder."),
		param("cursor", "The next_cursor of the page before."))
	get(h, "overview", "Search the held locks as the web page does, from a list that all callers share", viewed(h.console.Overview),
		param("search", "Words that the name, or a holder's or waiter's owner, host or note, must contain, in any case."),
		param("owner", "The exact id of a holder or waiter."),
		param("only", `"mine", or "queued" for the locks that someone waits for.`), param("offset", "How many to skip."))
	get(h, "history", "List past and present holds, newest first", h.history,
		param("name", "Of one lock."), param("prefix", "Of the names, in place of name."), param("owner", "Of the holds."),
		param("since", "An RFC 3339 time, or a duration back from now such as 90m or 7d."),
		param("ended", `"true" leaves out the holds that last.`), param("cursor", "The next_cursor of the page before."))
	get(h, "jobs", "List jobs and leaders, with how their runs ended", viewed(h.console.Jobs),
		param("search", "Words that the name must contain, in any case."), param("offset", "How many to skip."))
	get(h, "top", "List the locks that were most waited for", viewed(h.console.Top), param("hours", "How far back to count: 1 to 168, and 24 by default."))
	get(h, "me", "Ask who the service takes the caller for", h.me)

	events := h.add(http.MethodGet, "events", "Follow locks", []*huma.Param{namesParam(true)}, h.events)
	events.Responses["200"] = &huma.Response{
		Description: `Server-sent events: "lock" with a Lock for each state, and "unavailable" with a Problem in an outage.`,
		Content:     map[string]*huma.MediaType{"text/event-stream": {Schema: &huma.Schema{Type: huma.TypeString}}},
	}
	h.routes["/healthz"] = route{http.MethodGet, h.healthy}
	h.routes["/readyz"] = route{http.MethodGet, h.ready}
}
