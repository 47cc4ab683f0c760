package link

import (
	"context"
	"net"
	"slices"
	"strings"
	"time"
)

const (
	// Each sentinel publishes a hello on every server that it watches, every 2 s.
	helloChannel = "__sentinel__:hello"
	// helloTime is a round in which every one of them is sure to be heard.
	helloTime = 3 * time.Second
	// Hellos of one sentinel that come within burstTime may have been held up together.
	burstTime = 500 * time.Millisecond
	// announceTime is how long after a promotion sentinels may still name the former primary.
	announceTime = 1500 * time.Millisecond
	// lookUpEvery is how often the name in a hello is looked up, unless it is the server's.
	lookUpEvery = 10 * time.Second
)

// hello is a sentinel's word on where it is, and who the primary is.
type hello struct {
	at time.Time
	// The sentinel has this id, and is at addr.
	id, addr string
	// The primary has been that of the deployment name since the failover with the number epoch.
	name, primary string
	epoch         int64
	// namesServer says that primary is the server on which this was heard.
	namesServer bool
	// first says that the sentinel was not heard in the round before, and delayed that this may be old news.
	first, delayed bool
}

func readHello(text string) (h hello, ok bool) {
	fields := strings.Split(text, ",")
	if len(fields) < 8 {
		return h, false
	}
	return hello{
		at: time.Now(), addr: net.JoinHostPort(fields[0], fields[1]), id: fields[2],
		name: fields[4], primary: net.JoinHostPort(fields[5], fields[6]), epoch: number(fields[7]),
	}, true
}

// recognizer tells whether an address, which may have a host's name, is one server's own.
type recognizer struct {
	own string
	// asked is the last one that was looked up.
	asked   string
	askedAt time.Time
	isOwn   bool
}

func (r *recognizer) recognizes(ctx context.Context, addr string) bool {
	if addr == r.own {
		return true
	}
	if addr != r.asked || !r.isOwn && time.Since(r.askedAt) > lookUpEvery {
		r.asked, r.askedAt, r.isOwn = addr, time.Now(), slices.Contains(lookUp(ctx, addr), r.own)
	}
	return r.isOwn
}
