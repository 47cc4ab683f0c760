package dibshttp

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/dibs/dibs"
)

// What the keys of the PHP lock classes start with.
const (
	phpOwnerLock = "str_exlock_"
	phpPlainLock = "str_lock_"
)

// PHP makes the handler share locks with the PHP lock classes. A name that starts
// with "str_exlock_", "str_lock_" or one of the prefixes of their named locks is then
// a whole Redis key. Every other name stays with the handler's own client.
//
// open must make a client like that one, with the options that it is given added.
// The handler does not close the clients that it gets.
func PHP(open func(...dibs.ClientOption) (*dibs.Client, error), named ...string) Option {
	return func(h *Handler) (err error) {
		if open == nil {
			return errors.New("the keys of the PHP lock classes need a function that opens a client")
		}
		for _, prefix := range slices.Sorted(slices.Values(append([]string{phpOwnerLock, phpPlainLock}, named...))) {
			if err := checkLine("the prefix of named PHP locks", prefix, 1, 256); err != nil {
				return err
			}
			if !h.locks.isPHP(prefix) {
				h.locks.phpPrefixes = append(h.locks.phpPrefixes, prefix)
			}
		}
		if h.locks.php, err = open(dibs.KeyPrefix("")); err == nil {
			h.locks.phpNumeric, err = open(dibs.KeyPrefix(""), dibs.NumericOwners())
		}
		return err
	}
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
func (r *router) refuseTwins(ctx context.Context, names ...string) error {
	if r.php == nil {
		return nil
	}
	var twins []string
	meant := map[string]string{}
	for _, name := range names {
		for _, twin := range phpTwins(name) {
			if checkLine("", twin, 1, maxName) == nil { // the grant itself refuses a bad name
				twins, meant[twin] = append(twins, twin), name
			}
		}
	}
	for some := range slices.Chunk(twins, maxNames) {
		locks, err := r.php.Get(ctx, some...)
		if err != nil {
			return err
		}
		for _, lock := range locks {
			if lock.Held > 0 {
				return invalid("name", "the PHP lock classes hold this record as %q, and would not see a lock on %q: use their name", lock.Name, meant[lock.Name])
			}
		}
	}
	return nil
}
