// Package catalog reads what the script has recorded: the index of holds, the history, and the log of changes.
package catalog

import (
	"errors"
	"time"

	"github.com/dibs/dibs/internal/store"
)

// ErrBadCursor is for a cursor that is not from this kind of call.
var ErrBadCursor = errors.New("is not from this kind of call: start again without it")

// Catalog reads through one client's store.
type Catalog struct {
	store   *store.Store
	scanner scanner
	// checked is when Maintain last looked whether the index is complete.
	checked time.Time
}

// New does no I/O.
func New(s *store.Store) *Catalog {
	return &Catalog{store: s, scanner: scanner{turn: make(chan struct{}, 1)}}
}

// SharesKeys reports whether other programs may hold locks that the index and the log do not have.
func (c *Catalog) SharesKeys() bool { return c.store.SharesKeys() }
