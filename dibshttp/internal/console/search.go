package console

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs/dibs/dibshttp/internal/library"
)

const rowsInView = 50

// search is the part of a query that the lists of the page have in common.
type search struct {
	phrase string // in lower case
	words  []string
	offset int
}

func readSearch(query url.Values) (search, error) {
	text := query.Get("search")
	offset, err := strconv.Atoi(cmp.Or(query.Get("offset"), "0"))
	switch {
	case err != nil || offset < 0:
		return search{}, library.Invalid("offset", "must be a whole number from 0, got %.40q", query.Get("offset"))
	case len(text) > library.MaxName:
		return search{}, library.Invalid("search", "must be at most %d bytes, got %d", library.MaxName, len(text))
	}
	phrase := strings.ToLower(strings.TrimSpace(text))
	return search{phrase, slices.Compact(slices.Sorted(strings.FieldsSeq(phrase))), offset}, nil
}

// finds reports whether text, which is in lower case, has every word.
func (s search) finds(text string) bool {
	return !slices.ContainsFunc(s.words, func(word string) bool { return !strings.Contains(text, word) })
}

// pageOf gives the rows from an offset on, or the last page if there are too few.
func pageOf[T any](found []T, offset int) ([]T, int) {
	if offset >= len(found) {
		offset = max(len(found)-1, 0) / rowsInView * rowsInView
	}
	return found[offset:min(offset+rowsInView, len(found))], offset
}
