-- The queue. A waiter's ticket is the text of its request. The side key "queue" has the tickets in their
-- order, and "alive" by the time at which each stops counting unless its waiter is heard from.
--
-- Each priority has a band of scores, in which tickets go by arrival. That of priority 0 counts in µs. A
-- score has too few digits for 2,000 such bands, so the others count in ms.

local BAND, LOW_PRIORITIES = 4e12, 4e15
local PLACE_TTL = 60000 -- for which a request that may be sent again keeps its score
-- Readers beyond this many enter on the calls that the first ones then make.
local MOST_HANDED, MOST_DROPPED = 64, 500

Queue = {}

-- Gives a priority's first score, the one after its last, and the score of an arrival now.
local function band(priority)
  if not priority then return 0, LOW_PRIORITIES, now_us end
  local start = -priority * BAND + (priority < 0 and LOW_PRIORITIES or 0)
  return start, start + BAND, start + now
end

-- Gives the time of arrival in ms.
function Queue.arrival(score)
  score = tonumber(score)
  return score >= 0 and score < LOW_PRIORITIES and math.floor(score / 1000) or score % BAND
end

-- Drops the waiters that have been silent too long, and counts the others.
function Queue.open(lock)
  if lock.queue then return end
  lock.queue = Side.key(lock, 'queue')
  local silent = run('ZRANGEBYSCORE', lock.alive, '-inf', digits(now), 'LIMIT', '0', MOST_DROPPED)
  run_all('ZREM', lock.queue, silent)
  run_all('ZREM', lock.alive, silent)
  lock.waiting = run('ZCARD', lock.queue)
end

function Queue.score(lock, ticket)
  return lock.waiting > 0 and run('ZSCORE', lock.queue, ticket)
end

-- Whether a newcomer with this priority would be first.
function Queue.is_first(lock, priority)
  return lock.waiting == 0 or tonumber(run('ZRANGE', lock.queue, '0', '0', 'WITHSCORES')[2]) >= select(2, band(priority))
end

local function keep_alive(lock, ticket)
  run('ZADD', lock.alive, digits(now + LIVENESS), ticket)
  Side.expire(lock.alive, LIVENESS)
  Side.expire(lock.queue, LIVENESS)
end

-- Joins at the back of the priority's band, or with the score that the ticket had before.
function Queue.join(lock, ticket, priority, score)
  if not score then
    local first, beyond, arrival = band(priority)
    local last = lock.waiting > 0
      and run('ZRANGE', lock.queue, format('(%d', beyond), format('%d', first), 'BYSCORE', 'REV', 'LIMIT', 0, 1, 'WITHSCORES')[2]
    score = format('%d', math.max(last and last + 1 or arrival, arrival))
  end
  run('ZADD', lock.queue, score, ticket)
  lock.waiting = lock.waiting + 1
  keep_alive(lock, ticket)
  Feed.add(lock)
  return score
end

function Queue.heartbeat(lock, ticket)
  keep_alive(lock, ticket)
  run('PERSIST', lock.alive) -- a TTL would end the queue under a waiter that is alive
  run('PERSIST', lock.queue)
end

function Queue.leave(lock, ticket)
  if lock.waiting == 0 or run('ZREM', lock.queue, ticket) == 0 then return end
  lock.waiting = lock.waiting - 1
  run('ZREM', lock.alive, ticket)
  Feed.add(lock)
end

-- A request with an id of its caller's choosing may be sent again from any process. A side key has its
-- score, its first arrival, and the address of whichever process sent it last.
function Queue.recall_place(lock, waiter)
  local place = waiter.resumable and Side.get(Side.key(lock, waiter.req .. ':place')) or ''
  local score, arrival, address = place:match('^(%S+) (%d+) (%S+)$')
  return score, arrival, address
end

function Queue.remember_place(lock, waiter, score, arrival, address)
  Side.set(Side.key(lock, waiter.req .. ':place'), format('%d %d %s', score, arrival, address), PLACE_TTL)
end

function Queue.notify(lock, waiter, message)
  local _, _, address = Queue.recall_place(lock, waiter)
  Pending.notify(address or waiter.req or waiter.uid, message)
end

-- A waiter whose job has been done meanwhile, or whose owner has filled its quota, is told to ask again.
local function is_refused(lock, waiter)
  return waiter.job and Job.success(lock, waiter.job) or waiter.quota and Sweep.exceeds_quota(waiter.owner, waiter.quota, 1)
end

-- Hands the lock to the waiters at the front that it admits. Each gets it only for as long as its place
-- would have lasted, so one that has died never costs a whole TTL. The caller's own ticket needs no
-- notice, since it gets the answer.
function Queue.hand_off(lock, own_ticket)
  if lock.waiting == 0 then return end
  Queue.open(lock)
  for _ = 1, MOST_HANDED do
    if lock.waiting == 0 or lock.hold or Call.paused or Ttl.is_others_turn(lock) then return end
    local front = run('ZRANGE', lock.queue, '0', '0', 'WITHSCORES')
    local ticket = front[1]
    local deadline = tonumber(run('ZSCORE', lock.alive, ticket)) or 0
    local waiter = deadline > now and cjson.decode(ticket)
    if waiter and not Lock.admits(lock, waiter) then return end
    Queue.leave(lock, ticket)
    -- A late request may have queued for one who shares the lock by now.
    if waiter and not Lock.hold_of(lock, Hold.holder(waiter)) then
      local message = ''
      if not is_refused(lock, waiter) then
        local waited = math.max(now - Queue.arrival(front[2]), 0)
        local _, fence = Lock.grant(lock, ticket, waiter, deadline - now, {waited = waited})
        message = format(' %d %d %d %d', fence, now, deadline, waited)
      end
      if ticket ~= own_ticket then Queue.notify(lock, waiter, message) end
    end
  end
end
