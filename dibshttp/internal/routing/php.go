package routing

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp/internal/library"
)

// What the keys of the PHP lock classes start with.
const (
	phpOwnerLock = "str_exlock_"
	phpPlainLock = "str_lock_"
)

// SharePHP sends the keys of the PHP lock classes, and names with the named prefixes, to
// clients that open makes. It must be called before the router is used.
func (r *Router) SharePHP(open func(...dibs.ClientOption) (*dibs.Client, error), named ...string) (err error) {
	if open == nil {
		return errors.New("the keys of the PHP lock classes need a function that opens a client")
	}
	for _, prefix := range slices.Sorted(slices.Values(append([]string{phpOwnerLock, phpPlainLock}, named...))) {
		if err := library.CheckLine("the prefix of named PHP locks", prefix, 1, 256); err != nil {
			return err
		}
		if !r.isPHP(prefix) {
			r.phpPrefixes = append(r.phpPrefixes, prefix)
		}
	}
	r.php, err = open(dibs.KeyPrefix(""))
	if err == nil {
		r.phpNumeric, err = open(dibs.KeyPrefix(""), dibs.NumericOwners())
	}
	return err
}

// NeedPHP refuses a name that would be granted where the PHP classes do not look.
func (r *Router) NeedPHP(name string) error {
	switch {
	case r.php == nil:
		return library.Invalid("name", "this service does not share locks with the PHP lock classes: start it with --php")
	case !r.isPHP(name):
		return library.Invalid("name", "the service does not know %.512q as a named lock of the PHP classes: give it the start of that name with --php-named", name)
	}
	return nil
}

// PHPClient gives the client for a name that [Router.NeedPHP] accepts. With numeric, it
// stores owners as numbers.
func (r *Router) PHPClient(numeric bool) *dibs.Client {
	if numeric {
		return r.phpNumeric
	}
	return r.php
}

// phpTwins gives the keys under which the PHP classes would hold the record that a
// name stands for. "order/9" is a record that people edit, and so an owner lock.
// "order_9" is how either class would spell it under its own key prefix.
func phpTwins(name string) []string {
	if kind, id, ok := strings.Cut(name, "/"); ok {
		return []string{phpOwnerLock + kind + "_" + id}
	}
	if strings.Contains(name, "_") {
		return []string{phpOwnerLock + name, phpPlainLock + name}
	}
	return nil
}

// refuseTwins keeps a record that the PHP classes hold from being held a second
// time, under a name that they never look at.
func (r *Router) refuseTwins(ctx context.Context, names ...string) error {
	if r.php == nil {
		return nil
	}
	var twins []string
	meant := map[string]string{}
	for _, name := range names {
		for _, twin := range phpTwins(name) {
			if library.CheckLine("", twin, 1, library.MaxName) == nil { // the grant itself refuses a bad name
				twins, meant[twin] = append(twins, twin), name
			}
		}
	}
	for some := range slices.Chunk(twins, library.MaxNames) {
		locks, err := r.php.Get(ctx, some...)
		if err != nil {
			return err
		}
		for _, lock := range locks {
			if lock.Held > 0 {
				return library.Invalid("name", "the PHP lock classes hold this record as %q, and would not see a lock on %q: use their name", lock.Name, meant[lock.Name])
			}
		}
	}
	return nil
}
