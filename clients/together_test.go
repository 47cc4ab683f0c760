//go:build unix

package clients_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/dibs/dibs"
)

func noUpdateIsLostThroughAFlushAndARestart(s *site) {
	counter := filepath.Join(s.TempDir(), "counter")
	s.ok(os.WriteFile(counter, []byte("0"), 0o600))
	count := func() int { return must(strconv.Atoi(string(must(os.ReadFile(counter))))) }

	var workers []worker
	for _, client := range languages {
		workers = append(workers, s.worker(client, order{Counter: counter, Wait: 100, TTL: 30}))
	}
	var stop atomic.Bool
	var addedByGo atomic.Int64
	var inGo sync.WaitGroup
	defer inGo.Wait()
	defer stop.Store(true)
	inGo.Go(func() {
		for !stop.Load() {
			err := s.locks.Do(s.ctx, s.name, func(context.Context, int64) error {
				before := count()
				time.Sleep(20 * time.Millisecond)
				return os.WriteFile(counter, []byte(strconv.Itoa(before+1)), 0o600)
			}, dibs.Wait(100*time.Second))
			if err != nil {
				s.Error(err)
				return
			}
			addedByGo.Add(1)
		}
	})
	added := func() []int {
		each := []int{int(addedByGo.Load())}
		for _, w := range workers {
			each = append(each, strings.Count(w.stdout.String(), "added"))
		}
		return each
	}
	everyoneGoesOn := func() {
		before := added()
		s.eventually("every worker has added more", func() bool {
			return slices.EqualFunc(added(), before, func(now, before int) bool { return now >= before+3 })
		})
	}

	everyoneGoesOn()
	s.redis.Do("FLUSHDB")
	everyoneGoesOn()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		s.stopService(signal)
		s.serve()
		everyoneGoesOn()
	}

	stop.Store(true)
	for _, w := range workers {
		w.tell("return").ends("returned")
	}
	inGo.Wait()
	var sum int
	for _, n := range added() {
		sum += n
	}
	s.equal("the counter", count(), sum)
}

func aFlushLetsNoRivalIn(s *site) {
	var workers []worker
	for _, client := range languages {
		workers = append(workers, s.worker(client, order{Name: client.name}))
	}
	for _, w := range workers {
		w.holds()
	}
	s.redis.Do("FLUSHDB")
	for _, w := range workers {
		held := w.holds()
		_, err := s.locks.TryAcquire(s.ctx, held.names)
		s.equal("that a rival for "+held.names+" is refused", errors.Is(err, dibs.ErrBusy), true)
		s.equal("the fence", s.state(held.names).Holders[0].Fence, held.fence)
		w.finishes()
	}
}

func aPeriodRunsOnceAcrossLanguages(s *site) {
	// The day does not end during the test in a zone where it is about noon.
	zone := "Etc/GMT" + strings.Replace("+"+strconv.Itoa(time.Now().UTC().Hour()-12), "+-", "-", 1)
	var workers []worker
	for _, client := range languages {
		workers = append(workers, s.worker(client, order{Once: true, Wait: forever, Options: options{"every": "1d", "tz": zone}}))
	}
	s.eventually("one runs, and the others stand by", func() bool { return s.state(s.name).Waiting == len(workers)-1 })
	var outcomes []string
	for _, w := range workers {
		w.tell("return")
	}
	for _, w := range workers {
		outcomes = append(outcomes, w.outcome())
	}
	slices.Sort(outcomes)
	s.equal("the outcomes", strings.Join(outcomes, " "), "returned skipped skipped skipped")

	work := func(context.Context, int64) error { return nil }
	ran, err := s.locks.OncePer(s.ctx, s.name, 24*time.Hour, work, dibs.At(time.Now().In(must(time.LoadLocation(zone)))))
	s.ok(err)
	s.equal("that Go runs it again", ran, false)
}
