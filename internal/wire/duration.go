package wire

import (
	"errors"
	"regexp"
	"strings"
	"time"
)

var (
	bareNumber  = regexp.MustCompile(`^[0-9.]+$`)
	leadingDays = regexp.MustCompile(`^([0-9.]+)d(.*)$`)
)

// ParseDuration reads 90s, 5m, 2d or a bare number of seconds, as flags and queries have them.
func ParseDuration(text string) (time.Duration, error) {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "-") {
		return 0, errors.New("must not be negative")
	}
	if bareNumber.MatchString(text) {
		text += "s"
	} else if m := leadingDays.FindStringSubmatch(text); m != nil {
		text = strings.Repeat(m[1]+"h", 24) + m[2] // ParseDuration adds them up, and checks for overflow
	}
	d, err := time.ParseDuration(text)
	if err != nil {
		return 0, errors.New("want a duration such as 90s, 5m or 2d, or a number of seconds")
	}
	return d, nil
}
