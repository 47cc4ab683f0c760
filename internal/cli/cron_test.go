//go:build unix

package cli_test

import (
	"strings"
	"time"

	"github.com/dibs/dibs/internal/testing/testbed"
)

// These zones are 25 hours apart, so they never have the same date.
const farEast, farWest = "Pacific/Kiritimati", "Pacific/Pago_Pago"

// period runs a job, and checks that its key is what want makes of the time in the zone.
func (u *user) period(line, zone string, want func(time.Time) string) {
	u.Helper()
	location, err := time.LoadLocation(zone)
	u.must(err)
	before := want(time.Now().In(location))
	key := u.find(`"key":"(.*?)"`, u.sh(line+" --json $L -- true").exits(0).stderr.String())
	if key != before { // unless a period has just begun
		u.equal("the period of "+line, key, want(time.Now().In(location)))
	}
}

func date(t time.Time) string { return t.Format(time.DateOnly) }

func (p *process) isSilent() *process {
	p.u.Helper()
	p.u.equal("stderr", p.stderr.String(), "")
	return p
}

func (u *user) TestDaysGoByTheFlagThenCronsZoneThenTheHosts() {
	u.period("TZ="+farEast+" dibs run --every 1d", farEast, date)
	u.period("TZ="+farEast+" CRON_TZ="+farWest+" dibs run --every 1d", farWest, date)
	u.period("TZ=nowhere CRON_TZ="+farWest+" dibs run --every 1d --tz "+farEast, farEast, date)
	u.period("TZ=UTC0 CRON_TZ= dibs run --every 1d", "UTC", date)
}

func (u *user) TestZoneThatCannotBeLoadedIsRefusedByName() {
	for _, zone := range []string{"Europe/Berln", "CET-1CEST,M3.5.0,M10.5.0/3", "/no/such/file"} {
		u.sh("TZ="+zone+" dibs run --every 1d $L -- touch ran").exits(64).says("TZ", zone)
		u.sh("CRON_TZ="+zone+" dibs run --every 1d $L -- touch ran").exits(64).says("CRON_TZ", zone)
		u.run("touch ran", "--every", "1d", "--tz", zone).exits(64).says(zone)
	}
	u.sh("test ! -e ran && export TZ=nowhere && dibs run $L -- true && dibs run --every 5m $L -- true").exits(0)
}

func (u *user) TestZoneDataIsBuiltIn() {
	u.sh("grep -q " + farEast + ` "$(command -v dibs)"`).exits(0)
}

func (u *user) TestWeeksAndMonthsAreThoseOfTheCalendar() {
	monday := func(t time.Time) string { return date(t.AddDate(0, 0, -(int(t.Weekday())+6)%7)) }
	u.period("dibs run --every 1w --tz "+farEast, farEast, monday)
	u.period("dibs run --every 7d --tz "+farEast, farEast, monday)
	u.period("dibs run --every 1mo --tz "+farWest, farWest, func(t time.Time) string { return t.Format("2006-01") })
	u.period("dibs run --every 12mo --tz UTC", "UTC", func(t time.Time) string { return t.Format("2006") + "-01" })
}

func (u *user) TestHostsThatSkipACronJobSayNothingUnlessOnATerminal() {
	line := u.noonOfDay(0) + " dibs run --every 1d $L "
	first := u.sh(line + "-- sh -c 'echo ready; cat'").prints("ready")
	u.sh(line + "-n -E 0 -- true").exits(0).isSilent()
	u.sh(line + "-n -- true").exits(75).says("busy")
	u.onTerminal(u.command("sh", "-c", line+"-n -E 0 -- true")).sees("busy").exits(0)
	standby := u.sh(line + "-- true")
	u.awaitWaiters(u.lock, 1)
	first.finish().exits(0).isSilent()
	standby.exits(0).isSilent()
	u.sh(line + "-n -E 0 -- true").exits(0).isSilent()
	u.sh(line + "--verbose -- true").exits(0).says("done already")
	u.onTerminal(u.command("sh", "-c", line+"-n -E 0 -- true")).sees("done already").exits(0)
}

