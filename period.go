package dibs

import (
	"cmp"
	"context"
	"os"
	"strconv"
	"strings"
	"time"
)

// Month is the period of a calendar month, and 3*Month that of a quarter. It is
// just short of 31 days, which tells it from that period.
const Month = 31*day - time.Nanosecond

const (
	day           = 24 * time.Hour
	longestPeriod = 60 * Month
)

// OncePer is [Client.Once] for the [Period] that it is now by the caller's clock,
// which is the clock that fired the job. It also takes [At]. It replaces the waiters for
// earlier periods of the same length, so a slow run is followed by one catch-up.
//
// A period of more than an hour depends on the time zone. Without At that is the
// process's, and a TZ that Go could not load is an [ErrInvalid].
func (c *Client) OncePer(ctx context.Context, name string, period time.Duration, work func(ctx context.Context, fence int64) error, opts ...Option) (ran bool, err error) {
	o, err := c.leaseOptions("OncePer", useLeaseWait|useOnce|usePeriod, opts)
	err = cmp.Or(err, Every(period).apply(o))
	if err != nil {
		return false, err
	}
	return c.once(ctx, name, work, o)
}

// Every makes a [Handle] that of a job which needs to succeed once in each period, as with [Client.OncePer].
func Every(period time.Duration) Option {
	return Option{"Every", useKey, func(o *options) error {
		o.Period = period
		if period < time.Millisecond || period > longestPeriod {
			return invalid("period", "must be from 1ms to 5 years, got %v", period)
		}
		return nil
	}}
}

// readPeriod gives the ask its key, and has it replace the waiters for earlier periods of that length.
func (o *options) readPeriod() error {
	if o.at.IsZero() {
		o.at = time.Now()
	}
	if o.Period > time.Hour && o.at.Location() == time.Local {
		if err := checkLocalZone(); err != nil {
			return err
		}
	}
	start, layout := periodStart(o.at, o.Period)
	o.Job, o.Remember = start.Format(layout), cmp.Or(o.Remember, min(2*o.Period, longestRemember))
	if o.Supersede == "" {
		o.Supersede, o.Rank = strconv.FormatInt(int64(o.Period), 10), start.UnixMilli()
	}
	return nil
}

// At has [Client.OncePer] run for the period that t is in, by t's time zone:
// At(time.Now().In(zone)) for a schedule that is not in the process's own zone.
func At(t time.Time) Option {
	return Option{"At", usePeriod, func(o *options) error {
		o.at = t
		if t.IsZero() {
			return invalid("time", "must not be zero")
		}
		return nil
	}}
}

// checkLocalZone fails if Go has fallen back to UTC, which it does in silence. A host
// that could load the zone would name another day, and both would run the job.
func checkLocalZone() error {
	name := strings.TrimPrefix(os.Getenv("TZ"), ":")
	meantUTC := name == "" || name == "UTC" || name == "UTC0" || time.Local == time.UTC
	if meantUTC || time.Local.String() != "UTC" {
		return nil
	}
	return invalid("TZ", "the time zone %q cannot be loaded; use a name such as Europe/Berlin (a Go program may need to import time/tzdata)", name)
}

// Period gives the key of the period that t is in: its start.
//
// Whole days and multiples of [Month] go by the date in t's zone. Weeks start on
// Monday, and quarters and years in January. Other periods are counted in UTC, and
// one also starts when summer time does, since that brings a schedule's next run
// forward. So summer time skips no run.
func Period(t time.Time, period time.Duration) string {
	start, layout := periodStart(t, period)
	return start.Format(layout)
}

// periodStart gives a date as its midnight in UTC.
func periodStart(t time.Time, period time.Duration) (start time.Time, layout string) {
	year, month, date := t.Date()
	switch {
	case period > 0 && period%Month == 0:
		months := 12*year + int(month-time.January)
		months -= months % int(period/Month)
		return time.Date(months/12, time.Month(months%12+1), 1, 0, 0, 0, 0, time.UTC), "2006-01"
	case period > 0 && period%day == 0:
		return time.Date(year, month, date, 0, 0, 0, 0, time.UTC).Truncate(period), time.DateOnly
	}
	start = t.Truncate(period)
	_, offsetAtStart := start.Zone()
	_, offset := t.Zone()
	if offset > offsetAtStart {
		start, _ = t.ZoneBounds()
	}
	return start.UTC(), time.RFC3339Nano
}
