-- A lock in a Cluster. One call serves all the slots of a primary, so Redis cannot
-- check beforehand that a lock's slot is here.

local batch = use 'batch'

local Slot = {}

-- Gives the guard key and the fence counter of a lock's slot. Redis refuses a command for
-- a slot that is elsewhere, or that is moving if a key is missing. The guard always is.
function Slot.keys(alive)
  local tagged = alive:sub(1, (alive:find('}', #batch.sys + 1, true)))
  return tagged .. 'guard', tagged .. 'fence'
end

-- Fails unless the lock's slot is on this node and is not moving, when some of its keys
-- may be elsewhere.
function Slot.enter(lock)
  local guard, counter = Slot.keys(lock.alive)
  local found = redis.pcall('EXISTS', lock.alive, guard)
  if type(found) == 'table' then error('MOVING ' .. found.err, 0) end
  lock.counter = counter
  if found > 0 then lock.waiting = nil end
end

return Slot
