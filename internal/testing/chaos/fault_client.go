package chaos

import (
	"math/rand/v2"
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
	"restart-client": func(s *seat, _ *Fault, rng *rand.Rand) {
		s.close()
		s.comeBack(rng)
	},
	"pause-client": func(s *seat, f *Fault, rng *rand.Rand) {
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
	"deafen": func(s *seat, _ *Fault, rng *rand.Rand) {
		s.misroute((*testbed.Proxy).Deafen, awhile(rng))
	},
	"delay": func(s *seat, _ *Fault, rng *rand.Rand) {
		delay := between(rng, 5*time.Millisecond, 60*time.Millisecond)
		s.misroute(func(p *testbed.Proxy) { p.Delay(delay) }, awhile(rng))
	},
	// The requests of one moment arrive after the client has given up on them,
	// and has resent or undone them.
	"deliver-late": func(s *seat, f *Fault, rng *rand.Rand) {
		f.Outage = true
		delay := between(rng, 2100*time.Millisecond, 2800*time.Millisecond)
		s.misroute(func(p *testbed.Proxy) { p.Delay(delay) }, 100*time.Millisecond)
		time.Sleep(delay)
	},
	"drop-replies": func(s *seat, _ *Fault, rng *rand.Rand) {
		for range 10 + rng.IntN(20) {
			s.misroute(func(p *testbed.Proxy) { p.DropReplyTo("evalsha") }, 50*time.Millisecond)
		}
	},
	"duplicate": func(s *seat, _ *Fault, rng *rand.Rand) {
		lag := between(rng, 0, 200*time.Millisecond)
		s.misroute(func(p *testbed.Proxy) { p.Duplicate(lag) }, time.Second)
		time.Sleep(lag)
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
	s.network.Each(fault)
	time.Sleep(d)
	s.network.Each((*testbed.Proxy).Heal)
}
