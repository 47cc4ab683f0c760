package dibshttp

import (
	"cmp"
	"time"
	_ "time/tzdata" // callers name their zones, and many containers have no zone files

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp/internal/library"
	"github.com/dibs/dibs/internal/wire"
)

// onceTerms make a lease that of a job which runs once.
type onceTerms struct {
	Key      *id     `json:"key,omitempty" doc:"Refuse with the code done if a lease with this key was released with exit_status 0."`
	Every    *string `json:"every,omitempty" doc:"In place of key: the same for the present period of this length, such as 5m, 1d, 1w or 1mo."`
	At       *string `json:"at,omitempty" doc:"With every: the RFC 3339 time by the clock that fired the job. The default is now."`
	Zone     *string `json:"tz,omitempty" doc:"With every: the time zone of the periods, such as Europe/Berlin. The default is the offset in at, or UTC."`
	Remember *whole  `json:"remember_ms,omitempty" minimum:"1" maximum:"316224000000" doc:"How long a success counts. The default is 30 days, or two periods."`
}

func (o onceTerms) options(c call) (opts []dibs.Option, _ error) {
	switch {
	case o == onceTerms{}:
		return nil, nil
	case c.role() == RoleUser:
		return nil, forbidden("a job that runs once needs the role service or admin, since its success keeps others from running it")
	case (o.Key == nil) == (o.Every == nil):
		return nil, library.Invalid("key", "a job that runs once takes either key or every")
	case o.Every == nil && (o.At != nil || o.Zone != nil):
		return nil, library.Invalid("every", "is required with at or tz")
	case o.Remember != nil:
		opts = append(opts, dibs.Remember(o.Remember.millis()))
	}
	if o.Key != nil {
		return append(opts, dibs.Key(o.Key.text())), nil
	}
	period, err := wire.ParsePeriod(*o.Every)
	if err != nil {
		return nil, library.Invalid("every", "%v", err)
	}
	at, err := o.moment()
	return append(opts, dibs.Every(period), dibs.At(at)), err
}

// moment gives when the job was fired, in the zone of its schedule. The service's own zone plays no part.
func (o onceTerms) moment() (at time.Time, err error) {
	at = time.Now().UTC()
	if o.At != nil {
		at, err = time.ParseInLocation(time.RFC3339, *o.At, time.UTC)
	}
	if err != nil {
		return at, library.Invalid("at", "must be an RFC 3339 time such as 2026-03-01T14:30:00+01:00, got %.100q", *o.At)
	}
	if o.Zone == nil {
		return at, nil
	}
	zone, err := time.LoadLocation(cmp.Or(*o.Zone, "Local"))
	if err != nil || zone == time.Local {
		return at, library.Invalid("tz", "the time zone %.100q cannot be loaded; use a name such as Europe/Berlin", *o.Zone)
	}
	return at.In(zone), nil
}
