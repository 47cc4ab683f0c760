package embedded

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	// request finds the client and the serial number in a hold or a waiter's ticket.
	request = regexp.MustCompile(`"(?:uid|req)":"(?:lease:)?(\w+)-(\d+)"`)
	expiry  = regexp.MustCompile(`"expires":(\d+)}$`)
)

// Expire ends the holds of the lock with this name as if their time had run out, and lets
// their holders and waiters know at once. Under a key prefix of your own, give the prefix
// and the name together. It reports whether the lock was held.
func (s *Store) Expire(name string) (held bool) {
	s.tick()
	keys, past := s.redis.Keys(), time.Now().UnixMilli()-1
	for _, key := range keys {
		_, keyName, isLock := strings.Cut(key, ":lock:")
		if key != name && (!isLock || keyName != name) {
			continue
		}
		value, _ := s.redis.Get(key) // a key of another type names nobody
		expired := expiry.ReplaceAllString(value, fmt.Sprintf(`"expires":%d}`, past))
		held = held || !hasExpired(value, past)
		if !expiry.MatchString(value) || s.redis.TTL(key) > 0 {
			s.redis.Del(key)
		} else {
			_ = s.redis.Set(key, expired) // it is a string
		}
		concerned := []string{value}
		for _, other := range keys {
			concerned = append(concerned, s.expireAround(key, other, past)...)
		}
		for _, match := range request.FindAllStringSubmatch(strings.Join(concerned, " "), -1) {
			for _, channel := range s.redis.PubSubChannels("*:sys:wake:" + match[1]) {
				s.redis.Publish(channel, match[2])
			}
		}
	}
	return held
}

// expireAround gives the lock's waiters if other is its queue, and its members if other is its pool.
// It makes those members, and the lock's entries in the index, due at the time.
func (s *Store) expireAround(lock, other string, at int64) (found []string) {
	members, _ := s.redis.ZMembers(other) // most keys are no sorted sets
	_, side, isSide := strings.Cut(other, "}"+lock+":")
	for _, member := range members {
		switch {
		case isSide && side == "queue":
			found = append(found, member)
		case isSide && strings.HasSuffix(side, ":expiries"):
			found = append(found, `"uid":"`+member+`"`)
			_, _ = s.redis.ZAdd(other, float64(at), member)
		case strings.HasSuffix(other, ":sys:index:due") && strings.Contains(member, "}"+lock+"\n"):
			_, _ = s.redis.ZAdd(other, float64(at), member)
		}
	}
	return found
}

// hasExpired reports whether the value is a hold that only the sweep has still to remove.
func hasExpired(value string, at int64) bool {
	match := expiry.FindStringSubmatch(value)
	if match == nil {
		return false
	}
	expires, _ := strconv.ParseInt(match[1], 10, 64)
	return expires <= at
}