func (u *user) TestQuietLeavesOnlyTrouble() {
	holder := u.hold("--once", "v1")
	u.run("true", "--quiet", "-n").exits(75).isSilent()
	waiter := u.run("true", "-q", "--once", "v1")
	u.awaitWaiters(u.lock, 1)
	holder.finish().exits(0)
	waiter.exits(0).isSilent()
	u.run("true", "-q", "--redis", testbed.FreeAddr(u)).exits(69).says("Redis at")
	u.run("sleep 60", "-q", "--at-most", "0.2").exits(76).says("--at-most")
}

func (u *user) TestFirstRunOnANewServerSaysWhyItWaits() {
	// A machine that stalls for the whole pause would rightly say nothing.
	testbed.Eventually(u, "a first run says why it waits", func() bool {
		u.url = testbed.Start(u).URL()
		plain, quiet := u.run("true"), u.dibs("run", "-q", "other", "--", "true")
		cron := u.dibs("run", "--every", "1d", "-n", "-E", "0", "cron", "--", "true")
		quiet.exits(0).isSilent()
		cron.exits(0).isSilent()
		said := plain.exits(0).stderr.String()
		return strings.Count(said, "\n") == 1 && strings.Contains(said, "Redis is new")
	})
	u.run("true").exits(0).isSilent()
}

func (u *user) awaitWaiters(name string, n int) {
	u.Helper()
	at := *u
	at.lock = name
	testbed.Eventually(u, "the queue has its length", func() bool { return at.state().Waiting == n })
}

func (u *user) TestForgottenVersionRunsAgain() {
	u.run("echo v1 >> log", "--once", "v1").exits(0)
	u.run("echo v2 >> log", "--once", "v2").exits(0)
	u.dibs("forget", u.lock, "v0").exits(0).prints("was not recorded")
	u.dibs("forget", u.lock, "v1").exits(0).prints("forgot")
	u.run("echo v1 >> log", "--once", "v1").exits(0)
	u.run("echo v2 >> log", "--once", "v2").exits(0)
	u.equal("the log", u.file("log"), "v1\nv2\nv1\n")
}

func (u *user) TestJobsTellsOfTheLastSuccessAndOfTroubleSince() {
	u.apartFromOthers()
	u.dibs("jobs").exits(0).says("no jobs")
	u.dibs("jobs", "--within", "1d").exits(1)
	u.dibs("run", "--every", "1mo", "invoices", "--", "false").exits(1)
	u.dibs("jobs", "--within", "1d").exits(1).prints("never", "exit status 1").says("invoices")
	u.dibs("run", "--every", "1mo", "--owner", "host-2", "invoices", "--", "true").exits(0)
	u.dibs("jobs", "--within", "1mo").exits(0).prints("invoices", "1mo", "host-2").omits("exit status")
	u.dibs("jobs", "invoices", "invoice", "--within", "1d").exits(1).says(`"invoice" has not`)
	u.dibs("jobs", "invoices", "--within", "1ms", "--json").exits(1).prints(`"overdue":true`, `"owner":"host-2"`)
}

func (u *user) TestLastSuccessOutlivesTheHistory() {
	u.apartFromOthers()
	u.dibs("retention", "--age", "0").exits(0)
	u.dibs("run", "report", "--", "true").exits(0)
	u.dibs("history").exits(0).says("no holds found")
	u.dibs("jobs", "report", "--within", "1h").exits(0)
}

func (u *user) TestSkippedRunsAreInTheHistoryWithTheirCause() {
	u.dibs("run", "--every", "1d", u.lock, "--", "./gone").exits(127)
	u.dibs("jobs", u.lock).exits(0).prints("never", "skipped, not started", "./gone")
	u.hold("--owner", "ada")
	for range 3 {
		u.run("true", "-n", "--owner", "bob").exits(75)
	}
	u.dibs("history", u.lock).exits(0).prints("skipped, not started", "skipped 3 times, busy, held by ada")
	u.dibs("history", u.lock, "--json").exits(0).prints(`"outcome":"skipped"`, `"cause":"busy"`)
}
