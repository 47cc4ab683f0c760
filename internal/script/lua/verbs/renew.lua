-- A holder renews its hold, or only checks that it is there.
--
-- subject  the hold's fence, or "" for whichever hold the holder has
-- ms       for a renewal, the TTL, or "" for the hold's own
-- options  req, the id of a request about a hold that has no process; anyTab; keep, the minimum hold
-- Answer   for a process's lease, the ms left. Otherwise "kept", "early" or "lost".

local DEFAULT_TTL = 60000 -- of a hold that names none, as PHP's

local hold = Lock.named_hold(lock, holder, subject, options)
-- A provisional hold is not yet its owner's claim. Old data can bring one back in the claim's place,
-- and it does not say what TTL was asked for.
local fields = hold and options.req and Hold.parse(hold)
if not hold or fields and fields.kind == 'claim' and fields.ttl == 0 then return View.lost(lock, holder, subject) end

if verb == 'renew' then
  ms = math.max(Lock.left(lock, hold), tonumber(ms) or Hold.parse(hold).ttl or DEFAULT_TTL)
  if options.req or options.keep then
    Hold.parse(hold).req = nil -- no request may undo it now
    Lock.refresh(lock, hold, ms)
  else
    Lock.extend(lock, hold, ms)
  end
  if lock.pool then Queue.hand_off(lock) end
end

if not options.req then return Lock.left(lock, hold) end
-- Old data can bring back a claim that was over, so the pause confirms none.
return Call.paused and {'early'} or {'kept', {View.of(lock, {hold}, 100)}}
