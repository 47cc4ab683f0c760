package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// stragglerTime is how long the other answers are awaited once one would do.
const stragglerTime = 200 * time.Millisecond

// sentinels appoints the server that a majority of them name.
type sentinels struct {
	peers *peers
	// data says how to reach the server that they name.
	data *redis.Options

	mu   sync.Mutex
	name string
	// addrs has those that the user gave, which are the first given, and those that they named.
	addrs []string
	given int
	// outdated says that too few have answered, so the others may have moved.
	outdated bool
	denied   bool // they do not say how many they are
}

// vote is one sentinel's view.
type vote struct {
	sentinel, primary string
	// process is the primary's run id. It is empty for a moment during a failover.
	process string
	// heard says that the primary has just answered this sentinel.
	heard  bool
	epoch  int64
	total  int
	others []string
}

func (s *sentinels) vote(ctx context.Context, client *redis.Client) (v vote, err error) {
	s.mu.Lock()
	name, known, outdated := s.name, len(s.addrs), s.outdated
	s.mu.Unlock()
	pipe := client.Pipeline()
	named := pipe.Do(ctx, "sentinel", "get-master-addr-by-name", name)
	id, master := pipe.Do(ctx, "sentinel", "myid"), pipe.Do(ctx, "sentinel", "master", name)
	_, failure := pipe.Exec(ctx)
	addr, err := named.StringSlice()
	if errors.Is(err, redis.Nil) {
		return v, fmt.Errorf("the sentinels know no master %q", name)
	} else if len(addr) != 2 {
		return v, cmp.Or(failure, err, errors.New("a sentinel's answer is not an address"))
	}
	fields := Fields(master.Val())
	v = vote{sentinel: fmt.Sprint(id.Val()), primary: net.JoinHostPort(addr[0], addr[1]), epoch: number(fields["config-epoch"])}
	if v.primary == net.JoinHostPort(fields["ip"], fields["port"]) {
		v.process, v.heard = fields["runid"], hasJustHeard(fields)
	}
	if failure != nil && !IsUnsupported(failure) {
		return v, failure
	}
	if failure == nil {
		v.total = int(number(fields["num-other-sentinels"])) + 1
	}
	if known < v.total || outdated {
		v.others = []string{client.Options().Addr}
		others, _ := client.Do(ctx, "sentinel", "sentinels", name).Slice()
		for _, other := range others {
			fields := Fields(other)
			v.others = append(v.others, net.JoinHostPort(fields["ip"], fields["port"]))
		}
	}
	return v, nil
}

// hasJustHeard reads a sentinel's record of its primary. Any flag but "master" means that the
// sentinel has lost the primary, or is replacing it.
//
// The time since the last reply also starts from 0 when the record is made, so something must show that there
// has been a reply. The run id does, but may come 10 s after a failover. Until the first reply, the wait for
// a ping's answer is as old as the record, so a younger one shows it too.
func hasJustHeard(master map[string]string) bool {
	silence := time.Duration(number(master["last-ok-ping-reply"])) * time.Millisecond
	awaited := time.Duration(number(master["last-ping-sent"])) * time.Millisecond
	const apart = 100 * time.Millisecond // the two are not read at the same instant
	return (master["runid"] != "" || silence-awaited > apart) && master["flags"] == "master" && silence < justHeard
}

