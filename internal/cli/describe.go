package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dibs/dibs"
)

// none stands in a table for what is unknown or absent.
const none = "-"

func who(owner, ownerName string) string {
	if ownerName != "" {
		return fmt.Sprintf("%s (%s)", ownerName, owner)
	}
	return cmp.Or(owner, "unknown")
}

// holder names the host too, unless the owner's id does.
func holder(h dibs.Hold) string {
	if h.Host != "" && !strings.HasPrefix(h.Owner, h.Host+":") {
		return who(h.Owner, h.OwnerName) + " on " + h.Host
	}
	return who(h.Owner, h.OwnerName)
}

// heldBy says in a few words who has the lock.
func heldBy(lock dibs.Lock) string {
	if len(lock.Holders) == 0 {
		return "free"
	}
	h := lock.Holders[0]
	text := "held by " + holder(h)
	if lock.Held > 1 {
		text += fmt.Sprintf(" and %d more", lock.Held-1)
	}
	return text
}

func withStatus(h dibs.Hold) string {
	if h.ExitStatus == nil {
		return ""
	}
	return fmt.Sprintf(" with exit status %d", *h.ExitStatus)
}

// kindAndState is for a table, in which a job that has ended must not seem to run.
func kindAndState(h dibs.Hold) string {
	switch {
	case h.Abandoned:
		return "Abandoned"
	case !h.Finished:
		return kindOf(h)
	case h.ExitStatus == nil:
		return "Finished"
	}
	return fmt.Sprintf("Finished (%d)", *h.ExitStatus)
}

func kindOf(h dibs.Hold) string {
	switch {
	case h.Limit == dibs.Unlimited:
		return "shared"
	case h.Limit > 0:
		return fmt.Sprintf("%d of %d", max(h.Take, 1), h.Limit)
	}
	return cmp.Or(string(h.Role), string(h.Kind))
}

func fenceOf(h dibs.Hold) string {
	if h.Fence == 0 {
		return none
	}
	return strconv.FormatInt(h.Fence, 10)
}

// age goes by the server's clock alone, so that this host's may be wrong.
func age(h dibs.Hold) (d time.Duration, known bool) {
	if h.Since.IsZero() || h.Expires.IsZero() {
		return 0, false
	}
	return h.Expires.Add(-h.Left).Sub(h.Since), true
}

func heldFor(h dibs.Hold) string {
	if d, known := age(h); known {
		return span(d.Truncate(time.Second))
	}
	return none
}

func timeLeft(h dibs.Hold) string {
	if h.Expires.IsZero() {
		return "no expiry"
	}
	return span(h.Left)
}

func localTime(t time.Time) string { return t.Local().Format(time.DateTime + " MST") }

// holdTable has a row for each hold.
func holdTable(holds ...dibs.Hold) string {
	rows := [][]string{{"NAME", "OWNER", "FENCE", "HELD", "LEFT"}}
	for _, h := range holds {
		rows = append(rows, []string{shown(h.Name), who(h.Owner, h.OwnerName), fenceOf(h), heldFor(h), timeLeft(h)})
	}
	return table(rows)
}

// queueTable has a row for each waiter, after an empty line.
func queueTable(waiters []dibs.Waiter) string {
	if len(waiters) == 0 {
		return ""
	}
	rows := [][]string{{"PLACE", "WAITER", "HOST", "SINCE", "RULES", "NOTE"}}
	for i, w := range waiters {
		rows = append(rows, []string{strconv.Itoa(i + 1), who(w.Owner, w.OwnerName), cmp.Or(w.Host, none), localTime(w.Since), rulesOf(w), w.Note})
	}
	return "\n" + table(rows)
}

// rulesOf says what a waiter has asked for beyond a plain turn.
func rulesOf(w dibs.Waiter) string {
	var rules []string
	if w.Priority != 0 {
		rules = append(rules, fmt.Sprintf("priority %d", w.Priority))
	}
	if w.Take > 1 {
		rules = append(rules, fmt.Sprintf("take %d", w.Take))
	}
	if w.Supersede {
		rules = append(rules, "supersede")
	}
	return cmp.Or(strings.Join(rules, ", "), none)
}

// span gives a duration in its two largest units, in a form that flags accept.
func span(d time.Duration) string {
	const day = 24 * time.Hour
	two := func(large, small time.Duration, largeUnit, smallUnit string) string {
		d = d.Round(small)
		if rest := d % large / small; rest > 0 {
			return fmt.Sprintf("%d%s%d%s", d/large, largeUnit, int64(rest), smallUnit)
		}
		return fmt.Sprintf("%d%s", d/large, largeUnit)
	}
	switch {
	case d < time.Second:
		return max(d, 0).Round(time.Millisecond).String()
	case d < 10*time.Second:
		return d.Round(100 * time.Millisecond).String()
	case d.Round(time.Second) < time.Minute:
		return d.Round(time.Second).String()
	case d.Round(time.Second) < time.Hour:
		return two(time.Minute, time.Second, "m", "s")
	case d.Round(time.Minute) < day:
		return two(time.Hour, time.Minute, "h", "m")
	}
	return two(day, time.Hour, "d", "h")
}
