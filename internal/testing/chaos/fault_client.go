package chaos

import (
	"math/rand/v2"
	"sync"
	"syscall"
	"time"

	"github.com/dibs/dibs/internal/testing/testbed"
)

// clientFaults strike one worker or its network, and undo that before they return.
var clientFaults = map[string]func(*seat, *Fault, *rand.Rand){
	killClient: func(s *seat, f *Fault, rng *rand.Rand) {
		f.Outage = true
		s.kill()
		s.comeBack(rng)
	},
	restartClient: func(s *seat, _ *Fault, rng *rand.Rand) {
		s.close()
		s.comeBack(rng)
	},
	pauseClient: func(s *seat, f *Fault, rng *rand.Rand) {
		f.Outage = true
		s.signal(syscall.SIGSTOP)
		time.Sleep(awhile(rng))
		s.signal(syscall.SIGCONT)
	},
	"cut": func(s *seat, f *Fault, rng *rand.Rand) {
		f.Outage = true
		s.misroute((*testbed.Proxy).Cut, awhile(rng))
	},
	"swallow": func(s *seat, f *Fault, rng *rand.Rand) {
		f.Outage = true
		s.misroute((*testbed.Proxy).Swallow, awhile(rng))
	},
	// A cut in one direction: its requests run, and their answers come when it is over.
	"withhold": func(s *seat, f *Fault, rng *rand.Rand) {
		f.Outage = true
		length := awhile(rng)
		s.misroute(func(p *testbed.Proxy) { p.DelayReplies(length) }, length)
		time.Sleep(length)
	},
	"deafen": func(s *seat, _ *Fault, rng *rand.Rand) {
		s.misroute((*testbed.Proxy).Deafen, awhile(rng))
	},
	"delay": func(s *seat, _ *Fault, rng *rand.Rand) {
		delay := between(rng, 5*time.Millisecond, 60*time.Millisecond)
		s.misroute(func(p *testbed.Proxy) { p.Delay(delay) }, awhile(rng))
	},
	"deliver-late": deliverLate,
	dropReplies: func(s *seat, _ *Fault, rng *rand.Rand) {
		for range 10 + rng.IntN(20) {
			s.misroute(func(p *testbed.Proxy) { p.DropReplyTo("evalsha") }, 50*time.Millisecond)
		}
	},
	"duplicate": func(s *seat, _ *Fault, rng *rand.Rand) {
		s.duplicate(between(rng, 0, 200*time.Millisecond), time.Second)
	},
	// This is a resend whose first attempt arrives seconds after it, for every request.
	"duplicate-late": func(s *seat, _ *Fault, rng *rand.Rand) {
		s.duplicate(between(rng, time.Second, 4*time.Second), 4*time.Second)
	},
}

// awhile may be more or less than a TTL, and than the 3 s for which a waiter may be silent.
func awhile(rng *rand.Rand) time.Duration {
	return between(rng, 500*time.Millisecond, 3500*time.Millisecond)
}

func (s *seat) comeBack(rng *rand.Rand) {
	time.Sleep(between(rng, 0, time.Second))
	s.start()
	s.order(doPlay, "")
}

func (s *seat) misroute(fault func(*testbed.Proxy), d time.Duration) {
	s.eachLink(fault)
	time.Sleep(d)
	s.eachLink((*testbed.Proxy).Heal)
}

func (s *seat) duplicate(lag, d time.Duration) {
	s.misroute(func(p *testbed.Proxy) { p.Duplicate(lag) }, d)
	time.Sleep(lag)
}

func (s *seat) eachLink(do func(*testbed.Proxy)) {
	for _, server := range s.run.servers.everyServer() {
		do(s.host.Link(server))
	}
}

// deliverLate keeps back three requests, each until some time after the client has
// given up on it, and has resent it or gone on to later ones. Most requests are of
// the quick roles, so it looks for the others by name.
func deliverLate(s *seat, f *Fault, rng *rand.Rand) {
	f.Outage = true
	var deliveries sync.WaitGroup
	defer deliveries.Wait()
	for range 3 {
		text, delay := pick(rng, []string{"evalsha", "raided/", "slow/", "let/", "pair/", "pair/"}), between(rng, 2100*time.Millisecond, 6*time.Second)
		s.eachLink(func(p *testbed.Proxy) {
			late := p.HoldBack(text)
			deliveries.Go(func() {
				time.Sleep(delay)
				late.Deliver()
			})
		})
		time.Sleep(2500 * time.Millisecond)
	}
	s.eachLink((*testbed.Proxy).Heal)
}