// poll asks all the sentinels, and those that they name, until enough says so, all have
// answered, or patience has passed since the first vote. It fails if none votes.
func (s *sentinels) poll(ctx context.Context, patience time.Duration, enough func(votes []vote, majority int) bool) (votes []vote, majority int, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	replies := make(chan reply[vote])
	var asked []string
	var late <-chan time.Time
	for answered := 0; ; answered++ {
		s.mu.Lock()
		for _, addr := range s.addrs {
			if !slices.Contains(asked, addr) {
				asked = append(asked, addr)
				ask(ctx, s.peers, addr, replies, s.vote)
			}
		}
		s.mu.Unlock()
		r := reply[vote]{err: ctx.Err()}
		if answered < len(asked) && (votes == nil || !enough(votes, majority)) {
			select {
			case r = <-replies:
				if r.err != nil {
					err = r.err
				} else if !slices.ContainsFunc(votes, func(v vote) bool { return v.sentinel == r.value.sentinel }) {
					votes, majority = append(votes, r.value), max(majority, r.value.total/2+1)
					s.learn(r.value)
					if late == nil {
						late = time.After(patience)
					}
				}
				continue
			case <-late:
			case <-ctx.Done():
			}
		}
		if votes == nil {
			return nil, 0, fmt.Errorf("no sentinel answers: %w", cmp.Or(err, ctx.Err()))
		}
		return votes, majority, nil
	}
}

func (s *sentinels) learn(v vote) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.denied = v.total == 0
	if v.total > 0 && len(v.others) == v.total {
		s.addrs = s.addrs[:s.given:s.given] // this list is whole
	}
	for _, addr := range v.others {
		if !slices.Contains(s.addrs, addr) {
			s.addrs = append(s.addrs, addr)
		}
	}
}

func newest(votes []vote) vote {
	return slices.MaxFunc(votes, func(a, b vote) int { return cmp.Compare(a.epoch, b.epoch) })
}

// dial needs no majority: a write that the replicas have counts without one.
func (s *sentinels) dial(ctx context.Context) (net.Conn, error) {
	votes, _, err := s.poll(ctx, stragglerTime, func(votes []vote, majority int) bool { return len(votes) >= majority })
	if err != nil {
		return nil, err
	}
	addr := newest(votes).primary
	conn, err := s.data.Dialer(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	return namedConn{conn, addr}, nil
}

// namedConn gives its peer as the sentinels name it, which may be by a host's name.
type namedConn struct {
	net.Conn
	addr string
}

func (c namedConn) RemoteAddr() net.Addr { return &net.UnixAddr{Net: "tcp", Name: c.addr} }

// naming counts the votes for the server, if the newest is among them, and how many of those
// have just heard from it. It is known by the address that its connections lead to, or behind
// a proxy by its run id, which sentinels learn up to 10 s late.
func naming(votes []vote, server *Facts) (named, heard int) {
	i := slices.IndexFunc(votes, func(v vote) bool { return v.primary == server.peer || v.process == server.ID })
	if i < 0 || newest(votes).primary != votes[i].primary {
		return 0, 0
	}
	for _, v := range votes {
		if v.primary != votes[i].primary {
			continue
		}
		named++
		if v.heard {
			heard++
		}
	}
	return named, heard
}

func (s *sentinels) witness(ctx context.Context, n *Node, q question) error {
	server := n.Facts()
	votes, majority, err := s.poll(ctx, witnessTime, func(votes []vote, majority int) bool {
		named, heard := naming(votes, server)
		return len(votes) >= majority && (named == 0 || heard >= majority || named >= majority && !q.strong)
	})
	s.mu.Lock()
	s.outdated = len(votes) < max(majority, 1)
	s.mu.Unlock()
	switch named, heard := naming(votes, server); {
	case err != nil:
		return err
	case s.forbidden() != "":
		return errors.New(s.forbidden())
	case named == 0 || server.ID != q.id:
		return ErrDeposed
	case named < majority:
		return fmt.Errorf("%d of the %d sentinels that are needed name this server", named, majority)
	case q.strong && heard < majority:
		return fmt.Errorf("%d of the %d sentinels that are needed have just heard from this server", heard, majority)
	}
	return nil
}

func (*sentinels) weakness(*Node) string { return "" }

func (s *sentinels) forbidden() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.denied {
		return "the sentinels do not say how many they are: add +sentinel|master and +sentinel|myid to their user's ACL"
	}
	return ""
}
