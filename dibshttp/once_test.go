package dibshttp_test

import (
	"context"
	"testing"
)

func TestAKeyIsDoneOnlyAfterAReleaseWithStatusZero(t *testing.T) {
	s := start(t)
	worker := s.worker("worker")
	const job = `"name":"migrate","key":"v41"`
	for _, ending := range []string{``, `,"exit_status":3`, `,"exit_status":0`} {
		lease := worker.post("acquire", job).ok().has("role", "job").has("key", "v41").at("lease")
		worker.post("release", `"name":"migrate","lease":%q%s`, lease, ending).ok()
	}
	worker.post("acquire", job).refused(409, "done", "migrate")
	worker.get("/v1/history?name=migrate").has("holds.0.exit_status", "0").has("holds.1.exit_status", "3")

	ran, err := s.locks.Once(bg, "migrate", "v41", func(context.Context, int64) error { return nil })
	noError(t, err)
	equal(t, ran, false)
}

func TestAPeriodGoesByTheCallersClockAndZone(t *testing.T) {
	worker := start(t).worker("worker")
	for fields, key := range map[string]string{
		`"every":"1d","at":"2027-03-14T23:30:00Z"`:                   "2027-03-14",
		`"every":"1d","at":"2027-03-15T00:30:00+01:00"`:              "2027-03-15",
		`"every":"1d","at":"2027-03-15T23:30:00Z","tz":"Asia/Tokyo"`: "2027-03-16",
		`"every":"1mo","at":"2027-03-14T23:30:00Z"`:                  "2027-03",
		`"every":"5m","at":"2027-03-14T23:34:59.999Z"`:               "2027-03-14T23:30:00Z",
	} {
		lease := worker.post("acquire", `"name":%q,%s`, key, fields).ok().has("key", key).at("lease")
		worker.post("release", `"name":%q,"lease":%q,"exit_status":0`, key, lease).ok()
		worker.post("acquire", `"name":%q,%s`, key, fields).refused(409, "done")
	}
}
