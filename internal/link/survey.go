package link

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"net"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// foundWithin is how long sentinels may take to find a server that has started.
const foundWithin = 3 * time.Second

// survey is what a new connection to a fixed address asks about sentinels, in the round trip of its INFO.
type survey struct{ subscribers, memo, client *redis.Cmd }

func (l *Link) memoKey() string { return l.cfg.Probe + "sentinels" }

// newSurvey gives nil once the server has refused one.
func (f *fixed) newSurvey(n *Node) *survey {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.blind != nil {
		return nil
	}
	return &survey{Command("pubsub", "numsub", helloChannel), Command("get", n.link.memoKey()), Command("client", "info")}
}

func (s *survey) commands() []*redis.Cmd {
	if s == nil {
		return nil
	}
	return []*redis.Cmd{s.subscribers, s.memo, s.client}
}

// ownAddress gives the server's end of the connection, as the server sees it.
func (s *survey) ownAddress() string {
	text, _ := s.client.Text()
	for field := range strings.FieldsSeq(text) {
		if addr, ok := strings.CutPrefix(field, "laddr="); ok {
			return addr
		}
	}
	return ""
}

// dialSurveyed makes a connection, and takes in what that shows of sentinels.
func (f *fixed) dialSurveyed(n *Node, dial func() (net.Conn, error)) (*Conn, error) {
	s := f.newSurvey(n)
	c, err := n.dialWith(dial, s.commands()...)
	if errors.Is(err, errHungUp) && f.hangsUpOnSurvey(n, dial) {
		return n.dialWith(dial)
	}
	if err != nil || s == nil || c.Facts.ID == "" || c.Facts.IsReplica || c.Facts.Mode == "cluster" {
		return c, err
	}
	stored, _ := s.memo.Text()
	update := f.takeIn(n, c.Facts, s, stored)
	if update == nil {
		return c, nil
	}
	// A user who may only read, or a full server, leaves that to others.
	if err := c.Exec(0, update); err != nil {
		c.close()
		return nil, n.link.Classify(err)
	}
	return c, nil
}

// hangsUpOnSurvey finds out whether a proxy is in the way that does so.
func (f *fixed) hangsUpOnSurvey(n *Node, dial func() (net.Conn, error)) bool {
	if f.newSurvey(n) == nil || !hangsUpOn(dial, "PUBSUB", "NUMSUB") && !hangsUpOn(dial, "CLIENT", "INFO") {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.blind = errHungUp
	return true
}

// takeIn gives the command that brings the stored memo up to date, if it needs one.
func (f *fixed) takeIn(n *Node, facts *Facts, s *survey, storedText string) *redis.Cmd {
	f.mu.Lock()
	defer f.mu.Unlock()
	address := s.ownAddress()
	if err := cmp.Or(s.subscribers.Err(), s.client.Err()); err != nil || address == "" {
		if !redis.IsLoadingError(err) && !redis.HasErrorPrefix(err, "BUSY") {
			f.blind = cmp.Or(err, errors.New("the server does not give its address"))
		}
		return nil
	}
	var stored memo
	if json.Unmarshal([]byte(storedText), &stored) != nil {
		stored = memo{}
	}
	subscribers := int(number(Fields(s.subscribers.Val())[helloChannel]))
	w := f.watches[facts.ID]
	if w == nil {
		w = f.newWatch(n, facts, address, subscribers > 0 || stored != memo{})
	}
	if w == nil {
		return nil
	}
	returned := subscribers > w.subscribers || subscribers > 0 && time.Since(w.dismissedAt) > relearnEvery
	if returned || stored != w.read && stored != (memo{}) {
		w.dismissedAt = time.Time{}
	}
	w.facts, w.subscribers, w.read = facts, subscribers, stored
	if stored != (memo{}) && !w.dismissed() {
		w.memo = stored
	}
	w.review()
	w.written = w.memo
	switch w.memo {
	case stored:
		return nil
	case memo{}:
		return Command("del", n.link.memoKey())
	}
	text, _ := json.Marshal(w.memo) // plain values always encode
	return Command("set", n.link.memoKey(), text)
}

// newWatch gives nil for a server that no sentinel is likely to watch. One that has come back
// empty shows no sign of them at first, but a client may know them from before. It needs f.mu.
func (f *fixed) newWatch(n *Node, facts *Facts, address string, hasSigns bool) *watch {
	w := &watch{address: address, facts: facts, shrunkAt: time.Now(), hellos: map[string]hello{}}
	maps.DeleteFunc(f.watches, func(id string, other *watch) bool {
		hasSigns = hasSigns || !other.dismissed() && facts.Uptime < foundWithin
		restarted := other.address == address && other.memo.Address == address
		if restarted {
			w.memo, hasSigns = other.memo, true
		}
		// What is known of the address that a server had is kept for its return.
		worthless := other.memo.Address != other.address && !other.listening
		return !n.serves(id) && (restarted || worthless || len(f.watches) > mostWatches)
	})
	if !hasSigns {
		return nil
	}
	f.watches[facts.ID] = w
	return w
}

// mostWatches bounds what a client remembers of servers that come and go.
const mostWatches = 16
