package embedded

import (
	"regexp"
	"strings"
	"time"
)

// request finds the client and the serial number in a hold or a waiter's ticket.
var request = regexp.MustCompile(`"(?:uid|req)":"(?:lease:)?(\w+)-(\d+)"`)

// Expire ends the holds of the lock with this name as if their time had run out, and lets
// their holders and waiters know at once. Under a key prefix of your own, give the prefix
// and the name together. It reports whether the lock was held.
func (s *Store) Expire(name string) (held bool) {
	s.tick()
	keys := s.redis.Keys()
	for _, key := range keys {
		if key != name && !strings.HasSuffix(key, ":lock:"+name) {
			continue
		}
		value, _ := s.redis.Get(key) // a key of another type names nobody
		held = s.redis.Del(key) || held
		concerned := []string{value}
		for _, other := range keys {
			concerned = append(concerned, s.expireAround(key, other)...)
		}
		for _, match := range request.FindAllStringSubmatch(strings.Join(concerned, " "), -1) {
			for _, channel := range s.redis.PubSubChannels("*:sys:wake:" + match[1]) {
				s.redis.Publish(channel, match[2])
			}
		}
	}
	return held
}

// expireAround gives the lock's waiters if other is its queue, and its holds if other is the
// index. It marks those holds as expired there, so that the history gets them.
func (s *Store) expireAround(lock, other string) (found []string) {
	isQueue := strings.HasSuffix(other, "}"+lock+":queue")
	if !isQueue && !strings.HasSuffix(other, ":sys:expiries") && !strings.HasSuffix(other, ":sys:young") {
		return nil
	}
	members, _ := s.redis.ZMembers(other) // it may have expired
	if isQueue {
		return members
	}
	for _, member := range members {
		if strings.Contains(member, "}"+lock+":alive\n") {
			found = append(found, member)
			_, _ = s.redis.ZAdd(other, float64(time.Now().UnixMilli()-1), member)
		}
	}
	return found
}
