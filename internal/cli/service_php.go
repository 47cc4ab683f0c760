package cli

import (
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

// options gives what the flags ask of the handler. open makes a client with the global flags.
func (p *phpFlags) options(a *app, open func(...dibs.ClientOption) (*dibs.Client, error)) ([]dibshttp.Option, error) {
	if !p.on && len(p.named) == 0 {
		return nil, nil
	}
	own := []string{a.namespace + ":"}
	if a.flags.Changed("key-prefix") {
		own = append(own, a.keyPrefix)
	}
	for _, prefix := range append([]string{"str_exlock_", "str_lock_"}, p.named...) {
		if prefix == "" || strings.HasSuffix(prefix, "*") {
			return nil, invalid("php-named", "must be the start of the locks' names, such as lock_, with no wildcard: got %q", prefix)
		}
		for _, other := range own {
			if strings.HasPrefix(prefix, other) || strings.HasPrefix(other, prefix) {
				return nil, invalid("php", "the PHP keys that start with %q overlap dibs's own, which start with %q: --php needs no --key-prefix, and --php-named a longer prefix", prefix, other)
			}
		}
	}
	return []dibshttp.Option{dibshttp.PHP(open, p.named...)}, nil
}
