package cli

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/wire"
)

// durationValue is a flag of 90s, 5m, 2d or a bare number of seconds.
type durationValue struct{ d *time.Duration }

// duration makes a flag's value, whose default is what *d holds.
func duration(d *time.Duration) pflag.Value { return durationValue{d} }

func (v durationValue) Set(text string) error {
	d, err := wire.ParseDuration(text)
	if err == nil {
		*v.d = d
	}
	return err
}

func (v durationValue) String() string {
	if *v.d == 0 {
		return "0" // which help does not show as a default
	}
	return span(*v.d)
}

func (durationValue) Type() string { return "DUR" }

// periodValue is a duration that may also be a number of calendar months, such as 1mo.
type periodValue struct{ durationValue }

func period(d *time.Duration) pflag.Value { return periodValue{durationValue{d}} }

func (v periodValue) Set(text string) error {
	d, err := wire.ParsePeriod(text)
	if err == nil {
		*v.d = d
	}
	return err
}

// momentValue is a flag of a time, or of a duration before now.
type momentValue struct{ t *time.Time }

func moment(t *time.Time) pflag.Value { return momentValue{t} }

func (v momentValue) Set(text string) error {
	var ago time.Duration
	if duration(&ago).Set(text) == nil {
		*v.t = time.Now().Add(-ago)
		return nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			*v.t = t
			return nil
		}
	}
	return errors.New("want a duration such as 2h or 7d, or a time such as 2026-03-01, '2026-03-01 14:30' or 2026-03-01T14:30:00Z")
}

func (momentValue) String() string { return "" }

func (momentValue) Type() string { return "WHEN" }

// decimalValue is a whole number. pflag's own would read 010 as 8.
type decimalValue[T int | int64] struct{ n *T }

func decimal[T int | int64](n *T) pflag.Value { return decimalValue[T]{n} }

func (v decimalValue[T]) Set(text string) error {
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil || int64(T(n)) != n {
		return errors.New("want a whole number")
	}
	*v.n = T(n)
	return nil
}

func (v decimalValue[T]) String() string { return strconv.FormatInt(int64(*v.n), 10) }

func (decimalValue[T]) Type() string { return "N" }

// ifGiven gives the options whose flags the user set, in the order of the flags.
func ifGiven(f *pflag.FlagSet, options map[string]dibs.Option) (given []dibs.Option) {
	f.Visit(func(flag *pflag.Flag) {
		if opt, ok := options[flag.Name]; ok {
			given = append(given, opt)
		}
	})
	return given
}

// refuseEmpty is for a flag that filters, and if it were empty would let everything through.
func refuseEmpty(f *pflag.FlagSet, name string) error {
	if flag := f.Lookup(name); flag.Changed && flag.Value.String() == "" {
		return invalid(name, "must not be empty")
	}
	return nil
}

func require(cmd *cobra.Command, flags ...string) {
	for _, name := range flags {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
}
