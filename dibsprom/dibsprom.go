// Package dibsprom has two collectors for Prometheus. [State] reports the locks in
// Redis, whoever took them. [Metrics] counts one client's events:
//
//	dibs_grants_total{kind}
//	dibs_refusals_total{kind}
//	dibs_failures_total{kind, cause}    cause: cancelled, invalid, unavailable
//	dibs_losses_total{kind, cause}      cause: taken, lapsed
//	dibs_displacements_total
//	dibs_wait_seconds{kind, outcome}    outcome: granted, refused, failed
//	dibs_hold_seconds{kind}
//
// There, kind is lease or claim. No name or owner is ever a label, so the number of
// series is fixed.
package dibsprom

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/dibs/dibs"
)

// Metrics is a [prometheus.Collector]. Register it, and give its Observe to
// [dibs.Observe]. Several clients may share one.
type Metrics struct {
	grants, refusals, failures, losses *prometheus.CounterVec
	displacements                      prometheus.Counter
	waits, holds                       *prometheus.HistogramVec
}

// New makes the metrics, with each series at zero.
func New() *Metrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	seconds := func(name, help string, labels ...string) *prometheus.HistogramVec {
		buckets := prometheus.ExponentialBuckets(0.001, 4, 12) // 1 ms to 70 minutes
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
	}
	m := &Metrics{
		grants:   counter("dibs_grants_total", "Holds granted, also claims that were asked for again.", "kind"),
		refusals: counter("dibs_refusals_total", "Calls refused as busy, at once or when the wait ran out.", "kind"),
		failures: counter("dibs_failures_total", "Calls for a lock that were neither granted nor refused.", "kind", "cause"),
		losses:   counter("dibs_losses_total", "Holds found to be lost.", "kind", "cause"),
		displacements: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "dibs_displacements_total", Help: "Breaks and take-overs made.",
		}),
		waits: seconds("dibs_wait_seconds", "Time from asking for a lock to the outcome.", "kind", "outcome"),
		holds: seconds("dibs_hold_seconds", "Time from a grant to its release, or to a lease's loss.", "kind"),
	}
	// A rate needs the zero before the first event.
	for _, kind := range []string{string(dibs.KindLease), string(dibs.KindClaim)} {
		m.grants.WithLabelValues(kind)
		m.refusals.WithLabelValues(kind)
		m.holds.WithLabelValues(kind)
		for _, cause := range []string{"cancelled", "invalid", "unavailable"} {
			m.failures.WithLabelValues(kind, cause)
		}
		for _, cause := range []string{"taken", "lapsed"} {
			m.losses.WithLabelValues(kind, cause)
		}
		for _, outcome := range []dibs.EventType{dibs.EventGranted, dibs.EventRefused, dibs.EventFailed} {
			m.waits.WithLabelValues(kind, string(outcome))
		}
	}
	return m
}

// Observe counts one event.
func (m *Metrics) Observe(e dibs.Event) {
	kind := string(e.Kind)
	switch e.Type {
	case dibs.EventGranted:
		m.grants.WithLabelValues(kind).Inc()
	case dibs.EventRefused:
		m.refusals.WithLabelValues(kind).Inc()
	case dibs.EventFailed:
		m.failures.WithLabelValues(kind, failureCause(e.Err)).Inc()
	case dibs.EventLost:
		m.losses.WithLabelValues(kind, lossCause(e.Err)).Inc()
	case dibs.EventDisplaced:
		m.displacements.Inc()
	}
	if e.Waited > 0 {
		m.waits.WithLabelValues(kind, string(e.Type)).Observe(e.Waited.Seconds())
	}
	if e.Held > 0 {
		m.holds.WithLabelValues(kind).Observe(e.Held.Seconds())
	}
}

func failureCause(err error) string {
	switch {
	case errors.Is(err, dibs.ErrUnavailable):
		return "unavailable"
	case errors.Is(err, dibs.ErrInvalid):
		return "invalid"
	}
	return "cancelled"
}

func lossCause(err error) string {
	if lost, ok := errors.AsType[*dibs.LostError](err); ok && !lost.At.IsZero() {
		return "taken"
	}
	return "lapsed"
}

func (m *Metrics) all() []prometheus.Collector {
	return []prometheus.Collector{m.grants, m.refusals, m.failures, m.losses, m.displacements, m.waits, m.holds}
}

// Describe is part of [prometheus.Collector].
func (m *Metrics) Describe(descriptions chan<- *prometheus.Desc) {
	for _, c := range m.all() {
		c.Describe(descriptions)
	}
}

// Collect is part of [prometheus.Collector].
func (m *Metrics) Collect(metrics chan<- prometheus.Metric) {
	for _, c := range m.all() {
		c.Collect(metrics)
	}
}
