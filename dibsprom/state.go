package dibsprom

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/dibs/dibs"
)

// scrapeTime is below Prometheus's usual timeout, so that an outage is reported as one.
const scrapeTime = 5 * time.Second

// A Source knows the state of Redis. The Handler of package dibshttp is one.
type Source interface {
	// Held gives every held lock, or an error if that is not known to be current.
	Held(context.Context) ([]dibs.Lock, error)
	// JobRecords gives the record of every job.
	JobRecords(context.Context) ([]dibs.JobRecord, error)
	// OnEnd has f called for each hold that ends from now on.
	OnEnd(f func(dibs.Entry))
}

// Labels lists the only names that the metrics of a [State] show, which bounds the
// number of series.
type Labels struct {
	// Prefixes are told apart. A lock counts under the longest that fits, or under "".
	Prefixes []string
	// Jobs are the names of those whose last runs are reported.
	Jobs []string
}

var (
	kinds  = []string{string(dibs.KindClaim), string(dibs.KindLease), string(dibs.RoleJob), string(dibs.RoleLeader), string(dibs.KindForeign)}
	losses = []dibs.Outcome{dibs.OutcomeExpired, dibs.OutcomeBroken, dibs.OutcomeTakenOver}

	upDesc      = gauge("dibs_state_up", "Whether the state of Redis could be read.")
	holdsDesc   = gauge("dibs_holds", "Holds that last now, whoever took them.", "prefix", "kind")
	oldestDesc  = gauge("dibs_oldest_hold_seconds", "Age of the oldest hold whose work has not finished.", "prefix", "kind")
	waitersDesc = gauge("dibs_waiters", "Callers who wait for a held lock.", "prefix")
	successDesc = gauge("dibs_job_last_success_timestamp_seconds", "When the job last succeeded, or 0 if it never has.", "name")
	failureDesc = gauge("dibs_job_last_failure_timestamp_seconds", "When the job last failed, or 0 if it never has.", "name")
	skippedDesc = gauge("dibs_job_last_skipped_timestamp_seconds", "When a run of the job was last skipped, if one has been.", "name", "cause")
	periodDesc  = gauge("dibs_job_period_seconds", "The period of the job, or 0 if it has none.", "name")
)

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

// State is a [prometheus.Collector] of the locks in Redis, whoever took them. It
// costs Redis nothing before the first scrape.
type State struct {
	source   Source
	prefixes []string // sorted, and so starting with ""
	jobs     []string
	lost     *prometheus.CounterVec
	follow   sync.Once
}

// NewState makes the collector. It fails for a label that is empty or not UTF-8.
func NewState(source Source, labels Labels) (*State, error) {
	for _, label := range slices.Concat(labels.Prefixes, labels.Jobs) {
		if label == "" || !utf8.ValidString(label) || strings.HasSuffix(label, "*") {
			return nil, fmt.Errorf("the metrics need a prefix or a job's name in UTF-8, with no wildcard: got %q", label)
		}
	}
	distinct := func(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }
	s := &State{source: source, prefixes: append([]string{""}, distinct(labels.Prefixes)...), jobs: distinct(labels.Jobs)}
	s.lost = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "dibs_lost_holds_total", Help: "Holds that ended without a release, whoever took them.",
	}, []string{"prefix", "kind", "outcome"})
	// A rate needs the zero before the first loss.
	for _, g := range s.groups() {
		for _, outcome := range losses {
			s.lost.WithLabelValues(g.prefix, g.kind, string(outcome))
		}
	}
	return s, nil
}

// A group is the holds that share their labels.
type group struct{ prefix, kind string }

func (s *State) groups() (all []group) {
	for _, prefix := range s.prefixes {
		for _, kind := range kinds {
			all = append(all, group{prefix, kind})
		}
	}
	return all
}

func (s *State) prefixOf(name string) (longest string) {
	for _, prefix := range s.prefixes {
		if strings.HasPrefix(name, prefix) {
			longest = prefix
		}
	}
	return longest
}

// kindOf tells jobs and leaders from other leases.
func kindOf(hold dibs.Hold) string { return cmp.Or(string(hold.Role), string(hold.Kind)) }

func (s *State) ended(e dibs.Entry) {
	if kind := kindOf(e.Hold); slices.Contains(losses, e.Outcome) && slices.Contains(kinds, kind) {
		s.lost.WithLabelValues(s.prefixOf(e.Name), kind, string(e.Outcome)).Inc()
	}
}

// Describe is part of [prometheus.Collector].
func (s *State) Describe(descriptions chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{upDesc, holdsDesc, oldestDesc, waitersDesc, successDesc, failureDesc, skippedDesc, periodDesc} {
		descriptions <- desc
	}
	s.lost.Describe(descriptions)
}

// Collect is part of [prometheus.Collector]. What it cannot read it leaves out.
func (s *State) Collect(metrics chan<- prometheus.Metric) {
	s.follow.Do(func() { s.source.OnEnd(s.ended) })
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTime)
	defer cancel()
	up := 0.0
	if s.collectHolds(ctx, metrics) == nil && s.collectJobs(ctx, metrics) == nil {
		up = 1
	}
	report(metrics, upDesc, up)
	s.lost.Collect(metrics)
}

func report(metrics chan<- prometheus.Metric, desc *prometheus.Desc, value float64, labels ...string) {
	metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

func (s *State) collectHolds(ctx context.Context, metrics chan<- prometheus.Metric) error {
	locks, err := s.source.Held(ctx)
	if err != nil {
		return err
	}
	holds, waiters, oldest := map[group]int{}, map[string]int{}, map[group]time.Duration{}
	for _, lock := range locks {
		g := group{prefix: s.prefixOf(lock.Name)}
		waiters[g.prefix] += lock.Waiting
		for _, hold := range lock.Holders {
			g.kind = kindOf(hold)
			holds[g]++
			if !hold.Finished && !hold.Since.IsZero() {
				oldest[g] = max(oldest[g], time.Since(hold.Since))
			}
		}
		holds[g] += lock.Held - len(lock.Holders) // a shared lock does not list all of very many
	}
	for _, g := range s.groups() {
		report(metrics, holdsDesc, float64(holds[g]), g.prefix, g.kind)
		report(metrics, oldestDesc, oldest[g].Seconds(), g.prefix, g.kind)
	}
	for _, prefix := range s.prefixes {
		report(metrics, waitersDesc, float64(waiters[prefix]), prefix)
	}
	return nil
}

func (s *State) collectJobs(ctx context.Context, metrics chan<- prometheus.Metric) error {
	records, err := s.source.JobRecords(ctx)
	if err != nil {
		return err
	}
	byName := map[string]dibs.JobRecord{}
	for _, record := range records {
		byName[record.Name] = record
	}
	for _, name := range s.jobs {
		job := byName[name]
		report(metrics, successDesc, endOf(job.Success), name)
		report(metrics, failureDesc, endOf(job.Failure), name)
		report(metrics, periodDesc, job.Period.Round(time.Millisecond).Seconds(), name)
		if job.Skipped != nil {
			report(metrics, skippedDesc, endOf(job.Skipped), name, string(job.Skipped.Cause))
		}
	}
	return nil
}

func endOf(run *dibs.Entry) float64 {
	if run == nil {
		return 0
	}
	return float64(run.Ended.Unix())
}
