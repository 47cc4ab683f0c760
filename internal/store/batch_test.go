package store_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/script"
	"github.com/dibs/dibs/internal/testing/testbed"
)

// A batch shares its reads and some of its writes, which single operations never show.
func TestOperationsInOneCallKeepTheRules(t *testing.T) {
	server := testbed.Start(t)
	c := connect(t, server.URL(), script.DefaultPrefix("dibs"))
	asks := map[int]*lock.Ask{}
	type step struct {
		verb lock.Verb
		who  int
		name string
	}
	var last int64
	expect := func(want string, steps ...step) {
		t.Helper()
		var requests []lock.Request
		for _, s := range steps {
			if asks[s.who] == nil {
				asks[s.who] = c.ask(lock.Lease, "me")
			}
			requests = append(requests, lock.Request{Verb: s.verb, Ask: asks[s.who], Names: []string{s.name}})
		}
		answers, _ := lock.Run(context.Background(), c, requests...)
		var got []string
		for _, a := range answers {
			got = append(got, strings.TrimPrefix(fmt.Sprintf("%T", a), "lock."))
			if g, ok := a.(lock.Granted); ok && g.Holds[0].Waited == 0 && g.Holds[0].Fence < last {
				t.Fatalf("fence %d follows %d", g.Holds[0].Fence, last)
			} else if ok {
				last = g.Holds[0].Fence
			}
		}
		if strings.Join(got, " ") != want {
			t.Fatalf("%v gives %v, want %s", steps, got, want)
		}
	}
	expect("Granted Refused Granted Granted", step{lock.Try, 1, "a"}, step{lock.Try, 2, "a"}, step{lock.Try, 3, "b"}, step{lock.Wait, 4, "c"})
	expect("Lost Ended Granted", step{lock.Release, 1, "b"}, step{lock.Release, 4, "c"}, step{lock.Try, 5, "c"})
	expect("Queued Ended Ended Refused", step{lock.Wait, 6, "a"}, step{lock.Release, 3, "b"}, step{lock.Release, 1, "a"}, step{lock.Try, 7, "a"})
	expect("Granted Granted Ended", step{lock.Wait, 6, "a"}, step{lock.Try, 8, "b"}, step{lock.Release, 8, "b"})
	if index := fmt.Sprint(server.Do("scard", "dibs:sys:index:new").(int64) + server.Do("zcard", "dibs:sys:index:names").(int64)/2); index != "2" {
		t.Fatalf("two holds have %s entries in the index", index)
	}
}
