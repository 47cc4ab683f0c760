-- A lock in a Cluster. One call serves all the slots of a primary, so Redis cannot
-- check beforehand that a lock's slot is here.

local batch = use 'batch'

local Slot = {}

-- Fails unless the lock's slot is on this node and is not moving, when some of its keys
-- may be elsewhere. Redis refuses a command for a moving slot if a key is missing, and
-- the guard key always is.
function Slot.enter(lock)
  local tagged = lock.alive:sub(1, (lock.alive:find('}', #batch.sys + 1, true)))
  local found = redis.pcall('EXISTS', lock.alive, tagged .. 'guard')
  if type(found) == 'table' then error('MOVING ' .. found.err, 0) end
  lock.counter = tagged .. 'fence'
  if found > 0 then lock.waiting = nil end
end

return Slot
