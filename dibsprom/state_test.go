package dibsprom_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp"
	"github.com/dibs/dibs/dibsprom"
	"github.com/dibs/dibs/internal/testing/testbed"
)

// watched is a service's metrics, and another program that uses the same Redis.
type watched struct {
	t        *testing.T
	link     *testbed.Proxy
	other    *dibs.Client
	registry *prometheus.Registry
}

func watch(t *testing.T, labels dibsprom.Labels) watched {
	t.Parallel()
	server := testbed.Start(t)
	open := func(url string) *dibs.Client {
		locks := must(dibs.Open(url, dibs.NoRestartPause(), dibs.Logger(slog.New(slog.DiscardHandler))))
		t.Cleanup(func() { _ = locks.Close() })
		return locks
	}
	w := watched{t, testbed.StartProxy(t, server.Addr), open(server.URL()), prometheus.NewPedanticRegistry()}
	api := must(dibshttp.New(open(w.link.URL()), func(*http.Request) (dibshttp.Caller, error) { return dibshttp.Caller{}, nil }))
	t.Cleanup(api.Close)
	w.registry.MustRegister(must(dibsprom.NewState(api, labels)))
	return w
}

// scrape gives each series under its name and the values of its labels, such as "dibs_holds,claim,order/".
func (w watched) scrape() map[string]float64 {
	series := map[string]float64{}
	for _, family := range must(w.registry.Gather()) {
		for _, m := range family.GetMetric() {
			key := family.GetName()
			for _, label := range m.GetLabel() {
				key += "," + label.GetValue()
			}
			series[key] = m.GetGauge().GetValue() + m.GetCounter().GetValue()
		}
	}
	return series
}

// await gives the first scrape that has these values.
func (w watched) await(want map[string]float64) (got map[string]float64) {
	w.t.Helper()
	defer func() {
		if w.t.Failed() {
			w.t.Logf("got %v, want %v", got, want)
		}
	}()
	testbed.Eventually(w.t, "the series have their values", func() bool {
		got = w.scrape()
		for key, value := range want {
			if have, ok := got[key]; !ok || have != value {
				return false
			}
		}
		return true
	})
	return got
}

var (
	up   = map[string]float64{"dibs_state_up": 1}
	long = dibs.TTL(time.Hour)
)

func TestHoldsAndWaitersAreCountedWhoeverTookThem(t *testing.T) {
	w, ctx := watch(t, dibsprom.Labels{Prefixes: []string{"order/big/", "order/", "order/"}}), t.Context()
	before := len(w.await(up))
	must(w.other.ClaimAll(ctx, []string{"order/1", "order/2", "order/big/3", "secret"}, "ada", long))
	must(w.other.Acquire(ctx, "read", dibs.Shared()))
	must(w.other.Acquire(ctx, "read", dibs.Shared()))
	go func() { _, _ = w.other.Acquire(ctx, "order/1") }()
	go func() {
		_ = w.other.Elect(ctx, "scheduler", func(ctx context.Context, _ int64) error { <-ctx.Done(); return nil })
	}()
	got := w.await(map[string]float64{
		"dibs_holds,claim,order/": 2, "dibs_holds,claim,order/big/": 1, "dibs_holds,claim,": 1, "dibs_holds,lease,": 2, "dibs_holds,leader,": 1,
		"dibs_waiters,order/": 1, "dibs_waiters,": 0, "dibs_oldest_hold_seconds,lease,order/": 0,
	})
	if age := got["dibs_oldest_hold_seconds,claim,order/"]; age <= 0 || age > 600 || len(got) != before {
		t.Fatalf("the oldest claim is %v s old, and %d series became %d", age, before, len(got))
	}
}

func TestLossesAreCountedOnce(t *testing.T) {
	w, ctx := watch(t, dibsprom.Labels{Prefixes: []string{"order/"}}), t.Context()
	must(w.other.Claim(ctx, "order/0", "ada"))
	must(w.other.ForceBreak(ctx, "order/0", "before the first scrape"))
	w.await(up)
	holds := must(w.other.ClaimAll(ctx, []string{"order/1", "order/2", "order/3"}, "ada", long))
	must(0, w.other.Release(ctx, "order/3", "ada"))
	must(0, w.other.Break(ctx, "order/1", holds[0].Fence, "stuck"))
	must(w.other.TakeOver(ctx, "order/2", "bob", holds[1].Fence, "mine", long))
	_, _, err := w.other.AcquireDetached(ctx, "import", "worker", dibs.TTL(time.Second))
	must(0, err)
	w.await(map[string]float64{
		"dibs_lost_holds_total,claim,broken,order/": 1, "dibs_lost_holds_total,claim,taken-over,order/": 1,
		"dibs_lost_holds_total,lease,expired,": 1, "dibs_lost_holds_total,claim,expired,order/": 0,
	})
}

