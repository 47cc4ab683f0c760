//go:build unix

package clients_test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

var errDropped = errors.New("the proxy drops this answer")

// cases are what every client must do alike.
var cases = map[string]func(*site, language){
	"WorkRunsUnderTheLockAndItsErrorComesFirst": func(s *site, client language) {
		first := s.worker(client, order{Options: options{"note": "<李>"}})
		s.equal("the fence", first.holds().fence, s.state(s.name).Holders[0].Fence)
		s.equal("the note", s.state(s.name).Holders[0].Note, "<李>")
		s.worker(client, order{}).endsWithoutWork("busy")
		s.worker(client, order{Wait: 0.2}).endsWithoutWork("busy")
		s.queueBecomes()
		first.tell("throw").ends("threw")
		s.isFree(s.name)
	},

	"ASocketNeedsNoSecret": func(s *site, client language) {
		s.onSocket()
		ahead := s.hold(s.name)
		w := s.worker(client, order{Wait: forever, Options: options{"note": "worker"}})
		s.queueBecomes("worker")
		s.stopService(syscall.SIGTERM)
		s.serve()
		s.ok(ahead.Release(s.ctx))
		w.finishes()
		s.isFree(s.name)
	},

	"EachFailureHasItsKind": func(s *site, client language) {
		invalid := s.worker(client, order{Name: "line\nbreak", Wait: forever})
		denied := s.worker(client, order{Token: "wrong", Secret: "a secret that is not the service's", Wait: forever})
		away := s.worker(client, order{URL: "http://" + testbed.FreeAddr(s)})
		invalid.endsWithoutWork("invalid")
		denied.endsWithoutWork("denied")
		away.endsWithoutWork("unavailable")
	},

	"AWaitKeepsItsPlaceThroughARestart": func(s *site, client language) {
		s.flags = []string{"--max-wait", "1s"}
		ahead := s.hold(s.name)
		w := s.worker(client, order{Wait: 3600, Options: options{"note": "worker"}})
		s.queueBecomes("worker")
		behind := make(chan error, 1)
		go func() {
			_, err := s.locks.Claim(s.ctx, s.name, "go", dibs.Note("behind"), dibs.Wait(dibs.Forever))
			behind <- err
		}()
		s.queueBecomes("worker", "behind")
		s.stopService(syscall.SIGKILL)
		s.queueBecomes("behind")
		s.serve()
		s.queueBecomes("worker", "behind")
		s.ok(ahead.Release(s.ctx))
		w.finishes()
		s.ok(<-behind)
	},

	"ALostAnswerCostsNothing": func(s *site, client language) {
		var seen sync.Map
		s.behindProxy(func(route string, answer []byte) ([]byte, error) {
			if _, again := seen.LoadOrStore(route, true); again {
				return answer, nil
			}
			return nil, errDropped
		})
		s.worker(client, order{}).finishes()
		s.isFree(s.name)
	},

	"AReleaseArrivesThroughARestart": func(s *site, client language) {
		s.behindProxy(func(_ string, answer []byte) ([]byte, error) { return answer, nil })
		w := s.worker(client, order{})
		w.holds()
		s.stopService(syscall.SIGTERM)
		w.tell("return")
		s.eventually("a release has failed", s.proxyFailed.Load)
		s.serve()
		w.ends("returned")
		s.isFree(s.name)
	},

	"ItRenewsWithinItsTrustAndStopsByIt": func(s *site, client language) {
		const trust = 6 * time.Second
		var answers, lastAnswer atomic.Int64
		s.behindProxy(func(route string, answer []byte) ([]byte, error) {
			if route != "release" && answers.Add(1) > 2 {
				return nil, errDropped
			} else if route != "release" {
				lastAnswer.Store(time.Now().UnixMilli())
			}
			return regexp.MustCompile(`"trust_ms":\d+`).ReplaceAll(answer, []byte(`"trust_ms":6000`)), nil
		})
		w := s.worker(client, order{Timeout: 4})
		w.holds()
		w.ends("lost")
		s.equal("that it renewed, and tried again after a failure", answers.Load() > 3, true)
		lastStep := must(strconv.ParseInt(string(must(os.ReadFile(filepath.Join(w.cmd.Dir, "step")))), 10, 64))
		s.equal("that the last step began in time", lastStep < lastAnswer.Load()+trust.Milliseconds(), true)
	},

	"ABreakStopsTheWorkAndSaysWhy": func(s *site, client language) {
		w := s.worker(client, order{TTL: 9})
		s.ok(s.locks.Break(s.ctx, s.name, w.holds().fence, "stuck"))
		w.ends("lost stuck")
	},

	"ABreakThatOnlyTheReleaseHearsOfIsReported": func(s *site, client language) {
		w := s.worker(client, order{})
		s.ok(s.locks.Break(s.ctx, s.name, w.holds().fence, "stuck"))
		w.tell("return").ends("lost stuck")
	},

	"TheQueueHasPrioritySupersedingACapAndCancelling": func(s *site, client language) {
		ahead := s.hold(s.name)
		stale := s.worker(client, order{Wait: forever, Options: options{"note": "stale", "supersede": true}})
		s.queueBecomes("stale")
		newest := s.worker(client, order{Wait: forever, Options: options{"note": "newest", "supersede": true}})
		stale.endsWithoutWork("busy superseded")
		hotfix := s.worker(client, order{Wait: forever, Options: options{"note": "hotfix", "priority": 5}})
		s.queueBecomes("hotfix", "newest")
		s.worker(client, order{Wait: forever, Options: options{"max_queue": 2}}).endsWithoutWork("busy queue-full")
		s.ok(ahead.Release(s.ctx))
		hotfix.holds()
		_, err := s.locks.Cancel(s.ctx, s.name, s.state(s.name).Waiters[0].Owner, "not today")
		s.ok(err)
		newest.endsWithoutWork("busy cancelled")
		hotfix.finishes()
	},

	"AWeightTakesItsSlots": func(s *site, client language) {
		s.hold(s.name, dibs.Limit(3))
		s.equal("the slots", s.worker(client, order{Options: options{"limit": 3, "take": 2}}).finishes().slots, "1, 2")
	},

	"SeveralNamesAreTakenTogetherOrTheFirstThatIsFree": func(s *site, client language) {
		other := s.name + "-other"
		names := []string{s.name, other}
		s.equal("the names", s.worker(client, order{Name: names}).finishes().names, s.name+","+other)
		s.hold(s.name)
		ahead := s.hold(other)
		w := s.worker(client, order{Name: names, Wait: forever, Options: options{"any": true, "note": "any"}})
		s.queueBecomes("any")
		s.ok(ahead.Release(s.ctx))
		s.equal("the name", w.finishes().names, other)
		s.isFree(other)
	},

	"AKeyRunsUntilItHasSucceeded": func(s *site, client language) {
		job := func(key, note string) worker {
			return s.worker(client, order{Once: true, Wait: forever, Options: options{"key": key, "note": note}})
		}
		first := job("v41", "first")
		first.holds()
		second := job("v41", "second")
		s.queueBecomes("second")
		third := job("v41", "third")
		s.queueBecomes("second", "third")
		first.tell("throw").ends("threw")
		second.finishes()
		third.endsWithoutWork("skipped")
		job("v42", "next").finishes()
	},
}
