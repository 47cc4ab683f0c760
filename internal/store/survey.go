package store

import (
	"context"
	"strings"
	"time"

	"github.com/dibs/dibs/internal/link"
)

// survey has the index take in the holds that it lacks (survey.lua). A caller that is
// eager waits only for a first walk, and takes no rests.
func (p *primary) survey(ctx context.Context, eager bool) error {
	s, keys := p.store, p.store.keys()
	pattern, slots := globEscaper.Replace(strings.TrimSuffix(keys.sys, "sys:"))+"*", p.node.Shard().Checksum
	whole := false // a walk that began earlier may have passed the keys of a new slot
	for {
		began := time.Now()
		o, err := p.ask(ctx, "survey", fields{"pattern": pattern, "slots": slots, "eager": eager})
		if err != nil && link.IsDenied(err) {
			s.warnOnce("SCAN is not allowed, so holds that an older release stored, or that came with a slot, are not listed: add +scan to the user's ACL")
			return nil
		}
		if err == nil && o.reply.Status == "again" {
			continue
		}
		if err != nil || o.reply.To == "" {
			return err
		}
		locks := []string{}
		for _, key := range o.reply.Lines {
			if name, ok := keys.name(key); ok {
				locks = append(locks, keys.key(name).alive)
			}
		}
		_, err = p.ask(ctx, "adopt", fields{"locks": locks, "from": o.reply.From, "to": o.reply.To, "slots": slots})
		if whole = whole || o.reply.From == "0"; err != nil || whole && o.reply.To == "0" || eager && o.reply.Complete {
			return err
		}
		if !eager {
			s.link.Sleep(min(time.Since(began), longestRest))
		}
	}
}
