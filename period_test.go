package dibs_test

import (
	"testing"
	"time"

	"github.com/dibs/dibs"
)

func TestWholeDaysGoByTheCallersZone(t *testing.T) {
	berlin := got(time.LoadLocation("Europe/Berlin")).must(t)
	for date := 25; date <= 31; date++ { // summer time begins on the 29th
		at := time.Date(2026, time.March, date, 1, 30, 0, 0, berlin)
		equal(t, "day", dibs.Period(at, 24*time.Hour), at.Format(time.DateOnly))
	}
	at := time.Date(2026, time.March, 29, 23, 59, 59, 0, berlin)
	equal(t, "week", dibs.Period(at, 7*24*time.Hour), "2026-03-23")
	equal(t, "quarter of an hour", dibs.Period(at, 15*time.Minute), "2026-03-29T21:45:00Z")
}

func TestSummerTimeSkipsNoRunOfASchedule(t *testing.T) {
	for _, name := range []string{"Europe/London", "Europe/Berlin", "America/New_York", "Australia/Sydney"} {
		zone := got(time.LoadLocation(name)).must(t)
		for _, hours := range []int{1, 2, 3, 4, 6, 8, 12} {
			last := ""
			for at := time.Date(2027, time.January, 1, 0, 0, 0, 0, zone); at.Year() == 2027; at = at.Add(time.Hour) {
				if at.Hour()%hours != 0 || hours > 1 && at.Add(-time.Hour).Hour() == at.Hour() {
					continue // cron does not fire again in the hour that autumn repeats
				}
				key := dibs.Period(at, time.Duration(hours)*time.Hour)
				if key == last {
					t.Fatalf("every %d hours in %s: the run at %v has the key of the one before, %s", hours, name, at, key)
				}
				last = key
			}
		}
	}
}

func TestMonthsAreThoseOfTheCalendar(t *testing.T) {
	sydney := got(time.LoadLocation("Australia/Sydney")).must(t)
	for month := range 36 {
		first := time.Date(2027, time.Month(month+1), 1, 0, 0, 0, 0, sydney)
		last := first.AddDate(0, 1, 0).Add(-time.Nanosecond)
		equal(t, "the first moment", dibs.Period(first, dibs.Month), first.Format("2006-01"))
		equal(t, "the last moment", dibs.Period(last, dibs.Month), first.Format("2006-01"))
	}
	at := time.Date(2027, time.September, 30, 12, 0, 0, 0, sydney)
	equal(t, "quarter", dibs.Period(at, 3*dibs.Month), "2027-07")
	equal(t, "year", dibs.Period(at, 12*dibs.Month), "2027-01")
	equal(t, "31 days", len(dibs.Period(at, 31*24*time.Hour)), len(time.DateOnly))
}

func TestDailyJobRunsOnTheDayThatItsZoneMovesToSummerTime(t *testing.T) {
	_, locks := start(t)
	newYork := got(time.LoadLocation("America/New_York")).must(t)
	for date := 13; date <= 15; date++ { // in UTC, the first two of these are both on the 14th
		at := dibs.At(time.Date(2027, time.March, date, 19, 0, 0, 0, newYork))
		equal(t, "ran", got(locks.OncePer(bg, "report", 24*time.Hour, nothing, at)).must(t), true)
		equal(t, "ran again", got(locks.OncePer(bg, "report", 24*time.Hour, nothing, at)).must(t), false)
	}
	_, err := locks.Once(bg, "report", "key", nothing, dibs.At(time.Now()))
	wantError(t, err, dibs.ErrInvalid)
}
