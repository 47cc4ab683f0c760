package js_test

import "testing"

func TestTheUserTypesOnThroughALossOfRedissData(t *testing.T) {
	inShops(t, throughARestart, throughAFlush)
}

func throughARestart(s *shop) { s.typesOnThrough(s.redis.Restart) }
func throughAFlush(s *shop)   { s.typesOnThrough(func() { s.redis.Do("FLUSHALL") }) }

func (s *shop) typesOnThrough(loss func()) {
	s.pauses = true
	s.locks = s.client()
	s.replaceInstance()
	s.visit("held")
	fence := s.holder("ada").Fence
	bob := s.edit("bob", "busy")
	bob.choose("wait")
	s.awaitLock(1, 1)

	s.Type("#note", "before, ")
	loss()
	s.Run("window.before = claim.hold; skip(1201)") // to the next renewal
	s.Type("#note", "during, ")
	s.Wait("claim.hold !== before")
	s.Type("#note", "after")
	s.Wait(`states.join() === "claiming,held"`)
	if hold := s.holder("ada"); hold.Fence != fence {
		s.Errorf("the hold is %+v, and had the fence %d", hold, fence)
	}
	bob.expect("!states.includes('held')")
	s.submit("note", "before, during, after")
	bob.reaches("held")
}
