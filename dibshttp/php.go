package dibshttp

import "github.com/dibs/dibs"

// PHP makes the handler share locks with the PHP lock classes. A name that starts
// with "str_exlock_", "str_lock_" or one of the prefixes of their named locks is then
// a whole Redis key. Every other name stays with the handler's own client.
//
// open must make a client like that one, with the options that it is given added.
// The handler does not close the clients that it gets.
func PHP(open func(...dibs.ClientOption) (*dibs.Client, error), named ...string) Option {
	return func(h *Handler) error { return h.locks.SharePHP(open, named...) }
}
