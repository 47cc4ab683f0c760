// Package library has what the service must know of package dibs, and cannot ask it:
// its limits, its defaults, and how it refuses bad input.
package library

import (
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dibs/dibs"
)

// The limits and defaults of package dibs. A test keeps them equal.
const (
	MaxName  = 512  // bytes
	MaxOwner = 256  // bytes
	MaxText  = 1024 // bytes of a note or a reason
	MaxNames = 1000 // in one call

	DefaultClaimTTL = time.Minute
	DefaultLeaseTTL = 30 * time.Second
)

// Invalid makes the error for a field with a bad value.
func Invalid(field, format string, args ...any) error {
	return &dibs.InvalidError{Field: field, Problem: fmt.Sprintf(format, args...)}
}

// CheckLine refuses text that is not one line of least to most bytes.
func CheckLine(what, text string, least, most int) error {
	switch {
	case len(text) < least || len(text) > most:
		return fmt.Errorf("%s must be from %d to %d bytes, got %d", what, least, most, len(text))
	case !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl):
		return fmt.Errorf("%s must be UTF-8 without control characters, got %q", what, text)
	}
	return nil
}
