package chaos

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"os"
	"sync/atomic"
)

// entry is one line of a journal. It replaces an earlier one with the same ID.
type entry struct {
	Call     *Call    `json:",omitempty"`
	Hold     *Hold    `json:",omitempty"`
	Listing  *Listing `json:",omitempty"`
	Record   *Record  `json:",omitempty"`
	Shown    *Grant   `json:",omitempty"`
	Complete Instant  `json:",omitempty"`
	Stall    *Span    `json:",omitempty"`
	Leak     string   `json:",omitempty"`
}

// journal is one process's part of the history. Nothing is buffered, so a kill
// loses nothing that was written.
type journal struct {
	write  func(entry)
	serial atomic.Int64
}

func (j *journal) nextID() int { return int(j.serial.Add(1)) }

func journalIn(file *os.File) *journal {
	return &journal{write: func(e entry) {
		line, err := json.Marshal(e)
		if err == nil {
			_, err = file.Write(append(line, '\n'))
		}
		must(err)
	}}
}

// must ends a worker that cannot keep its record, which fails the run.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

// readJournal adds what a worker's process wrote before it ended.
func (h *History) readJournal(path string, worker int, ended Instant) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	places := map[int]int{}
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		var e entry
		if err := errors.Join(err, json.Unmarshal(line, &e)); err != nil {
			return err
		}
		if e.Call != nil && e.Call.Outcome == Unknown {
			e.Call.To = ended
		}
		h.take(e, worker, places)
	}
}

// take adds an entry. places says where those of its process are.
func (h *History) take(e entry, worker int, places map[int]int) {
	switch {
	case e.Call != nil:
		h.Calls = put(h.Calls, places, e.Call.ID, *e.Call)
	case e.Hold != nil:
		h.Holds = put(h.Holds, places, e.Hold.ID, *e.Hold)
	case e.Listing != nil:
		h.Listings = append(h.Listings, *e.Listing)
	case e.Record != nil:
		h.Records = append(h.Records, *e.Record)
	case e.Shown != nil:
		h.Shown = append(h.Shown, *e.Shown)
	case e.Complete != 0:
		h.Complete = e.Complete
	case e.Stall != nil:
		h.Faults = append(h.Faults, Fault{Kind: stall, Worker: worker, Span: *e.Stall, Outage: true})
	default:
		h.Leaks = append(h.Leaks, e.Leak)
	}
}

func put[T any](list []T, places map[int]int, id int, item T) []T {
	if i, ok := places[id]; ok {
		list[i] = item
		return list
	}
	places[id] = len(list)
	return append(list, item)
}