func TestOnlyTheListedJobsHaveTheirLastRuns(t *testing.T) {
	w := watch(t, dibsprom.Labels{Jobs: []string{"backup", "never"}})
	run := func(name string, result error, opts ...dibs.Option) {
		if err := w.other.Do(t.Context(), name, func(context.Context, int64) error { return result }, append(opts, dibs.Job())...); !errors.Is(err, result) {
			t.Fatal(err)
		}
	}
	began := float64(time.Now().Unix())
	run("backup", errors.New("disk full"))
	run("secret", nil)
	const success, failure = "dibs_job_last_success_timestamp_seconds,", "dibs_job_last_failure_timestamp_seconds,"
	got := w.await(map[string]float64{success + "backup": 0, success + "never": 0})
	if _, shown := got[success+"secret"]; shown || got[failure+"backup"] < began {
		t.Fatalf("got %v", got)
	}
	run("backup", nil, dibs.MinHold(time.Hour))
	testbed.Eventually(t, "the success shows", func() bool { return w.scrape()[success+"backup"] >= began })
	w.await(map[string]float64{"dibs_holds,job,": 1, "dibs_oldest_hold_seconds,job,": 0})
}

func TestAJobsRecordIsReportedWithoutAHistory(t *testing.T) {
	w, ctx := watch(t, dibsprom.Labels{Jobs: []string{"invoices"}}), t.Context()
	must(0, w.other.SetRetention(ctx, dibs.Retention{}))
	began := float64(time.Now().Unix())
	must(w.other.OncePer(ctx, "invoices", dibs.Month, func(context.Context, int64) error { return nil }))
	must(0, w.other.Skip(ctx, "invoices", "no such program", dibs.Every(dibs.Month)))
	testbed.Eventually(t, "the success and the skipped run show", func() bool {
		got := w.scrape()
		return got["dibs_job_last_success_timestamp_seconds,invoices"] >= began && got["dibs_job_last_skipped_timestamp_seconds,not-started,invoices"] >= began
	})
	w.await(map[string]float64{"dibs_job_period_seconds,invoices": 31 * 24 * 3600, "dibs_job_last_failure_timestamp_seconds,invoices": 0})
}

func TestAnOutageLeavesOutWhatIsNotKnown(t *testing.T) {
	w := watch(t, dibsprom.Labels{Jobs: []string{"backup"}})
	must(w.other.Claim(t.Context(), "a", "ada", long))
	w.await(map[string]float64{"dibs_holds,claim,": 1})
	w.link.Cut()
	must(w.other.ForceBreak(t.Context(), "a", "meanwhile"))
	testbed.Eventually(t, "only the counters are left", func() bool {
		for key, value := range w.scrape() {
			if !strings.HasPrefix(key, "dibs_lost_holds_total") && (key != "dibs_state_up" || value != 0) {
				return false
			}
		}
		return true
	})
	w.link.Heal()
	w.await(map[string]float64{"dibs_state_up": 1, "dibs_holds,claim,": 0, "dibs_lost_holds_total,claim,broken,": 1})
}

func TestTheAlertRulesUseOnlyMetricsThatExist(t *testing.T) {
	exist := map[string]bool{}
	for key := range watch(t, dibsprom.Labels{Jobs: []string{"backup"}}).await(up) {
		name, _, _ := strings.Cut(key, ",")
		exist[name] = true
	}
	for _, name := range regexp.MustCompile(`dibs_\w+`).FindAllString(string(must(os.ReadFile("../deploy/alerts.yaml"))), -1) {
		if !exist[name] {
			t.Errorf("there is no metric %s", name)
		}
	}
}

func TestBadLabelsAreRefused(t *testing.T) {
	for _, label := range []string{"", "\xff", "order/*"} {
		if _, err := dibsprom.NewState(nil, dibsprom.Labels{Prefixes: []string{label}}); err == nil {
			t.Errorf("%q is accepted", label)
		}
	}
}
