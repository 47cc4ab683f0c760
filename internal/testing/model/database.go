package model

import (
	"fmt"
	"slices"
	"strings"
)

// Database is a server's partitions, by what their keys start with.
type Database map[string]*Data

// Of gives the partition that a key is in.
func (db Database) Of(key string) *Data {
	start, _, _ := strings.Cut(key, "sys:")
	start, _, _ = strings.Cut(start, "lock:")
	if db[start] == nil {
		db[start] = New()
	}
	return db[start]
}

// Clone gives a snapshot.
func (db Database) Clone() Database {
	clone := Database{}
	for start, d := range db {
		clone[start] = d.Clone()
	}
	return clone
}

// Read answers the plain commands that clients send, and for "eval" the script that reads streams.
// The model's index is always complete, and has no locks that are yet to be entered.
func (db Database) Read(args []string) (reply []any, known bool) {
	reply = []any{}
	switch args[0] {
	case "smembers":
	case "zrangebylex":
		for _, entry := range db.Of(args[1]).Entries() {
			afterStart := entry > args[2][1:] || args[2][0] == '[' && entry == args[2][1:]
			if afterStart && entry < args[3][1:] && len(reply) < int(number(args[6])) {
				reply = append(reply, entry)
			}
		}
	case "mget":
		for _, key := range args[1:] {
			reply = append(reply, db.Of(key).value(key))
		}
	case "eval":
		keys := args[3 : 3+number(args[2])]
		for _, key := range keys {
			reply = append(reply, db.Of(key).readStream(key, args[3+len(keys):]))
		}
	default:
		return nil, false
	}
	return reply, true
}

func (d *Data) value(key string) any {
	switch l := d.locks[key]; {
	case strings.HasSuffix(key, "sys:index:scanned"):
		return "done"
	case strings.HasSuffix(key, "sys:format"):
		return "migrated"
	case l != nil && len(l.holds) > 0:
		return encode(l.holds[0])
	}
	return nil
}

// Entries gives "index:names", which has each lock by its key and each hold by its owner.
func (d *Data) Entries() (entries []string) {
	for g, h := range d.index {
		byOwner := "o" + h.Owner + "\n" + g.key
		if h.Limit != 0 {
			byOwner += fmt.Sprint("\n", g.fence)
		}
		entries = append(entries, "n"+g.key, byOwner)
	}
	slices.Sort(entries)
	return slices.Compact(entries)
}

// line is an entry of a stream. Its id is its serial number, split in two.
type line struct {
	serial int64
	text   string
}

func (l line) id() string { return fmt.Sprintf("%d-%d", l.serial/1000, l.serial%1000) }

// readStream takes the arguments of the catalog's read.lua.
func (d *Data) readStream(key string, args []string) []any {
	_, name, _ := strings.Cut(key, "sys:")
	lines, low, high := d.streams[name], args[1], args[2]
	backwards := args[0] == "XREVRANGE"
	if backwards {
		low, high = high, low
	}
	place := func(serial int64) int {
		i, _ := slices.BinarySearchFunc(lines, serial, func(l line, serial int64) int { return int(l.serial - serial) })
		return i
	}
	first := place(bound(low, 1))
	lines = lines[first:max(first, place(bound(high, -1)+1))]
	size := min(len(lines), int(number(args[3])))
	if backwards {
		lines = slices.Clone(lines[len(lines)-size:])
		slices.Reverse(lines)
	}
	if size == 0 {
		return []any{int64(0), "", ""}
	}
	page := []any{int64(size), lines[0].id(), lines[size-1].id()}
	for _, l := range lines[:size] {
		if strings.Contains(l.text, args[4]) {
			page = append(page, l.id(), l.text)
		}
	}
	return page
}

// bound gives the outermost serial number that a bound includes.
func bound(text string, inwards int64) int64 {
	if text == "+" {
		return 1 << 53
	}
	text, open := strings.CutPrefix(text, "(")
	ms, sequence, _ := strings.Cut(text, "-")
	serial := number(ms)*1000 + number(sequence)
	if open {
		return serial + inwards
	}
	return serial
}
