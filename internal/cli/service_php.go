package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp"
)

// phpFlags say which keys the service shares with the PHP lock classes.
type phpFlags struct {
	on    bool
	named []string
}

func (p *phpFlags) add(f *pflag.FlagSet) {
	f.BoolVar(&p.on, "php", false, "share locks with the PHP lock classes: a name that starts with str_exlock_ or str_lock_ is their key")
	f.StringSliceVar(&p.named, "php-named", nil, "as --php, and so is a name that starts with this `PREFIX`, for their named locks; may be repeated")
}

// prefixes gives what the keys of the PHP classes start with, or none if they are not shared.
func (p *phpFlags) prefixes(a *app) ([]string, error) {
	if !p.on && len(p.named) == 0 {
		return nil, nil
	}
	own := []string{a.namespace + ":"}
	if a.flags.Changed("key-prefix") {
		own = append(own, a.keyPrefix)
	}
	prefixes := append([]string{"str_exlock_", "str_lock_"}, p.named...)
	for _, prefix := range prefixes {
		if prefix == "" || strings.HasSuffix(prefix, "*") {
			return nil, invalid("php-named", "must be the start of the locks' names, such as lock_, with no wildcard: got %q", prefix)
		}
		for _, other := range own {
			if strings.HasPrefix(prefix, other) || strings.HasPrefix(other, prefix) {
				return nil, invalid("php", "the PHP keys that start with %q overlap dibs's own, which start with %q: --php needs no --key-prefix, and --php-named a longer prefix", prefix, other)
			}
		}
	}
	return prefixes, nil
}

// options gives what the flags ask of the handler. open makes a client with the global flags.
func (p *phpFlags) options(a *app, open func(...dibs.ClientOption) (*dibs.Client, error)) ([]dibshttp.Option, error) {
	prefixes, err := p.prefixes(a)
	if len(prefixes) == 0 {
		return nil, err
	}
	return []dibshttp.Option{dibshttp.PHP(open, p.named...)}, nil
}

// list gives the locks that the service would list: dibs's own, and those under the keys of the PHP classes.
func (p *phpFlags) list(ctx context.Context, a *app, filter dibs.Filter) ([]dibs.Lock, error) {
	prefixes, err := p.prefixes(a)
	if err != nil {
		return nil, err
	}
	found, err := a.list(ctx, filter)
	if err != nil {
		return nil, err
	}
	for _, prefix := range prefixes {
		under := filter
		switch {
		case strings.HasPrefix(prefix, filter.Prefix):
			under.Prefix = prefix
		case !strings.HasPrefix(filter.Prefix, prefix):
			continue
		}
		theirs, err := a.list(ctx, under, dibs.KeyPrefix(""))
		if err != nil {
			return nil, err
		}
		// One prefix may start with another, and the service never looks for such a name among dibs's own.
		found = slices.DeleteFunc(found, func(lock dibs.Lock) bool { return strings.HasPrefix(lock.Name, prefix) })
		found = append(found, theirs...)
	}
	slices.SortFunc(found, byName)
	return found, nil
}

// examine has doctor try the keys of the PHP classes, which ask more of Redis than dibs's own: they have a TTL.
func (p *phpFlags) examine(a *app) error {
	prefixes, err := p.prefixes(a)
	if len(prefixes) == 0 {
		return err
	}
	return a.flags.Set("key-prefix", prefixes[0])
}
