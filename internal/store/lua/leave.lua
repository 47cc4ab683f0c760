-- Undoes a request that failed: its place in each queue, and any hold that it alone made.
-- The request is the one that was sent for the locks.

local Lock, Queue = use 'lock', use 'queue'

local Leave = {}

function Leave.leave(locks, who, ticket)
  for _, lock in ipairs(locks) do
    Queue.open(lock)
    Queue.leave(lock, ticket)
    local mine = Lock.hold_of(lock, who)
    if mine and mine.req == who.req then
      Lock.remove(lock, mine)
    elseif mine and mine.req and Lock.left(lock, mine) > 0 then
      mine.req = table.concat((use 'again').without(mine.req, who.req), ' ');
      (use 'edit').save(lock, mine, mine.left)
    end
    Queue.hand_off(lock)
  end
  return {status = 'ended'}
end

return Leave
