-- What a holder does with its hold: check, renew and release.
--
-- Request  kind, with uid or with owner and tab, names the holder; fence, one of its holds.
--          A request with a "req" is for a hold without a process.
--          renew: ttl. release: keep, the minimum hold; exit, a job's status; job and
--          remember, to record its success; long, if it lasted a second by its holder's clock.
-- Reply    to the check or renewal of a process's lease, the ms left. To a release, the
--          hold's fence and start, or 0 for a process's lease.

local batch, Lock = use 'batch', use 'lock'

local DEFAULT_TTL = 60000 -- of a hold that names none, as PHP's

local function named_hold(lock, who)
  local h = Lock.hold_of(lock, who)
  return h and (not who.fence or h.fence == who.fence) and h or nil
end

-- A provisional hold is not yet its owner's claim. Old data can bring one back in the claim's
-- place, and it does not say what TTL was asked for.
local function granted_hold(lock, who)
  local h = named_hold(lock, who)
  return h and not (h.kind == 'claim' and h.ttl == 0) and h or nil
end

-- Old data can bring back a claim that was over, so the pause confirms none.
local function confirm(lock, h, who)
  if not who.req then return Lock.left(lock, h) end
  return batch.paused and {status = 'early'} or {status = 'kept', locks = {(use 'view').of(lock, {h}, 100)}}
end

local Held = {}

function Held.check(locks, who)
  local h = granted_hold(locks[1], who)
  return h and confirm(locks[1], h, who) or (use 'view').lost(locks[1], who)
end

function Held.renew(locks, who)
  local lock = locks[1]
  local h = granted_hold(lock, who)
  if not h then return (use 'view').lost(lock, who) end
  local ms = math.max(Lock.left(lock, h), who.ttl or h.ttl or DEFAULT_TTL)
  if h.req then
    h.req = nil; -- no request may undo it now
    (use 'edit').save(lock, h, ms)
  else
    Lock.store(lock, h, ms)
  end
  if lock.pool and lock.waiting ~= 0 then (use 'queue').hand_off(lock) end
  return confirm(lock, h, who)
end

-- A fence or a lease's uid names one hold, so a resend cannot end a later one. Any other
-- release leaves a receipt.
function Held.release(locks, who)
  local lock = locks[1]
  local receipt = who.kind == 'claim' and not who.fence and (use 'receipt').key(lock.alive, who.req)
  local h = named_hold(lock, who)
  if receipt and (not h and lock.held == 0 or (use 'receipt').exists(receipt)) then return {status = 'ended'} end
  if not h then return who.job and (use 'job').recorded(lock, who) or (use 'view').lost(lock, who) end

  h.exit = who.exit
  local lasted = batch.now - h.since
  if who.long or (use 'ending').is_memorable(h) then
    (use 'history').add(lock.key, h, 'released', batch.now, who.exit and '{"exit":' .. who.exit .. '}')
  end
  if who.job then (use 'job').record(lock, who) end
  if who.keep and who.keep > lasted then (use 'job').keep(lock, h, who.keep - lasted) else Lock.remove(lock, h) end
  if receipt then (use 'receipt').leave(receipt) end
  if lock.waiting ~= 0 then (use 'queue').hand_off(lock) end
  return who.req and {tonumber(h.fence) or 0, h.since} or 0
end

return Held
