package link

import (
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

// mostCallKeys keeps one script call to a millisecond or two of the server's time.
const mostCallKeys = 256

// longestWait is how long replicas get to acknowledge.
const longestWait = 500 * time.Millisecond

// command is a command that go-redis never resends: the link must know of
// every attempt that may have run.
type command struct{ *redis.Cmd }

func (command) NoRetry() bool { return true }

func newCommand(ctx context.Context, args ...any) command {
	return command{redis.NewCmd(ctx, args...)}
}

// call is one script call and the requests in it.
type call struct {
	Call
	reqs []*Request
	keys int
	cmd  command
}

// attempt sends the requests in one round trip, and sets their outcomes.
func (n *node) attempt(reqs []*Request) {
	ctx, cancel := context.WithTimeout(n.link.ctx, n.timeout)
	defer cancel()

	effect := Plain
	for _, r := range reqs {
		effect = max(effect, r.Effect)
	}
	known, err := n.factsFor(ctx, effect)
	if err != nil {
		for _, r := range reqs {
			r.Err = err
		}
		return
	}
	calls := n.group(reqs, known)
	if len(calls) == 0 {
		return
	}

	cmds := make([]redis.Cmder, 0, len(calls)+2)
	for i, c := range calls {
		c.cmd = n.scriptCommand(ctx, c, i == 0 && known.noScript)
		cmds = append(cmds, c.cmd)
	}
	var wait, probe command
	need := n.replicasNeeded(known)
	if effect > Plain && need > 0 {
		wait = newCommand(ctx, "wait", need, max(1, min(longestWait, n.timeout/2).Milliseconds()))
		cmds = append(cmds, wait)
	}
	sent := time.Now()
	if sent.Sub(known.at) > factsLife {
		probe = probeCommand(ctx, known)
		cmds = append(cmds, probe)
	}
	n.exec(ctx, cmds)

	if probe.Cmd != nil {
		if known, err = n.afterProbe(ctx, probe, sent); err != nil && (known.replica || effect > Plain) {
			// The answers may be a replica's, or that of a server we know nothing about.
			for _, c := range calls {
				if c.cmd.Err() == nil {
					c.cmd.SetErr(err)
				}
			}
		}
	}
	outcome := Outcome{Sent: sent, Replicated: n.replicasNeeded(known) > 0}
	if effect > Plain {
		outcome.Unconfirmed = n.confirm(known, need, wait)
	}
	for _, c := range calls {
		n.deliver(c, outcome, known)
	}
}

// group splits requests into script calls: by slot in a Cluster, and by size.
// It refuses grants where the server may evict them.
func (n *node) group(reqs []*Request, known facts) []*call {
	var calls []*call
	open := map[int]*call{}
	for _, r := range reqs {
		if r.Effect == Grant && known.evicts != nil {
			r.Err = known.evicts
			continue
		}
		slot := -1
		if n.link.cluster != nil {
			slot = r.Slot
		}
		c := open[slot]
		if c == nil || r.alone || c.keys >= mostCallKeys {
			c = &call{Call: Call{Slot: slot, HasInfo: !known.noInfo}}
			calls = append(calls, c)
			if !r.alone {
				open[slot] = c
			}
		}
		c.reqs = append(c.reqs, r)
		c.keys += len(r.Keys)
		c.Grants = c.Grants || r.Effect == Grant
	}
	return calls
}

func (n *node) scriptCommand(ctx context.Context, c *call, withSource bool) command {
	keys, header := n.link.cfg.Header(c.Call)
	args := make([]any, 0, 3+len(keys)+c.keys+len(header)+len(c.reqs)*len(Request{}.Args))
	if withSource {
		args = append(args, "eval", n.link.cfg.Script)
	} else {
		args = append(args, "evalsha", n.link.sha)
	}
	args = appendAll(append(args, len(keys)+c.keys), keys)
	for _, r := range c.reqs {
		args = appendAll(args, r.Keys)
	}
	args = appendAll(args, header)
	for _, r := range c.reqs {
		args = appendAll(args, r.Args[:])
	}
	return newCommand(ctx, args...)
}

// appendAll appends pointers, which go-redis writes like strings and which,
// unlike strings, become interface values without an allocation each.
func appendAll(args []any, texts []string) []any {
	for i := range texts {
		args = append(args, &texts[i])
	}
	return args
}

// exec runs the commands on one connection. Each carries its own error.
func (n *node) exec(ctx context.Context, cmds []redis.Cmder) {
	if len(cmds) == 1 {
		_ = n.rdb.Process(ctx, cmds[0])
		return
	}
	pipe := n.rdb.Pipeline()
	_ = pipe.BatchProcess(ctx, cmds...)
	_, _ = pipe.Exec(ctx)
}

func (n *node) deliver(c *call, outcome Outcome, known facts) {
	replies, err := c.cmd.Slice()
	if err == nil && len(replies) != len(c.reqs)+1 {
		err = fmt.Errorf("the script gave %d replies to %d requests", len(replies)-1, len(c.reqs))
	}
	if err != nil {
		n.failCall(c, err)
		return
	}
	if known.noScript {
		n.server.update(func(f *facts) { f.noScript = false })
	}
	outcome.Now, _ = replies[0].(int64)
	for i, r := range c.reqs {
		outcome.Reply, outcome.Doubt = replies[i+1], r.Doubt
		r.Outcome = outcome
		switch {
		case r.Effect == Grant && known.evicts != nil: // as this very round trip found
			r.Unconfirmed = known.evicts
		case r.Unconfirmed == nil && n.settling(r.Effect, outcome.Sent, known):
			r.Unconfirmed, r.Replicated = ErrSettling, true
		}
	}
}

func (n *node) failCall(c *call, err error) {
	if !isRedirect(err) {
		// Whatever went wrong, another server may be the next to answer.
		n.server.update(func(f *facts) { f.at, f.noScript = time.Time{}, f.noScript || isNoScript(err) })
	}
	doubt := !isAnswer(err) && !isDialFailure(err)
	// An ACL refuses a whole call for one key.
	split := len(c.reqs) > 1 && redis.IsPermissionError(err)
	err = n.link.classify(err)
	for _, r := range c.reqs {
		r.Err, r.Doubt = err, r.Doubt || doubt
		if split {
			r.alone, r.tries = true, 0
		}
	}
}
