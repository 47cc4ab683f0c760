package bench

import (
	"errors"
	"testing"
	"time"

	"github.com/redis/go-redis/v9/logging"

	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestMain(m *testing.M) {
	logging.Disable()
	m.Run()
}

var crowded = workload{workers: 4, ownClients: true, oneName: true, held: time.Millisecond}

func TestWorkloadCatchesALockThatDoesNotExclude(t *testing.T) {
	none := contender{connect: func(testing.TB, string) acquire {
		return func(string) (func() error, error) { return func() error { return nil }, nil }
	}}
	testbed.Eventually(t, "an overlap is caught", func() bool {
		_, err := crowded.run(crowded.connect(t, none, ""), 100*time.Millisecond)
		return errors.Is(err, errOverlap)
	})
}

func TestEveryContenderLocks(t *testing.T) {
	server := testbed.Start(t).Mature()
	for _, c := range contenders {
		clients := crowded.connect(t, c, server.Addr)
		testbed.Eventually(t, c.name+" grants", func() bool {
			r, err := crowded.run(clients, 100*time.Millisecond)
			if err != nil {
				t.Fatalf("%s: %v", c.name, err)
			}
			return r.grants > 0
		})
	}
}
