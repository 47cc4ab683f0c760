package chaos

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestASeedFixesFaultsAndChoices(t *testing.T) {
	choices := func(seed uint64) (drawn []any) {
		rng := rand.New(rand.NewPCG(seed, 0))
		for _, r := range cast(1) {
			drawn = append(drawn, r.draw(rng))
		}
		return drawn
	}
	schedule := func(seed uint64) []any { return []any{NewSchedule(seed, Cluster, Kinds(Cluster), true)} }
	for what, draw := range map[string]func(uint64) []any{"choices": choices, "schedule": schedule} {
		first := draw(1)
		if !reflect.DeepEqual(first, draw(1)) || reflect.DeepEqual(first, draw(2)) {
			t.Errorf("the %s must change with the seed, and only with it", what)
		}
	}
}

func TestTheShortRunHasEveryKindOfFault(t *testing.T) {
	var got, want []string
	for _, topology := range anywhere {
		got, want = append(got, strings.Split(strings.Join(shortKinds[topology], "+"), "+")...), append(want, Kinds(topology)...)
	}
	slices.Sort(got)
	slices.Sort(want)
	if want = slices.Compact(want); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// It is not parallel, and the other tests have their clients in other processes.
func TestTheLibrarysGoroutinesAreSeenUntilClose(t *testing.T) {
	rdb := testbed.Client(t, &redis.Options{Addr: testbed.Start(t).Addr})
	locks, err := dibs.New(rdb, dibs.NoRestartPause())
	if err != nil {
		t.Fatal(err)
	}
	if _, err := locks.Acquire(t.Context(), "a"); err != nil {
		t.Fatal(err)
	}
	if len(libraryGoroutines()) == 0 {
		t.Error("saw none while a lease was held")
	}
	if err := locks.Close(); err != nil {
		t.Fatal(err)
	}
	testbed.Eventually(t, "none is left", func() bool { return len(libraryGoroutines()) == 0 })
}
