package store

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/dibs/dibs/internal/testing/testbed"
)

// The shortcut treats a batch as a whole, which single operations never show.
func TestOperationsInOneCallKeepTheRules(t *testing.T) {
	s, err := New(testbed.Start(t).Client(), Config{Namespace: "dibs", NoRestartPause: true})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	fences := map[uint64]int64{}
	type ask struct {
		verb Verb
		who  uint64
		name string
	}
	expect := func(want string, asks ...ask) {
		t.Helper()
		var ops []*Op
		for _, a := range asks {
			r := Request{Kind: Lease, ID: s.ID(a.who), Fence: fences[a.who]}
			if a.verb != Release {
				r.Owner, r.TTL, r.Fence = "me", time.Minute, 0
			}
			ops = append(ops, NewOp(a.verb, r, s.Key(a.name)))
		}
		s.Run(context.Background(), ops...)
		var got []Status
		for i, op := range ops {
			res := s.Result(op)
			if got = append(got, res.Status); res.Fence != 0 {
				fences[asks[i].who] = res.Fence
			}
		}
		if fmt.Sprint(got) != want {
			t.Fatalf("%v gives %v, want %s", asks, got, want)
		}
	}
	expect("[ok busy ok ok]", ask{Try, 1, "a"}, ask{Try, 2, "a"}, ask{Try, 3, "b"}, ask{Wait, 4, "c"})
	if fences[1] >= fences[3] || fences[3] >= fences[4] {
		t.Fatalf("fences %v", fences)
	}
	expect("[lost ok ok]", ask{Release, 1, "b"}, ask{Release, 4, "c"}, ask{Try, 5, "c"})
	expect("[queued]", ask{Wait, 6, "a"})
	expect("[ok ok busy]", ask{Release, 3, "b"}, ask{Release, 1, "a"}, ask{Try, 7, "a"})
	expect("[ok ok]", ask{Wait, 6, "a"}, ask{Try, 8, "b"})
}
