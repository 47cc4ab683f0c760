-- Taking a waiter out of a queue against its will: superseding and cancelling. A note for its request
-- says why, and keeps its next heartbeat from bringing it back.
--
-- A ticket that supersedes names its group. The side key GROUP:ranks has the group's tickets by rank,
-- which is the start of a job's period, or else the waiter's first arrival.

local REMOVAL_TTL = 120000 -- far longer than a client goes on resending
local MOST_RIVALS, CANCEL_STEP = 64, 200

Removal = {}

local function removal_key(lock, waiter)
  return Side.key(lock, (waiter.req or waiter.uid) .. ':removed')
end

function Removal.note(lock, waiter)
  return Side.get(removal_key(lock, waiter))
end

function Removal.remove(lock, ticket, cause, by, reason)
  local waiter = cjson.decode(ticket)
  local note = cjson.encode({cause = cause, at = now, by = by.owner, display = by.display, reason = reason or by.note})
  Queue.leave(lock, ticket)
  Side.set(removal_key(lock, waiter), note, REMOVAL_TTL)
  Queue.notify(lock, waiter, '')
  return note
end

-- Gives those of the group's waiters between two ranks that it picks. Any beyond MOST_RIVALS are met by
-- later heartbeats, their own among them.
local function group_members(lock, key, low, high, picks)
  local found = {}
  for _, ticket in ipairs(run('ZRANGEBYSCORE', key, low, high, 'LIMIT', 0, MOST_RIVALS)) do
    if not Queue.score(lock, ticket) then
      run('ZREM', key, ticket)
    elseif picks(cjson.decode(ticket).priority or 0) then
      found[#found + 1] = ticket
    end
  end
  return found
end

-- Gives the tickets that a waiter replaces, and one that replaces the waiter, if there is one: it may
-- be late, or coming back after a silence.
function Removal.rivals(lock, ticket, waiter, arrival)
  if not waiter.supersede then return {} end
  local key, priority = Side.key(lock, waiter.supersede .. ':ranks'), waiter.priority or 0
  local rank = format('%d', waiter.rank or arrival)
  local function picks_lower(other) return other <= priority end
  local function picks_higher(other) return other >= priority end
  run('ZREM', key, ticket)
  local replaced = group_members(lock, key, '-inf', '(' .. rank, picks_lower)
  local later = group_members(lock, key, '(' .. rank, '+inf', picks_higher)
  run('ZADD', key, rank, ticket)
  Side.expire(key, LIVENESS)
  return replaced, later[1]
end

-- Removes an owner's waiters, from a step's worth of the queue.
--
-- subject  a ticket that says who does it
-- options  target, the owner; reason; after, the text of the step before
-- Answer   "cancelled", with those waiters in its view. Its text is there if another step is needed.
function Verbs.cancel(lock, _, ticket, _, options)
  Queue.open(lock)
  local from = options.after and '(' .. options.after or '-inf'
  local step = run('ZRANGEBYSCORE', lock.queue, from, '+inf', 'WITHSCORES', 'LIMIT', 0, CANCEL_STEP)
  local by, cancelled = cjson.decode(ticket), {}
  for i = 1, #step, 2 do
    if cjson.decode(step[i]).owner == options.target then
      Removal.remove(lock, step[i], 'cancelled', by, options.reason or '')
      cancelled[#cancelled + 1] = step[i]
      cancelled[#cancelled + 1] = Queue.arrival(step[i + 1])
    end
  end
  Queue.hand_off(lock)
  local last = step[2 * CANCEL_STEP]
  return {'cancelled', {{lock.key, lock.held, lock.waiting, {}, cancelled}}, 0, last and format('%d', last)}
end
