-- Taking locks that are held or awaited, or several at once. acquire.lua has the arguments.

local batch, Lock, Acquire, View = use 'batch', use 'lock', use 'acquire', use 'view'

local EARLY = {status = 'early'}

local function hand_off(lock)
  if lock.waiting ~= 0 then (use 'queue').hand_off(lock) end
end

-- During the pause the queue is ignored, so that a try is told to ask again, and not refused.
local function is_open(lock, who)
  return (lock.waiting == 0 or batch.paused) and Lock.admits(lock, who)
end

local function other_limit(lock, who)
  if lock.pool and who.limit and who.limit ~= lock.pool.limit then return {status = 'limit', locks = {View.brief(lock)}} end
end

-- Grants the locks, or gives the caller its own holds again. Nothing is confirmed during
-- the pause: old data can bring back a hold that was over, and a lease may yet reclaim it.
local function take(locks, mine, who, ticket, more, had)
  local views = {}
  for i, lock in ipairs(locks) do
    local h = mine[i] and (use 'again').ask(lock, mine[i], who, ticket, more)
    if not batch.paused then
      h = h or Lock.grant(lock, cjson.decode(ticket), ticket, Acquire.lasts(who))
      views[i] = View.of(lock, {h}, 0)
      views[i].own = h.req == who.req
    end
  end
  return batch.paused and EARLY or {status = 'granted', locks = views, had = had}
end

local Contend = {}

-- All of the locks or none. "had" counts the claims that the caller had before this request.
function Contend.try(locks, who, ticket, more, obstacle)
  local mine, had, new, blockers = {}, 0, 0, {}
  for i, lock in ipairs(locks) do
    hand_off(lock)
    mine[i] = Lock.hold_of(lock, who)
    if mine[i] then
      if mine[i].req ~= who.req then had = had + 1 end
    elseif is_open(lock, who) then
      new = new + 1
    else
      local mismatch = other_limit(lock, who)
      if mismatch then return mismatch end
      blockers[#blockers + 1] = View.brief(lock)
    end
  end
  if blockers[1] then return {status = 'busy', locks = blockers, had = had} end
  return new > 0 and obstacle(who, more, new) or take(locks, mine, who, ticket, more, had)
end

-- The first free lock, unless one is the caller's already.
function Contend.any(locks, who, ticket, more, obstacle)
  for _, lock in ipairs(locks) do
    local mine = Lock.hold_of(lock, who)
    if mine then return take({lock}, {mine}, who, ticket, more) end
  end
  local blockers = {}
  for i, lock in ipairs(locks) do
    local reply = Contend.try({lock}, who, ticket, more, obstacle)
    if reply.status ~= 'busy' then return reply end
    blockers[i] = reply.locks[1]
  end
  return {status = 'busy', locks = blockers}
end

-- Takes the lock or a place in its queue. Sent again, it is the heartbeat.
function Contend.wait(locks, who, ticket, more, obstacle)
  local lock, Queue = locks[1], use 'queue'
  Queue.open(lock)
  local queued = Queue.has(lock, ticket)
  if queued then Queue.stay(lock, ticket) end
  Queue.hand_off(lock, ticket)
  local mine = Lock.hold_of(lock, who)
  local mismatch = not mine and other_limit(lock, who)
  if mine or mismatch then
    Queue.leave(lock, ticket)
    return mismatch or take(locks, {mine}, who, ticket, more)
  end
  if not queued then
    local refusal = obstacle(who, more, 1)
    if refusal then return refusal end
    if not batch.paused and is_open(lock, who) then return take(locks, {}, who, ticket, more) end
    Queue.join(lock, ticket)
    Queue.stay(lock, ticket)
  end
  if batch.paused and Lock.admits(lock, who) then return EARLY end
  local place = redis.call('ZRANK', lock.queue, ticket) + 1
  return {status = 'queued', locks = {View.of(lock, View.holders(lock, 3), 0)}, place = place}
end

return Contend
