package link

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dibs/dibs/internal/testing/testbed"
)

// isOnlyNamed wants a server that was cut off just now to keep its witness, and lose the strong one.
func isOnlyNamed(t *testing.T, node *Node, id string) {
	t.Helper()
	time.Sleep(2 * time.Second)
	if err := node.StrongWitness(id); err == nil || errors.Is(err, ErrDeposed) {
		t.Fatalf("a primary that is cut off gives %v", err)
	}
	testbed.Eventually(t, "it is still named", func() bool { return node.Witness(id) == nil })
}

func TestStrongWitnessWantsSentinelsThatHearThePrimary(t *testing.T) {
	t.Parallel()
	d := testbed.NewNet(t).StartSentinel(1)
	d.GiveUpAfter(time.Minute)
	r, primary := open(t, d.URL()), d.Servers[0]
	id := primary.Info("run_id")
	d.Sentinels[2].Host.Link(primary).Stall()
	testbed.Eventually(t, "two of three will do", func() bool { return r.single.StrongWitness(id) == nil })
	d.Sentinels[1].Host.Link(primary).Stall()
	isOnlyNamed(t, r.single, id)
}

func TestStrongWitnessWantsAClusterThatHearsThePrimary(t *testing.T) {
	t.Parallel()
	c := testbed.NewNet(t).StartCluster(0)
	for _, s := range c.Servers {
		s.Do("config", "set", "cluster-node-timeout", 60000) // so that pings are rare
		s.Do("acl", "setuser", "mute", "on", ">pw", "~*", "resetchannels", "+@all")
	}
	node := open(t, c.URL()).PrimaryOf(0)
	mute := open(t, strings.Replace(c.URL(), "//", "//mute:pw@", 1)).PrimaryOf(0)
	for _, n := range []*Node{node, mute} {
		testbed.Eventually(t, "a healthy primary is confirmed", func() bool { return n.StrongWitness("") == nil })
	}
	if node.NoStrongWitness() != "" || !strings.Contains(mute.NoStrongWitness(), "+subscribe") {
		t.Fatalf("%q with channels, and %q without", node.NoStrongWitness(), mute.NoStrongWitness())
	}
	for _, other := range c.Servers[1:] {
		c.Servers[0].Host.BusLink(other).Stall()
	}
	isOnlyNamed(t, node, "")
}

func TestASentinelHasHeardOfANewPrimaryBeforeItKnowsItsRunID(t *testing.T) {
	for name, c := range map[string]struct {
		runID, flags, replied, sent string
		want                        bool
	}{
		"an old record":                    {"a1", "master", "20", "0", true},
		"a new record after a reply":       {"", "master", "400", "0", true},
		"the same with a ping under way":   {"", "master", "1050", "5", true},
		"a new record with no reply":       {"", "master", "401", "400", false},
		"a new record that is moments old": {"", "master", "0", "0", false},
		"a primary that has gone silent":   {"a1", "master", "1900", "850", false},
		"a primary that is being replaced": {"a1", "master,failover_in_progress", "20", "0", false},
	} {
		record := map[string]string{"runid": c.runID, "flags": c.flags, "last-ok-ping-reply": c.replied, "last-ping-sent": c.sent}
		if got := hasJustHeard(record); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestHellosThatWereHeldUpConfirmNothing(t *testing.T) {
	for name, c := range map[string]struct {
		arrivals []time.Duration // in ms, from the subscription
		want     int
	}{
		"the first":                   {[]time.Duration{1900}, 1},
		"an early one after a second": {[]time.Duration{1000, 3000, 3100}, 1},
		"one after a silence":         {[]time.Duration{1000, 9000}, 0},
		"the first, after a silence":  {[]time.Duration{9000}, 0},
		"a burst after a silence":     {[]time.Duration{1000, 9000, 9001, 9002}, 0},
		"a burst at a new listener":   {[]time.Duration{1000, 1001}, 0},
		"the next after a burst":      {[]time.Duration{1000, 9000, 9001, 10500}, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := &watch{facts: &Facts{}, hellos: map[string]hello{}, subscribedAt: time.Now()}
			for _, ms := range c.arrivals {
				time.Sleep(ms*time.Millisecond - time.Since(w.subscribedAt))
				w.review()
				w.record(hello{at: time.Now(), id: "a", namesServer: true})
			}
			if got := w.naming(time.Now(), false); got != c.want {
				t.Errorf("%s: %d name the server", name, got)
			}
		})
	}
}
