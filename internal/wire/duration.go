package wire

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dibs/dibs"
)

var (
	bareNumber  = regexp.MustCompile(`^[0-9.]+$`)
	leadingDays = regexp.MustCompile(`^(?:([0-9.]+)w)?(?:([0-9.]+)d)?(.*)$`)
)

// ParseDuration reads 90s, 5m, 2d, 1w or a bare number of seconds, as flags and queries have them.
func ParseDuration(text string) (time.Duration, error) {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "-") {
		return 0, errors.New("must not be negative")
	}
	if bareNumber.MatchString(text) {
		text += "s"
	} else if m := leadingDays.FindStringSubmatch(text); m != nil {
		text = inHours(m[1], 7*24) + inHours(m[2], 24) + m[3]
	}
	d, err := time.ParseDuration(text)
	if err != nil {
		return 0, errors.New("want a duration such as 90s, 5m, 2d or 1w, or a number of seconds")
	}
	return d, nil
}

// ParsePeriod is [ParseDuration] for the period of a job, which may also be whole calendar months.
func ParsePeriod(text string) (time.Duration, error) {
	number, inMonths := strings.CutSuffix(strings.TrimSpace(text), "mo")
	months, err := strconv.ParseUint(number, 10, 8)
	if inMonths && err == nil {
		return time.Duration(months) * dibs.Month, nil
	}
	period, err := ParseDuration(text)
	if err != nil {
		return 0, errors.New("want a duration such as 5m, 1h, 1d or 1w, or whole months such as 1mo or 12mo")
	}
	return period, nil
}

// inHours writes a number of larger units as a sum, which [time.ParseDuration] adds up and checks for overflow.
func inHours(number string, hoursEach int) string {
	if number == "" {
		return ""
	}
	return strings.Repeat(number+"h", hoursEach)
}
