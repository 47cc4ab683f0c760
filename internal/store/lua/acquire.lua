-- Taking locks. Each verb may run twice: the second run finds its own hold (again.lua).
--
-- Request  the fields of the hold. A ttl of 0 asks only for as long as a waiter is
--          counted, while the caller waits for the other names of a group.
-- More     quota, the most holds that the owner may have; stale, see again.lua
-- Reply    for a new hold on the only lock asked for, its fence.

local batch, Lock = use 'batch', use 'lock'

local Acquire = {}

-- How long a grant lasts. A minimum hold applies from the start, in case the holder dies.
function Acquire.lasts(who)
  if who.ttl == 0 then return LIVENESS end
  return who.keep and who.keep > who.ttl and who.keep or who.ttl
end

-- Why no new hold can be made just now, if none can.
local function obstacle(who, more, count)
  if batch.full then return {status = 'full'} end
  if more.quota and (use 'index').exceeds(who.owner, more.quota, count) then return {status = 'quota'} end
end

-- The whole of an uncontended call. The other cases are in contend.lua.
local function take(verb, locks, who, ticket, more)
  local lock = locks[1]
  local done = who.job and (use 'job').done(lock, who, ticket)
  if done then return done end
  if locks[2] or lock.held > 0 or lock.waiting ~= 0 or batch.paused then
    return (use 'contend')[verb](locks, who, ticket, more, obstacle)
  end
  return obstacle(who, more, 1) or tonumber(Lock.grant(lock, who, ticket, Acquire.lasts(who)).fence)
end

function Acquire.try(...) return take('try', ...) end

function Acquire.any(...) return take('any', ...) end

function Acquire.wait(...) return take('wait', ...) end

return Acquire
