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

func require(cmd *cobra.Command, flags ...string) {
	for _, name := range flags {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
}
