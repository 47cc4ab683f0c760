-- The rest of acquire.lua for a wait: the lock, or a place in its queue. Sent again, it is the waiter's heartbeat.
-- It uses "ticket", "take" and "is_open" from there.
--
-- A ticket that supersedes names its group. The side key GROUP:ranks has the group's tickets by rank,
-- which is the start of a job's period, or else the waiter's first arrival.

local MOST_RIVALS = 64 -- any beyond are met by later heartbeats, their own among them
local queue = Queue.open(lock)

-- Gives the tickets that a waiter replaces, and one that replaces the waiter, if there is one: it may
-- be late, or coming back after a silence.
local function rivals(waiter, arrival)
  local key, rank = Side.key(lock, waiter.supersede .. ':ranks'), format('%d', waiter.rank or arrival)
  -- Those between two ranks, unless their priority is higher, or with a sign of -1 lower.
  local function members(low, high, sign)
    local found = {}
    for _, other in ipairs(run('ZRANGEBYSCORE', key, low, high, 'LIMIT', 0, MOST_RIVALS)) do
      if not queue.score(other) then
        run('ZREM', key, other)
      elseif sign * (cjson.decode(other).priority or 0) <= sign * (waiter.priority or 0) then
        found[#found + 1] = other
      end
    end
    return found
  end
  run('ZREM', key, ticket)
  local replaced, later = members('-inf', '(' .. rank, 1), members('(' .. rank, '+inf', -1)
  run('ZADD', key, rank, ticket)
  Side.expire(key, LIVENESS)
  return replaced, later[1]
end

-- Gives the ticket its place unless it has one, and applies the rules for superseding. Gives the waiter's first
-- arrival; or nil and the refusal; or nothing if it needs no place, because the lock is there for it.
local function take_place(score)
  local waiter = cjson.decode(ticket)
  local note = not score and Side.get(Queue.removal_key(lock, waiter))
  local earlier_score, arrival = queue.recall_place(waiter)
  arrival = tonumber(arrival or options.arrival)
  local is_newcomer = not score and not arrival
  local next_arrival = math.max(Queue.last_arrival + 1, now_us)
  arrival = arrival or next_arrival

  local replaced, successor = {}, nil
  if waiter.supersede and not note then replaced, successor = rivals(waiter, arrival) end
  if successor then note = queue.remove(ticket, 'superseded', cjson.decode(successor)) end
  if note then return nil, {'removed', {View.brief(lock)}, 0, note} end
  if is_newcomer and options.cap and lock.waiting - #replaced >= options.cap and not is_open(lock) then
    return nil, {'crowded', {View.brief(lock)}}
  end
  local refusal = not score and Quota.refusal(ticket, options, 1)
  if refusal then return nil, refusal end

  for _, other in ipairs(replaced) do queue.remove(other, 'superseded', waiter) end
  if lock.waiting == 0 and not Call.paused and Lock.admits(lock, options) then return end
  Queue.last_arrival, score = next_arrival, score or queue.join(ticket, options.priority, earlier_score)
  if waiter.resumable then queue.remember_place(waiter, score, arrival, options.address) end
  return arrival
end

if queue.score(ticket) then queue.heartbeat(ticket) end
Queue.hand_off(lock, ticket)
local hold, arrival, refusal = Lock.hold_of(lock, holder), nil, nil
if not hold then
  arrival, refusal = take_place(queue.score(ticket))
  Queue.hand_off(lock, ticket)
  hold = Lock.hold_of(lock, holder)
end
if refusal then return refusal end
if hold or not arrival then
  queue.leave(ticket)
  return take({lock}, {hold})
end
if Call.paused and Lock.admits(lock, options) then return {'early', {}, 0, format('%d', arrival)} end
local place = run('ZRANK', queue.key, ticket) or 0
return {'queued', {View.of(lock, Lock.holders(lock, 3), 0)}, place + 1, format('%d', arrival)}
