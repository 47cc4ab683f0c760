package routing

import (
	"context"
	"iter"
	"net/url"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp/internal/library"
)

type entries = iter.Seq2[dibs.Entry, error]

// History merges the two clients' histories: holds that last first, then the newest.
func (r *Router) History(ctx context.Context, q dibs.Query) iter.Seq2[dibs.Entry, error] {
	return r.readHistory(ctx, q, (*dibs.Client).History, func(_ func(), yield func(int, dibs.Entry, error) bool, sequences ...entries) {
		var next [2]func() (dibs.Entry, error, bool)
		var heads [2]dibs.Entry
		var more [2]bool
		advance := func(i int) (ok bool) {
			var err error
			heads[i], err, more[i] = next[i]()
			if err != nil {
				yield(i, dibs.Entry{}, err)
			}
			return err == nil
		}
		for i, sequence := range sequences {
			var stop func()
			next[i], stop = iter.Pull2(sequence)
			defer stop()
			if !advance(i) {
				return
			}
		}
		for more[0] || more[1] {
			i := 0
			if !more[0] || more[1] && listedBefore(heads[1], heads[0]) {
				i = 1
			}
			if !yield(i, heads[i], nil) || !advance(i) {
				return
			}
		}
	})
}

func listedBefore(a, b dibs.Entry) bool {
	if a.Outcome == "" && b.Outcome == "" {
		return a.Since.After(b.Since)
	}
	return a.Outcome == "" || b.Outcome != "" && a.Ended.After(b.Ended)
}

// Follow follows both clients' histories.
func (r *Router) Follow(ctx context.Context, q dibs.Query) iter.Seq2[dibs.Entry, error] {
	return r.readHistory(ctx, q, (*dibs.Client).Follow, interleave)
}

// cursorParts name the two clients' own cursors within a joint one.
var cursorParts = [2]string{"own", "php"}

// readHistory reads through both clients where the query needs both. It keeps each
// to its own names, and gives each entry a cursor that says how far both have come.
func (r *Router) readHistory(ctx context.Context, q dibs.Query, read func(*dibs.Client, context.Context, dibs.Query) entries,
	merge func(stop func(), yield func(int, dibs.Entry, error) bool, sequences ...entries),
) entries {
	if q.Name != "" {
		return read(r.clientOf(q.Name), ctx, q)
	} else if areas := r.areas(q.Prefix); len(areas) == 1 {
		return read(areas[0].client, ctx, q)
	}
	return func(yield func(dibs.Entry, error) bool) {
		cursor, err := url.ParseQuery(q.Cursor)
		if err != nil || q.Cursor != "" && !cursor.Has(cursorParts[0]) && !cursor.Has(cursorParts[1]) {
			yield(dibs.Entry{}, library.Invalid("cursor", "is not from this history"))
			return
		}
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		clients := [2]*dibs.Client{r.Client, r.php}
		var sequences []entries
		for i, client := range clients {
			part := q
			part.Cursor = cursor.Get(cursorParts[i])
			sequences = append(sequences, read(client, ctx, part))
		}
		merge(stop, func(from int, entry dibs.Entry, err error) bool {
			if err != nil {
				return yield(entry, err)
			} else if r.clientOf(entry.Name) != clients[from] {
				return true
			}
			cursor.Set(cursorParts[from], entry.Cursor)
			entry.Cursor = cursor.Encode()
			return yield(entry, nil)
		}, sequences...)
	}
}

// AllJobs gives the record of every job, each from the client that has its name.
func (r *Router) AllJobs(ctx context.Context) (all []dibs.JobRecord, err error) {
	for _, client := range []*dibs.Client{r.Client, r.php} {
		if client == nil {
			continue
		}
		records, err := client.Jobs(ctx)
		if err != nil {
			return nil, err
		}
		for _, record := range records {
			if r.clientOf(record.Name) == client {
				all = append(all, record)
			}
		}
	}
	return all, nil
}
