package authority

import (
	"fmt"
	"testing"
	"time"
)

func TestWhichWritesAreReplicated(t *testing.T) {
	usual, blind := Policy{Replicas: AllReplicas}, Policy{Replicas: AllReplicas, NoWitness: true}
	alone, two := Roster{Proven: true}, Roster{Members: []string{"a", "b"}, Quorum: 2, Proven: true}
	for name, c := range map[string]struct {
		policy        Policy
		roster        Roster
		online, acked int
		want          bool
	}{
		"no replicas":                             {usual, alone, 0, 0, true},
		"all have it":                             {usual, two, 2, 2, true},
		"one is slow":                             {usual, two, 2, 1, false},
		"one has gone":                            {usual, two, 1, 1, false},
		"all have gone":                           {usual, two, 0, 0, false},
		"one has gone and another come":           {usual, Roster{Members: []string{"a", "b"}, Quorum: 1, Proven: true}, 1, 1, false},
		"one that the roster lacks is slow":       {usual, alone, 1, 0, false},
		"a new server before any witness":         {usual, Roster{}, 0, 0, false},
		"the same in a test without the pause":    {Policy{Replicas: AllReplicas, NoPause: true}, Roster{}, 0, 0, true},
		"no witness, and never a replica":         {blind, Roster{}, 0, 0, true},
		"no witness, and one of two is left":      {blind, two, 1, 1, true},
		"no witness, and none is left":            {blind, two, 0, 0, false},
		"no witness, and one of two is slow":      {blind, two, 2, 1, false},
		"a set count is reached":                  {Policy{Replicas: 1}, two, 2, 1, true},
		"a set count is more than there are":      {Policy{Replicas: 1}, alone, 0, 0, false},
		"a count of none, whatever there is":      {Policy{}, two, 0, 0, true},
		"replicas that only WAIT shows have gone": {usual, Roster{Quorum: 1, Proven: true}, 0, 0, false},
	} {
		if got := c.policy.Replicated(c.roster, c.online, c.acked); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestOnlyAFreshWitnessStandsInForTheReplicas(t *testing.T) {
	for name, c := range map[string]struct {
		policy Policy
		age    time.Duration
		want   bool
	}{
		"fresh":       {Policy{Replicas: AllReplicas}, FreshWitness, true},
		"old":         {Policy{Replicas: AllReplicas}, FreshWitness + 1, false},
		"forbidden":   {Policy{Replicas: AllReplicas, NoWitness: true}, 0, false},
		"a set count": {Policy{Replicas: 1}, 0, false},
	} {
		if got := c.policy.Counts(false, c.age); got != c.want || !c.policy.Counts(true, time.Hour) {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestPauseOutlastsWhatAWitnessCanHaveConfirmed(t *testing.T) {
	if Pause(false, false) != 3*time.Second || Pause(true, false) != 5*time.Second || Pause(false, true) != 5*time.Second {
		t.Fatal(Pause(false, false), Pause(true, false), Pause(false, true))
	}
}

func TestRoster(t *testing.T) {
	const now = 1_000_000
	pair := Roster{Epoch: "1", Server: "s", Members: []string{"a", "b"}, Quorum: 2, Grown: 5000, Proven: true}
	lacking := func(since int64) Roster { r := pair; r.Missing = since; return r }
	see := func(witnessed int64, acked int, listed ...string) Sight {
		return Sight{Epoch: "1", Server: "s", Now: now, Witnessed: witnessed, Listed: listed, Online: len(listed), Acked: acked}
	}
	for name, c := range map[string]struct {
		before Roster
		sight  Sight
		want   string // members, quorum, missing, proven
	}{
		"one joins":                               {pair, see(0, 0, "a", "b", "c"), "[a b c] 3 0 true"},
		"one goes":                                {pair, see(now, 1, "a"), "[a b] 2 1000000 true"},
		"it comes back":                           {lacking(1), see(0, 0, "a", "b"), "[a b] 2 0 true"},
		"another comes, with no witness":          {lacking(now - 9000), see(0, 2, "a", "c"), "[a b c] 2 991000 true"},
		"the witness may not have heard yet":      {lacking(now - 1999), see(now, 2, "a", "c"), "[a b c] 2 998001 true"},
		"the witness is old":                      {lacking(now - 9000), see(now-1001, 2, "a", "c"), "[a b c] 2 991000 true"},
		"the newcomer does not acknowledge":       {lacking(now - 9000), see(now, 1, "a", "c"), "[a b c] 2 991000 true"},
		"as many acknowledge as before":           {lacking(now - 2000), see(now, 2, "a", "c"), "[a c] 2 0 true"},
		"just short of ten minutes":               {lacking(now - 599_999), see(now, 1, "a"), "[a b] 2 400001 true"},
		"ten minutes":                             {lacking(now - 600_000), see(now, 1, "a"), "[a] 1 0 true"},
		"ten minutes with no witness":             {lacking(now - 600_000), see(0, 1, "a"), "[a b] 2 400000 true"},
		"the clock has stepped back":              {lacking(now + 1), see(now, 1, "a"), "[a b] 2 1000000 true"},
		"a client without INFO forgets nobody":    {lacking(1), Sight{Epoch: "1", Now: now, Witnessed: now, Online: 2, Acked: 2}, "[a b] 2 1 true"},
		"a flush keeps the replicas":              {pair, Sight{Epoch: "2", Server: "s", Began: now, Now: now}, "[a b] 2 1000000 false"},
		"the former primary is no replica":        {pair, Sight{Epoch: "2", Server: "t", Term: 9, Started: 1000, Began: now, Now: now}, "[] 1 1000000 false"},
		"a restart is no promotion":               {pair, Sight{Epoch: "2", Server: "t", Term: 9, Started: now - 10, Before: now - 20, Began: now, Now: now}, "[] 2 1000000 false"},
		"an early witness proves nothing":         {Roster{}, Sight{Epoch: "2", Server: "t", Began: now - 3000, Now: now, Witnessed: now - 1001}, "[] 0 0 false"},
		"one that must have heard by then proves": {Roster{}, Sight{Epoch: "2", Server: "t", Began: now - 3000, Now: now, Witnessed: now - 1000}, "[] 0 0 true"},
	} {
		if r := c.before.After(c.sight); fmt.Sprint(r.Members, r.Quorum, r.Missing, r.Proven) != c.want {
			t.Errorf("%s: got %+v, want %s", name, r, c.want)
		}
	}
}

func TestAGrantAfterAnExpiredLeaseNeedsAWitnessThatCannotBeLate(t *testing.T) {
	lapsed := time.Unix(1000, 0)
	for after, want := range map[time.Duration]bool{-time.Second: false, 0: false, WitnessLag - 1: false, WitnessLag: true} {
		if got := (Policy{Replicas: AllReplicas}).CountsAfterLapse(lapsed, lapsed.Add(after)); got != want {
			t.Errorf("a witness from %v after the expiry: got %v", after, got)
		}
	}
}

func TestHowLongALeaseLasts(t *testing.T) {
	const ttl = 30 * time.Second
	at := func(seconds float64) time.Time {
		return time.Unix(1000, 0).Add(time.Duration(seconds * float64(time.Second)))
	}
	write := func(s *Session, sent float64, replicated bool) Trust {
		return Trust{Expiry: at(sent).Add(ttl), Sent: at(sent), Answered: at(sent + 0.1), Replicated: replicated, OnWitness: true, Session: s}
	}
	vouch := func(s *Session, when float64) { s.Named(at(when)); s.Intact(at(when)) }
	for name, c := range map[string]struct {
		story     func(*Standing, *Session)
		stop, end float64 // before the margin, with a grace of 5 s
	}{
		"replicated":            {func(st *Standing, s *Session) { st.Record(write(s, 0, true)) }, 25, 30},
		"witnessed":             {func(st *Standing, s *Session) { st.Record(write(s, 0, false)); vouch(s, 10) }, 12, 13},
		"never past the expiry": {func(st *Standing, s *Session) { st.Record(write(s, 0, false)); vouch(s, 29) }, 29, 30},
		"the later of the two": {func(st *Standing, s *Session) {
			st.Record(write(s, 0, true))
			st.Record(write(s, 10, false))
			vouch(s, 11)
		}, 25, 30},
		"named, but not reached":  {func(st *Standing, s *Session) { st.Record(write(s, 0, false)); vouch(s, 1); s.Named(at(9)) }, 3, 4},
		"acknowledged late":       {func(st *Standing, s *Session) { st.Record(write(s, 0, false)); s.Replicated(at(0.2)) }, 25, 30},
		"only earlier writes are": {func(st *Standing, s *Session) { st.Record(write(s, 0, false)); vouch(s, 0); s.Replicated(at(0.1)) }, 2, 3},
		"answers out of order":    {func(st *Standing, s *Session) { st.Record(write(s, 10, true)); st.Record(write(s, 0, true)) }, 35, 40},
		"another epoch's witness": {func(st *Standing, s *Session) {
			st.Record(write(s, 0, false))
			vouch(s, 1)
			st.Record(write(&Session{}, 2, false))
			vouch(s, 9)
		}, 3, 4},
	} {
		var st Standing
		c.story(&st, &Session{})
		stop, end := st.Deadline(ttl, 5*time.Second)
		for _, early := range []time.Duration{at(c.stop).Sub(stop), at(c.end).Sub(end)} {
			if early < 100*time.Millisecond || early > 130*time.Millisecond {
				t.Errorf("%s: stop at %v, end at %v", name, stop.Sub(at(0)), end.Sub(at(0)))
			}
		}
	}
}
