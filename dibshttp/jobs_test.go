package dibshttp_test

import (
	"context"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp"
)

func succeed() error { return nil }

func TestJobsComeFromTheHistoryAndThenFollowIt(t *testing.T) {
	s, proxy := startBehindProxy(t)
	ada := s.user("ada")
	s.runJob("backup", func() error { return exitStatus(3) })
	for range 13 {
		s.runJob("backup", succeed)
	}
	hold(t, s.locks, "order/9", "bob")
	ada.until("/v1/jobs", "jobs.0.recent.#", "12").has("found", "1")
	ada.until("/v1/jobs", "jobs.0.holder", "<nil>")
	ada.until("/v1/jobs", "jobs.0.last_success.exit_status", "0").has("jobs.0.last_failure.exit_status", "3")

	// What ends while the service is cut off is not missed.
	proxy.Cut()
	ada.until("/v1/jobs", "code", "unavailable")
	elsewhere := &service{t: t, locks: connect(t, s.redis.Client())}
	elsewhere.runJob("reindex", func() error { return exitStatus(4) })
	proxy.Heal()
	ada.until("/v1/jobs", "found", "2")
	ada.until("/v1/jobs", "jobs.0.recent.#", "1").has("jobs.0.name", "reindex")
	ada.until("/v1/jobs", "jobs.0.last_failure.exit_status", "4").has("jobs.0.last_success", "<nil>")
	ada.get("/v1/jobs?search=BACK").has("found", "1")
}

func TestABrokenRunIsAFailure(t *testing.T) {
	s := start(t)
	ada := s.user("ada")
	s.background(func(ctx context.Context) {
		_ = s.locks.Do(ctx, "backup", func(ctx context.Context, _ int64) error { <-ctx.Done(); return nil }, dibs.Job(), dibs.Owner("cron"))
	})
	fence := ada.until("/v1/jobs", "jobs.0.holder.owner", "cron").has("jobs.0.role", "job").number("jobs.0.holder.fence")
	s.admin().post("break", `"name":"backup","fence":%d,"reason":"Stuck"`, fence).ok()
	ada.until("/v1/jobs", "jobs.0.last_failure.reason", "Stuck").has("jobs.0.last_success", "<nil>")
}

func TestARunHasSucceededWhileItsMinimumHoldLasts(t *testing.T) {
	s := start(t)
	ada := s.user("ada")
	ada.until("/v1/jobs", "found", "0")
	s.runJob("backup", succeed, dibs.MinHold(time.Hour))
	ada.until("/v1/jobs", "jobs.0.last_success.exit_status", "0")
	ada.until("/v1/jobs", "jobs.0.holder.finished", "true").has("jobs.0.recent.#", "1")
}

func TestTopCountsEachWaitOnce(t *testing.T) {
	s := start(t)
	ada := s.user("ada")
	hold(t, s.locks, "quiet", "bob")
	hold(t, s.locks, "busy", "bob")
	granted := s.queue("busy", "lin", "alan")
	ada.until("/v1/top", "locks.0.waiting", "2").has("locks.#", "1").has("locks.0.waits", "2")
	noError(t, s.locks.Release(bg, "busy", "bob"))
	for range 2 {
		noError(t, s.locks.Release(bg, "busy", receive(t, granted)))
	}
	ada.until("/v1/overview", "held", "1")
	ada.until("/v1/top", "locks.0.waits", "2").has("locks.0.waiting", "0")
	for _, hours := range []string{"0", "169", "1h"} {
		ada.get("/v1/top?hours="+hours).refused(400, "invalid", "from 1 to 168")
	}
}

func TestSearchAndTopSeeAllOfALongQueue(t *testing.T) {
	s := start(t)
	ada := s.user("ada")
	hold(t, s.locks, "import", "bob")
	s.crowd("import", "worker", 129)
	s.awaitWaiting("import", 129)
	s.crowd("import", "straggler", 1)
	ada.until("/v1/top", "locks.0.waiting", "130").has("locks.0.waits", "130")
	ada.until("/v1/overview?search=straggler", "found", "1")
	ada.until("/v1/overview?owner=straggler", "found", "1")
}

func TestJobsAndTopKeepToTheCallersPrefixes(t *testing.T) {
	s := start(t)
	for _, name := range []string{"shop/sync", "payroll/run"} {
		s.runJob(name, succeed)
		hold(t, s.locks, name, "bob")
		s.queue(name, "lin")
	}
	s.admin().until("/v1/top", "locks.#", "2")
	s.admin().until("/v1/jobs", "found", "2")
	ada := s.as(dibshttp.Caller{Owner: "ada", Prefixes: []string{"shop/"}})
	equal(t, ada.get("/v1/top").names(), "shop/sync")
	ada.get("/v1/jobs").has("found", "1").has("jobs.0.name", "shop/sync")
}
